"""Keeps a catalogue current, by pulling from a watcher or by sweeping.

Readers take `_layers`, which never changes: a writer holds the lock and puts new ones in their place.

A finished write is in one of three places: with the watcher, in `_pending` (then `_unapplied` is set), or in
the catalogue. It only moves in that direction, and the barrier looks in that order, so on a quiet tree the
barrier needs no lock.

Each request, drain, survey and piece of a sweep draws a ticket as it begins. Work with a later ticket than a
request's saw every write that the request must see, so requests that arrive together share it.
"""

import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import count

import numpy as np

from tgrepd_engine.files.paths import parent_of
from tgrepd_engine.files.root import Root
from tgrepd_engine.kernels.files.layout import LISTED
from tgrepd_engine.kernels.files.names import Names
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.runtime.threads import SEARCHING, meanwhile
from tgrepd_engine.workspace.catalog import Catalog
from tgrepd_engine.workspace.layers import Layers
from tgrepd_engine.workspace.refresh import fold, refreshed
from tgrepd_engine.workspace.survey import Survey, sources_above
from tgrepd_engine.workspace.sweep import Changes, comparisons, every_entry, sweep
from tgrepd_platform.memory import Array
from tgrepd_platform.watching.watcher import Watcher
from tgrepd_protocol.search import Scope

# A sweep of so few entries does not queue behind a large one.
SMALL_SWEEP = 512
# With more files than this that change unreported, the watcher is not worth trusting.
MOST_UNREPORTED_FILES = 64
_CANCEL_CHECK_SECONDS = 0.02


