"""One tree's catalogue and index, kept current by whoever watches it.

Searches read `_catalog`, which never changes: writers take the lock and put a new one in its place.
"""

import os
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from structlog.typing import FilteringBoundLogger

from tgrepd_engine.kernels.files.layout import LISTED
from tgrepd_engine.kernels.loader import compile_kernels
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.catalog import Catalog
from tgrepd_engine.workspace.delays import NEVER
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_engine.workspace.survey import Surveyor
from tgrepd_engine.workspace.sweep import find_changes
from tgrepd_engine.workspace.upkeep import Upkeep
from tgrepd_engine.workspace.view import View
from tgrepd_platform.memory import trim_heap
from tgrepd_protocol.search import IGNORE_ENVIRONMENT, Scope

DEFAULT_MAX_MEMORY = 640 << 20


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
        self,
        root: bytes,
        state: bytes | None,
        settings: IndexSettings,
        watch: Callable[[bytes, bool], None],
        log: FilteringBoundLogger | None = None,
    ) -> None:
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
        # Called when there is work for `catch_up` that no change to the tree has brought.
        self.wake: Callable[[], None] = lambda: None
        self._upkeep = Upkeep(self._scan.root, state, settings, self._update, lambda: self.wake(), log)
        self._lock = threading.Lock()
        self._catalog: Catalog | None = None
        self._changed_while_opening: set[bytes] = set()
        # Called with a request's paths just before its snapshot is taken.
        self.before_selecting: Callable[[list[bytes], Job], None] | None = None
        self.may_lag = False

    def open(self, job: Job) -> None:
        """Load the saved index and list the tree. Until this returns, searches scan."""
        compile_kernels(job)
        catalog = self._upkeep.recall(self._surveyor.first(job), job)
        with self._lock:
            self._catalog = self._surveyor.refreshed(catalog, self._changed_while_opening, Job())
        trim_heap()

    def view(self, job: Job) -> Snapshot:
        if self._catalog is None:
            return self._scan
        self._upkeep.note_search()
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
        return self._upkeep.catch_up(job) if self._catalog else None

    def tend(self) -> float:
        """Give back idle memory, and look at the store. Returns the seconds until the next call."""
        return self._upkeep.tend() if self._catalog else NEVER

    def save(self) -> None:
        if self._catalog:
            self._upkeep.save()

    def close(self) -> None:
        self._upkeep.close()

    def directories(self) -> list[bytes]:
        """Those that need a watch."""
        catalog = self._catalog
        return catalog.names.at(np.flatnonzero(catalog.kinds == LISTED)) if catalog else []

    def status(self) -> dict[str, Any]:
        return self._upkeep.status(self._catalog)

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
