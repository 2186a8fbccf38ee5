"""One tree's catalogue and index, kept current by whoever watches it.

Searches read `_catalog`, which never changes: writers take the lock and put a new one in its place.
"""

import os
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from tgrepd_engine.index import store
from tgrepd_engine.kernels.files.layout import LISTED
from tgrepd_engine.kernels.index.layout import HASHED_ROWS
from tgrepd_engine.kernels.loader import compile_kernels
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.runtime.threads import CORES, INDEXING, in_order
from tgrepd_engine.workspace.catalog import Catalog
from tgrepd_engine.workspace.indexer import Indexer, without_dead_segments
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_engine.workspace.survey import Surveyor
from tgrepd_engine.workspace.sweep import find_changes
from tgrepd_engine.workspace.table import PENDING, Index
from tgrepd_engine.workspace.view import View
from tgrepd_platform.memory import trim_heap
from tgrepd_protocol.search import IGNORE_ENVIRONMENT, Scope

DEFAULT_MAX_MEMORY = 640 << 20
# A round of background work is so many segments a thread, at a tenth of a second each. Threads wait for each
# other at its end, but under a limit on CPU it is short, since the rests come between rounds.
SEGMENTS_PER_ROUND, SEGMENTS_PER_LIMITED_ROUND = 48, 12
# A file that has only just changed is indexed this many seconds later.
RETRY_SECONDS = 0.03
# The first build does not wait longer than this for files that keep changing.
SETTLING_SECONDS = 3.0


class IndexSettings(NamedTuple):
    exclude: tuple[str, ...] = ()
    max_filesize: int | None = None
    no_ignore: bool = False
    max_memory: int = DEFAULT_MAX_MEMORY
    threads: int | None = None
    env: dict[str, str] | None = None


