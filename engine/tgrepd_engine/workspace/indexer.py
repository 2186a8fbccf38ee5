"""Gives a catalogue's pending files their documents."""

import errno
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from tgrepd_engine.index.index import PENDING, POSTPONED, UNINDEXABLE
from tgrepd_engine.index.segment import SEGMENT_BLOCKS
from tgrepd_engine.index.store import Store
from tgrepd_engine.kernels.index import layout
from tgrepd_engine.kernels.layout import TEXT_BYTES
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.catalog import Catalog
from tgrepd_engine.workspace.contents import Indexed, index_files
from tgrepd_engine.workspace.delays import Delays
from tgrepd_platform.memory import Array

# Applies a finished piece of work to whatever catalogue is current by then.
Commit = Callable[[Catalog], Catalog]
Task = Callable[[], Commit]

# Source text is cut into blocks of about this size.
USUAL_BLOCK = 3840
# The file has been removed or replaced, which is no failure. The watcher will tell of it.
GONE = errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EINVAL
NO_ROOM = "the index could not be written, and has no room in memory"


class Indexer:
    """`free_memory` says how much more a catalogue's index may take."""

    def __init__(
        self, store: Store, delays: Delays, max_filesize: int | None, free_memory: Callable[[Catalog], int]
    ) -> None:
        self._store, self._delays = store, delays
        self._max_filesize, self._free_memory = max_filesize, free_memory
        # How many times a file has got a document.
        self.progress = 0

    def wanted(self, catalog: Catalog) -> Array:
        """Which entries belong in the index."""
        searchable = catalog.searchable()
        return (
            searchable if self._max_filesize is None else searchable & (catalog.sizes <= self._max_filesize)
        )

    def pending(self, catalog: Catalog) -> Array:
        return np.asarray(self.wanted(catalog) & (catalog.documents == PENDING))

    def retrying(self, catalog: Catalog) -> Catalog:
        """Make the postponed files pending, if their time has come."""
        if time.monotonic() < self._delays.retry_at:
            return catalog
        self._delays.begin_retry()
        documents = catalog.documents.copy()
        documents[documents == POSTPONED] = PENDING
        return replace(catalog, documents=documents)

    def holding_back(self, catalog: Catalog) -> Commit:
        """Postpones the large files that keep changing."""
        large, names = (
            np.flatnonzero(self.pending(catalog) & (catalog.sizes > layout.PIECE_BYTES)),
            catalog.names,
        )
        restless = large[[self._delays.keeps_changing(names.base, path) for path in names.at(large)]]
        return partial(_postpone, catalog, restless) if len(restless) else lambda latest: latest

    def tasks(self, catalog: Catalog, job: Job) -> list[Task]:
        """They may run side by side, and each makes at most one segment."""
        return [
            partial(self._index, catalog, batch, job) for batch in _batches(catalog, self.pending(catalog))
        ]

    def _index(self, picked: Catalog, batch: Array, job: Job) -> Commit:
        try:
            indexed = index_files(picked.names.some(batch), self._store, picked.index.extents, job)
        except OSError as error:
            return partial(self._give_up, picked, batch, error.strerror or NO_ROOM)
        return partial(self._commit, picked, batch, indexed)

    def _give_up(self, picked: Catalog, batch: Array, reason: str, catalog: Catalog) -> Catalog:
        self._delays.failed(picked.names.at(batch), reason)
        return _postpone(picked, batch, catalog)

    def _commit(self, picked: Catalog, batch: Array, indexed: Indexed, catalog: Catalog) -> Catalog:
        pieces, ids, segments, built = indexed
        if built and not built.backing and built.private_bytes > self._free_memory(catalog):
            return self._give_up(picked, batch, NO_ROOM, catalog)
        index, outcomes = catalog.index.add(segments), pieces["outcome"]
        found = np.where(outcomes == layout.LAST, index.find(ids, segments), PENDING)
        found[outcomes == layout.LINE_TOO_LONG] = UNINDEXABLE
        found[outcomes < 0] = POSTPONED
        self._note_outcomes(picked, batch, pieces)
        positions, unchanged = _still_picked(picked, batch, catalog)
        self.progress += int(np.count_nonzero(found[unchanged] >= 0))
        documents, stamps, sizes = catalog.documents.copy(), catalog.read_stamps.copy(), catalog.sizes.copy()
        documents[positions[unchanged]] = found[unchanged]
        read = unchanged & (found >= 0)
        stamps[positions[read]], sizes[positions[read]] = pieces["stamp"][read], pieces["file_size"][read]
        return replace(catalog, documents=documents, read_stamps=stamps, sizes=sizes, index=index)

    def _note_outcomes(self, picked: Catalog, batch: Array, pieces: Array) -> None:
        outcomes, paths = pieces["outcome"], picked.names.at
        for error in set((-outcomes[outcomes < 0]).tolist()):
            self._delays.failed(
                paths(batch[outcomes == -error]), None if error in GONE else os.strerror(error)
            )
        too_long = paths(batch[outcomes == layout.LINE_TOO_LONG])
        self._delays.report(too_long, f"a line is longer than {TEXT_BYTES >> 20} MiB")
        was_read = (pieces["offset"] + pieces["length"] > 0) | (outcomes == layout.LINE_TOO_LONG)
        is_large = was_read & (pieces["file_size"] > layout.PIECE_BYTES)
        self._delays.note_readings(paths(batch[is_large]))


def _batches(catalog: Catalog, due: Array) -> Iterator[Array]:
    positions = np.flatnonzero(due)
    ends = np.maximum(1, (catalog.sizes[positions] + USUAL_BLOCK // 2) // USUAL_BLOCK).cumsum()
    first = done = 0
    while first < len(positions):
        stop = max(first + 1, int(ends.searchsorted(done + SEGMENT_BLOCKS, "right")))
        yield positions[first:stop]
        first, done = stop, int(ends[stop - 1])


def _still_picked(picked: Catalog, batch: Array, catalog: Catalog) -> tuple[Array, Array]:
    """Where picked files are now, and a mask of those that no survey has looked at since."""
    positions = batch
    if catalog.names is not picked.names:
        positions = np.array([catalog.find(path) or 0 for path in picked.names.at(batch)])
    return positions, (catalog.surveys[positions] == picked.surveys[batch]) & (positions > 0)


def _postpone(picked: Catalog, batch: Array, catalog: Catalog) -> Catalog:
    positions, unchanged = _still_picked(picked, batch, catalog)
    documents = catalog.documents.copy()
    documents[positions[unchanged]] = POSTPONED
    return replace(catalog, documents=documents)
