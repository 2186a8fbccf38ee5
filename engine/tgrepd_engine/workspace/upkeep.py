"""The background work on one workspace's index, within its memory: index, arrange, cache, save and let go.

Only this changes a catalogue's index, one step at a time, so document numbers hold from a step to its commit.
"""

import os
import threading
import time
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any, Protocol

import numpy as np
from structlog.typing import FilteringBoundLogger

from tgrepd_engine.index.arranger import Arranger, Rearranged
from tgrepd_engine.index.index import PENDING, Index
from tgrepd_engine.index.manifest import Owner
from tgrepd_engine.index.store import Store
from tgrepd_engine.kernels.index.layout import HASHED_ROWS
from tgrepd_engine.runtime.cores import CORES
from tgrepd_engine.runtime.costs import MIB
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.runtime.threads import INDEXING, in_order
from tgrepd_engine.workspace import adoption
from tgrepd_engine.workspace.catalog import Catalog
from tgrepd_engine.workspace.delays import Delays
from tgrepd_engine.workspace.indexer import Commit, Indexer, Task
from tgrepd_engine.workspace.text_cache import TextCache, cached_bytes, within
from tgrepd_platform.memory import Array, trim_heap

# What the process needs beside the index: Python, libraries and searches in flight; then so much an entry.
RESERVED_BYTES = 80 * MIB
ENTRY_BYTES = 250
# What a thread usually takes to make a segment, and what it may take for very long lines.
BUILDER_BYTES, LARGEST_BUILDER_BYTES = 16 * MIB, 64 * MIB
# A round is so many segments a thread, at a tenth of a second each. Threads wait for each other at its end,
# but under a limit on CPU it is short, since the rests come between rounds.
SEGMENTS_PER_ROUND, SEGMENTS_PER_LIMITED_ROUND = 48, 12
# A file that has only just changed is indexed this many seconds later.
RETRY_SECONDS = 0.03
# The first build does not wait longer than this for files that keep changing.
SETTLING_SECONDS = 3.0
# With no search for so long, the text cache is given back.
IDLE_SECONDS = 115.0
# Until then, this often, a daemon looks at what others have done to the store, and more rarely cleans it.
TEND_SECONDS, COLLECT_SECONDS = 2.0, 60.0


class Limits(Protocol):
    @property
    def max_memory(self) -> int: ...
    @property
    def max_filesize(self) -> int | None: ...
    @property
    def threads(self) -> int | None: ...