class LiveCatalog:
    """Paths are relative to the root. `changed` is set when there may be something to index."""

    def __init__(
        self, root: Root, scope: Scope, watcher: Watcher, changed: threading.Event, job: Job
    ) -> None:
        """List the whole tree."""
        self.watcher, self._root, self._changed = watcher, root, changed
        self._lock = threading.Lock()
        self._tickets = count(1)
        self._pending: set[bytes] = set()
        self._unapplied = self._must_sweep = False
        # When an `Overlap` may next guess that nothing has changed.
        self.guess_from = 0.0
        self._last_drain = self._last_refresh = self._last_tidy = 0
        self._unwatched_stamps: dict[bytes, int] = {}
        survey = Survey(root, sources_above(root, scope), watcher, next(self._tickets), job)
        self._layers = Layers(survey.of([b""]))

    def whole(self) -> Catalog:
        """With the latest changes folded in."""
        return self._layers.folded().base

    def update(self, change: Callable[[Catalog], Catalog]) -> Catalog:
        """For the indexer, which may change anything but the entries, and does not see the latest ones."""
        with self._lock:
            layers = self._layers
            if (base := change(layers.base)) is not layers.base:
                self._layers = Layers(base, layers.recent, layers.covered)
            return base

    def barrier(self, job: Job) -> tuple[Layers, int]:
        """The catalogue with every write that the watcher vouches for, and the request's ticket."""
        ticket, watcher = next(self._tickets), self.watcher
        if watcher.reports_changes and (
            (events := watcher.backlog()) or self._unapplied or watcher.unwatched
        ):
            job.spend(costs.CHANGED_PATH * events // 8)
            with self._locked(job):
                if self._last_drain < ticket:
                    self._catch_up_with_watcher(job)
        if self._layers.base.sources.unwatched.have_changed():
            job.spend(costs.UNBOUNDED)
            with self._locked(job):
                if self._layers.base.sources.unwatched.have_changed():
                    self._refresh([b""], job)
        return self._layers, ticket

    def swept(self, reach: Callable[[Catalog], Array], ticket: int, job: Job) -> Layers:
        """Layers that are current for a request wherever it can `reach` in their base."""
        layers = self._layers

        if len(reach(layers.base)) <= SMALL_SWEEP:
            changes = sweep(layers, reach(layers.base), ticket, self._tickets, job)
            # Later layers may share this base, and have renewed the stamps of its directories.
            if not (changes.paths or changes.directory_stamps) and self._layers is layers:
                return layers
        with self._locked(job):
            self._apply(sweep(self._layers, reach(self._layers.base), ticket, self._tickets, job), job)
            return self._layers

    def head_start(
        self, catalog: Catalog, positions: Array, ticket: int, job: Job
    ) -> AbstractContextManager[None]:
        """Compares entries during the block, so that `swept` is left only those that differ."""
        return meanwhile(comparisons(catalog, positions, ticket, self._tickets, job), SEARCHING)

    def pull(self, job: Job) -> None:
        """Take what the watcher has gathered, between requests, so that the index keeps up."""
        with self._locked(job):
            self._unapplied = True
            self._pending |= self.watcher.gathered()
            self._apply_pending(job)

    def refresh(self, paths: Collection[bytes], job: Job) -> None:
        """These may have changed. Searches read a changed file until it has been indexed."""
        with self._locked(job):
            self._refresh(paths, job)

    def reconcile(self, job: Job) -> None:
        """Compare every entry with the disk, and stop trusting the watcher about what it failed to report."""
        with self._locked(job):
            if self.watcher.reports_changes:
                self._catch_up_with_watcher(job)
            changes = self._sweep_all(job)
            if self.watcher.reports_changes and (changes.renamed or changes.rewritten):
                self._drain()
                if not self._must_sweep:
                    self._distrust(changes)
            self._apply(changes, job)
            self._apply_pending(job)

    def tidy(self, job: Job) -> None:
        """Finish what a cancelled request began, fold the latest changes in, and drop spare watches."""
        with self._locked(job):
            self._apply_pending(job)
            self._layers = self._layers.folded()
            catalog = self._layers.base
            if self._last_tidy < self._last_refresh:
                self._last_tidy = next(self._tickets)
                linked = catalog.names.at(np.flatnonzero(catalog.linked))
                self.watcher.keep_only({*directories_of(catalog), *linked})
                self.watcher.unwatched = {path for path in self.watcher.unwatched if catalog.find(path)}

    def close_watcher(self) -> None:
        with self._lock:
            self.watcher.close()

    def _catch_up_with_watcher(self, job: Job) -> None:
        began = next(self._tickets)
        self._drain()
        self._apply_pending(job)
        if unwatched := list(self.watcher.unwatched):
            job.spend(costs.STAT * len(unwatched))
            stamps = dict(zip(unwatched, Names.of(self._root.base, unwatched).stamps(), strict=True))
            moved = [path for path, stamp in stamps.items() if stamp != self._unwatched_stamps.get(path)]
            self._refresh(moved, job, by_stamp=True)
            self._unwatched_stamps = {path: stamp for path, stamp in stamps.items() if stamp}
        self._last_drain = began

    def _drain(self) -> None:
        self._unapplied = True
        paths = self.watcher.drain()
        self._must_sweep |= paths is None
        self._pending |= paths or set()

    def _apply_pending(self, job: Job) -> None:
        """If this raises, all stays pending, and the background thread comes back to it."""
        self._refresh(self._pending, job)
        self._pending = set()
        if self._must_sweep:
            self._apply(self._sweep_all(job), job)
        self._unapplied = self._must_sweep = False

    def _refresh(self, paths: Collection[bytes], job: Job, by_stamp: bool = False) -> None:
        if paths := self._without_state(paths):
            self._changed.set()
            ticket = self._last_refresh = next(self._tickets)
            self._layers = refreshed(self._layers, paths, self._root, self.watcher, ticket, job, by_stamp)

    def _without_state(self, paths: Collection[bytes]) -> list[bytes]:
        return [path for path in paths if not self._root.is_state(self._root.base + path)]

    def _sweep_all(self, job: Job) -> Changes:
        self._layers, ticket = fold(self._layers, job), next(self._tickets)
        return sweep(self._layers, every_entry(self._layers.base), ticket, self._tickets, job)

    def _apply(self, changes: Changes, job: Job) -> None:
        self._refresh(changes.paths, job, by_stamp=True)
        for path, stamp in changes.directory_stamps.items():
            catalog = self._layers.holder(path)
            if (position := catalog.find(path)) is not None:
                catalog.stamps[position] = stamp

    def _distrust(self, changes: Changes) -> None:
        """Turn to `stat` for each file that was written with no event. A missed name means for all."""

        def unreported(path: bytes) -> bool:
            while path and path not in self._pending:
                path = parent_of(path)
            return path not in self._pending

        written = set(filter(unreported, changes.rewritten))
        missed = list(filter(unreported, self._without_state(changes.renamed)))
        if missed or (written and len(written | self.watcher.unwatched) > MOST_UNREPORTED_FILES):
            example = min(missed or written).decode(errors="replace")
            self.watcher.give_up(f"the watcher did not report a change to {example}")
        else:
            self.watcher.unwatched |= written

    @contextmanager
    def _locked(self, job: Job) -> Iterator[None]:
        """A quick job never waits for the lock, and any other can be cancelled meanwhile."""
        if not self._lock.acquire(blocking=False):
            job.spend(costs.UNBOUNDED)
            while not self._lock.acquire(timeout=_CANCEL_CHECK_SECONDS):
                job.check()
        try:
            yield
        finally:
            self._lock.release()


def directories_of(catalog: Catalog) -> list[bytes]:
    """Those that need a watch."""
    return catalog.names.at(np.flatnonzero(catalog.kinds == LISTED))