class Workspace:
    """Paths are relative to the root. `state` is where the index is saved, if anywhere.

    `watch(path, is_directory)` hears of each directory before it is listed, and of each hard-linked file.
    """

    def __init__(
        self, root: bytes, state: bytes | None, settings: IndexSettings, watch: Callable[[bytes, bool], None]
    ) -> None:
        self._state, self._threads = state, min(settings.threads or CORES, CORES)
        self._segments_per_round = self._threads * (
            SEGMENTS_PER_LIMITED_ROUND if settings.threads else SEGMENTS_PER_ROUND
        )
        self._scan = Snapshot(
            root,
            confined=True,
            exclude=settings.exclude,
            max_filesize=settings.max_filesize,
            no_ignore=settings.no_ignore,
            state=state,
        )
        env = os.environ if settings.env is None else settings.env
        self._env = {name: env[name] for name in IGNORE_ENVIRONMENT if name in env}
        self._surveyor = Surveyor(self._scan, Scope(no_ignore=settings.no_ignore, env=self._env), watch)
        self._indexer = Indexer(settings.max_memory, settings.max_filesize, state)
        self._lock = threading.Lock()
        self._catching_up = threading.Lock()
        self._catalog: Catalog | None = None
        self._changed_while_opening: set[bytes] = set()
        self._built = False
        self._last_progress = 0.0
        # Called with a request's paths just before its snapshot is taken.
        self.before_selecting: Callable[[list[bytes], Job], None] | None = None
        self.may_lag = False

    def open(self, job: Job) -> None:
        """Load the saved index and list the tree. Until this returns, searches scan."""
        compile_kernels(job)
        index = Index()
        for loaded in store.load(self._state) if self._state else ():
            job.check()
            if segment := self._indexer.within_budget(loaded, index, 0):
                index = Index([*index.segments, segment])
        catalog = self._surveyor.first(index, job)
        with self._lock:
            self._catalog = self._surveyor.refreshed(catalog, self._changed_while_opening, Job())
        self._last_progress = time.monotonic()
        trim_heap()

    def view(self, job: Job) -> Snapshot:
        if self._catalog is None:
            return self._scan
        view = View(self._scan, self._snapshot, self._env)
        view.may_lag = self.may_lag
        return view

    def refresh(self, paths: Collection[bytes], job: Job) -> None:
        """These may have changed. Searches read a changed file until `catch_up` has indexed it."""
        with self._locked(job):
            if self._catalog is None:
                self._changed_while_opening.update(paths)
            elif paths:
                self._catalog = self._surveyor.refreshed(self._catalog, paths, job)

    def sweep(self, paths: Collection[bytes], job: Job) -> None:
        """Stat everything beneath these paths, and refresh what has changed."""
        with self._locked(job):
            if (catalog := self._catalog) is None:
                return
            changed, directory_stamps = find_changes(catalog, paths, job)
            changed = {path for path in changed if not self._scan.is_state(self._scan.base + path)}
            if changed:
                catalog = self._surveyor.refreshed(catalog, changed, job, by_stamp=True)
            if directory_stamps:
                stamps = catalog.stamps.copy()
                for path, stamp in directory_stamps.items():
                    if (position := catalog.find(path)) is not None and path not in changed:
                        stamps[position] = stamp
                catalog = replace(catalog, stamps=stamps)
            self._catalog = catalog

    def catch_up(self, job: Job) -> float | None:
        """Do one round of background work. Returns the seconds until the next, or None if all is done."""
        with self._catching_up:
            if self._catalog is None:
                return None
            start = self._update(without_dead_segments)
            tasks = islice(self._indexer.work(start, self._current), self._segments_per_round)
            worked = False
            for commit in in_order(tasks, INDEXING, lambda cores: self._threads):
                self._update(commit)
                worked = True
                job.check()
            if self._current().index is not start.index:
                trim_heap()
                self._last_progress = time.monotonic()
                return 0.0
            self._built |= not worked or time.monotonic() - self._last_progress > SETTLING_SECONDS
            return RETRY_SECONDS if worked else None

    def save(self) -> None:
        if self._state and self._catalog:
            store.save(self._catalog.index, self._state, self._threads)

    def directories(self) -> list[bytes]:
        """Those that need a watch."""
        catalog = self._catalog
        return catalog.names.at(np.flatnonzero(catalog.kinds == LISTED)) if catalog else []

    def status(self) -> dict[str, Any]:
        catalog = self._catalog
        files = catalog.documents[self._indexer.wanted(catalog)] if catalog else np.empty(0)
        segments = catalog.index.segments if catalog else ()
        return {
            "indexing": not self._built,
            "index_progress": int(np.count_nonzero(files != PENDING)),
            "index_total": len(files),
            "num_files": len(files),
            "num_trigrams": HASHED_ROWS,
            "num_blocks": sum(len(segment.blocks) for segment in segments),
            "num_segments": len(segments),
            "index_bytes": sum(segment.index_bytes for segment in segments),
            "cache_size": sum(segment.cache_bytes for segment in segments),
            "cache_capacity": self._indexer.budget.cache_bytes,
        }

    def _current(self) -> Catalog:
        assert self._catalog is not None
        return self._catalog

    def _update(self, change: Callable[[Catalog], Catalog]) -> Catalog:
        with self._lock:
            self._catalog = change(self._current())
            return self._catalog

    def _snapshot(self, paths: list[bytes], job: Job) -> Catalog:
        if self.before_selecting:
            self.before_selecting(paths, job)
        if self._current().witnesses.have_changed():
            job.spend(costs.UNBOUNDED)
            with self._locked(job):
                if self._current().witnesses.have_changed():
                    self._catalog = self._surveyor.refreshed(self._current(), [b""], job)
        return self._current()

    @contextmanager
    def _locked(self, job: Job) -> Iterator[None]:
        while not self._lock.acquire(timeout=0 if job.quick else 0.02):
            job.spend(costs.UNBOUNDED)
            job.check()
        try:
            yield
        finally:
            self._lock.release()