class Upkeep:
    """`update` applies a commit to the catalogue and returns the result. `wake` asks for a `catch_up`."""

    def __init__(
        self,
        root: bytes,
        state: bytes | None,
        settings: Limits,
        update: Callable[[Commit], Catalog],
        wake: Callable[[], None],
        log: FilteringBoundLogger | None,
    ) -> None:
        self._owner, self._update, self._wake = Owner(root, os.stat(root).st_ino), update, wake
        self._max_memory = settings.max_memory
        self._threads = max(
            1, min(settings.threads or CORES, CORES, self._max_memory // LARGEST_BUILDER_BYTES)
        )
        self._tasks_per_round = self._threads * (
            SEGMENTS_PER_LIMITED_ROUND if settings.threads else SEGMENTS_PER_ROUND
        )
        self._store, self._delays = Store(state), Delays(log)
        self._indexer = Indexer(self._store, self._delays, settings.max_filesize, self._free_memory)
        self._arranger, self._cache = Arranger(self._store), TextCache(self._store)
        self._lock = threading.Lock()
        # The names of the segments in the last manifest.
        self._saved: list[bytes] = []
        self._is_built = self._is_idle = False
        self._last_progress = self._last_search = self._collect_at = time.monotonic()

    def recall(self, catalog: Catalog, job: Job) -> Catalog:
        """Give a first catalogue the index that was saved for it."""
        recalled = adoption.with_index(catalog, *adoption.recall(self._store, self._owner, job))
        self._last_progress = time.monotonic()
        return recalled

    def note_search(self) -> None:
        self._last_search = time.monotonic()
        if self._is_idle:
            self._is_idle = False
            self._wake()

    def catch_up(self, job: Job) -> float | None:
        """Do one round. Returns the seconds until the next, or None if all is done."""
        with self._lock:
            # Weakly, since an index keeps its caches alive.
            before, was_built = weakref.ref(self._update(self._indexer.retrying).index), self._is_built
            progress = self._indexer.progress
            if self._is_damaged():
                self._arrange(self._arranger.pruned)
            is_all_tried = self._index_pending(job)
            if has_progressed := self._indexer.progress > progress:
                self._last_progress = time.monotonic()
            is_pending = bool(self._counts(self._current())[0])
            self._is_built |= not is_pending or time.monotonic() - self._last_progress > SETTLING_SECONDS
            if is_all_tried:
                self._tidy(job)
                if was_built and not self._is_idle:
                    self._plan_cache()
                    self._run(self._cache.tasks(self._current(), job), job)
            # The next search need not work this out.
            _ = self._current().table.placement
            if has_progressed or before() is not self._current().index or self._is_built != was_built:
                trim_heap()
                return 0.0
            return RETRY_SECONDS if is_pending else None

    def tend(self) -> float:
        """See to what time and other daemons have brought about. Returns the seconds until the next call."""
        with self._lock:
            now = time.monotonic()
            is_idle = now - self._last_search >= IDLE_SECONDS
            if self._is_built and (now >= self._collect_at or is_idle > self._is_idle):
                self._collect()
            if now >= self._delays.retry_at or self._is_damaged() or (not is_idle and self._is_unsettled()):
                self._wake()
            if is_idle:
                self._go_idle()
            return max(self._delays.retry_at - now, TEND_SECONDS) if self._is_idle else TEND_SECONDS

    def save(self) -> None:
        """Let the next daemon start without reading the tree. Raises OSError if that cannot be written."""
        with self._lock:
            self._save()

    def close(self) -> None:
        """Let go of the store, and remove what only this daemon needed."""
        with self._lock:
            self._cache.give_up()
            self._store.close()

    def status(self, catalog: Catalog | None) -> dict[str, Any]:
        pending, indexed, unindexed = self._counts(catalog) if catalog else (0, 0, 0)
        index = catalog.index if catalog else Index()
        return {
            "indexing": not self._is_built,
            "index_progress": indexed,
            "index_total": indexed + pending,
            "num_files": indexed + pending + unindexed,
            "unindexed_files": unindexed,
            "num_trigrams": HASHED_ROWS,
            "num_blocks": index.block_count,
            "num_segments": len(index.segments),
            "index_bytes": sum(segment.private_bytes + segment.mapped_bytes for segment in index.segments),
            "cache_size": cached_bytes(index),
            "cache_capacity": self._cache.capacity,
        }

    def _current(self) -> Catalog:
        return self._update(lambda catalog: catalog)

    def _counts(self, catalog: Catalog) -> tuple[int, int, int]:
        """How many files are pending, indexed and passed over."""
        documents = catalog.documents[self._indexer.wanted(catalog)]
        pending, indexed = int(np.count_nonzero(documents == PENDING)), int(np.count_nonzero(documents >= 0))
        return pending, indexed, len(documents) - pending - indexed

    def _run(self, tasks: Iterable[Task], job: Job) -> None:
        for commit in in_order(islice(tasks, self._tasks_per_round), INDEXING, lambda cores: self._threads):
            self._update(commit)
            job.check()

    def _set_index(self, index: Index) -> None:
        """Its documents are numbered as before."""
        self._update(lambda catalog: catalog if catalog.index is index else replace(catalog, index=index))

    def _arrange(self, step: Callable[[Index, Array], Rearranged | None]) -> bool:
        catalog = self._current()
        if change := step(catalog.index, catalog.table.placement.positions >= 0):
            index, numbers = change
            self._update(lambda latest: replace(latest, index=index, documents=numbers[latest.documents]))
        return change is not None

    def _is_damaged(self) -> bool:
        return any(segment.is_damaged() for segment in self._current().index.segments)

    def _index_pending(self, job: Job) -> bool:
        """Returns whether the round was long enough for all."""
        self._update(self._indexer.holding_back(self._current()))
        self._make_room()
        tasks = self._indexer.tasks(self._current(), job)
        self._run(tasks, job)
        return len(tasks) <= self._tasks_per_round

    def _make_room(self) -> None:
        """Indexing many files comes before the text cache."""
        catalog = self._current()
        text = int(catalog.sizes[self._indexer.pending(catalog)].sum())
        room = min(text, self._threads * BUILDER_BYTES)
        self._set_index(within(catalog.index, self._cache_budget(catalog) - room))

    def _tidy(self, job: Job) -> None:
        if self._arranger.has_rivals(self._current().index) and self._arrange(self._arranger.regrouped):
            self._collect_at = 0.0
        self._arrange(lambda index, used: self._arranger.merged(index, used, job))
        self._arrange(self._arranger.pruned)

    def _is_unsettled(self) -> bool:
        catalog = self._current()
        index, budget = catalog.index, self._cache_budget(catalog)
        return self._is_built and (
            self._cache.needs_planning(index, budget) or self._arranger.has_rivals(index)
        )

    def _plan_cache(self) -> None:
        catalog = self._current()
        used = catalog.table.placement.positions >= 0
        self._set_index(self._cache.plan(catalog.index, used, self._cache_budget(catalog)))

    def _free_memory(self, catalog: Catalog) -> int:
        """What the cap leaves for more of the index, if the text cache gives way."""
        held = sum(segment.private_bytes for segment in (*catalog.index.segments, *self._arranger.retired))
        return max(0, self._max_memory - RESERVED_BYTES - ENTRY_BYTES * len(catalog.names) - held)

    def _cache_budget(self, catalog: Catalog) -> int:
        """Mapped signatures take memory too, though the system can take it back, so they count up to half."""
        free = self._free_memory(catalog)
        return free - min(free // 2, sum(segment.mapped_bytes for segment in catalog.index.segments))

    def _save(self) -> None:
        if self._store.directory:
            self._store.save_key()
            try:
                for segment in self._current().index.segments:
                    if not (segment.is_stored() or segment.is_damaged()):
                        twin = self._store.write(segment.draft())
                        self._set_index(self._current().index.replacing(segment, twin))
            finally:
                adoption.remember(self._current(), self._store, self._owner)
            self._saved = list(self._current().index.extents)

    def _collect(self) -> None:
        """Saving comes first, since a manifest keeps the segments that it names."""
        self._collect_at = time.monotonic() + COLLECT_SECONDS
        index = self._current().index
        if list(index.extents) != self._saved or not all(segment.is_stored() for segment in index.segments):
            with suppress(OSError):
                self._save()
        self._store.collect()

    def _go_idle(self) -> None:
        self._is_idle = True
        self._set_index(within(self._current().index, 0))
        self._cache.give_up()
        self._store.forget()
        trim_heap()
        # A search that came meanwhile saw a daemon that was awake, and woke nobody.
        if time.monotonic() - self._last_search < IDLE_SECONDS:
            self.note_search()
