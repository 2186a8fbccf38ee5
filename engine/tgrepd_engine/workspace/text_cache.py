"""Decides which text a workspace keeps in memory. A block outside the cache is read from its file."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from tgrepd_engine.index.cache import cache_text
from tgrepd_engine.index.claims import Claim
from tgrepd_engine.index.index import Index
from tgrepd_engine.index.segment import Segment
from tgrepd_engine.index.store import Store
from tgrepd_engine.kernels.index.layout import PIECE_BYTES
from tgrepd_engine.runtime.costs import MIB
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.text.kinds import HAS_NUL
from tgrepd_engine.workspace.catalog import Catalog
from tgrepd_engine.workspace.contents import read_files
from tgrepd_engine.workspace.indexer import Commit, Task
from tgrepd_platform.memory import Array

# How much of its size source text usually keeps under LZ4.
PACKED_SHARE = 0.48
# The cache is filled so far, which leaves room for edits, and for its share to shrink a little.
FULLNESS = 0.97
# A segment's cache is made again once this share of it is missing or of no use.
TOLERANCE = 1 / 8


def cached_bytes(index: Index) -> int:
    return sum(cached.nbytes for cached in index.caches.values())


class TextCache:
    """The smallest files come first, since opening a file costs the same whatever its size."""

    def __init__(self, store: Store) -> None:
        self._store, self._claim = store, Claim(store.directory)
        # The bytes that it may hold, and that all the text would take.
        self.capacity = self._needed = 0
        # Which documents belong in it, and the size of each document.
        self._chosen: Array = np.empty(0, bool)
        self._sizes: Array = np.empty(0, np.int64)

    def needs_planning(self, index: Index, budget: int) -> bool:
        """Whether other daemons have come or gone to such effect that `plan` should run again."""
        share = self._claim.share(budget, self._needed)
        return share < cached_bytes(index) or self.capacity < min(self._needed, share * (1 - TOLERANCE))

    def plan(self, index: Index, used: Array, budget: int) -> Index:
        """Choose the text for this daemon's share of `budget`, and drop the caches that stray from that."""
        sizes = self._sizes = index.column("size")[: len(used)]
        eligible = used & (index.flags[: len(used)] & HAS_NUL == 0) & (sizes <= PIECE_BYTES)
        ascending = np.sort(sizes[eligible])
        self._needed = max(int(ascending.sum() * PACKED_SHARE), cached_bytes(index))
        self.capacity = self._claim.share(budget, self._needed)
        fitting = int(ascending.cumsum().searchsorted(self.capacity * FULLNESS / PACKED_SHARE, "right"))
        # Files of one size are all chosen or none, so the last may overflow.
        self._chosen = eligible & (sizes <= (ascending[fitting] if fitting < len(ascending) else PIECE_BYTES))
        kept = {}
        for segment, cached in index.caches.items():
            extent = index.extents[segment.name]
            chosen = self._chosen[extent]
            if sizes[extent][chosen != cached.offered].sum() <= TOLERANCE * sizes[extent][chosen].sum():
                kept[segment] = cached
        return within(index if len(kept) == len(index.caches) else Index(index.segments, kept), self.capacity)

    def tasks(self, catalog: Catalog, job: Job) -> Iterator[Task]:
        """Fill the planned caches that are missing. They end early if the room is all promised."""
        index = catalog.index
        free, running = int(self.capacity * FULLNESS) - cached_bytes(index), 0

        def fill(segment: Segment, offered: Array, positions: Array, room: int) -> Commit:
            readings = read_files(catalog.names.some(positions), self._store.key, job)
            cached = cache_text(segment, offered, readings, room)

            def commit(latest: Catalog) -> Catalog:
                nonlocal free, running
                free, running = free + room - cached.nbytes, running - 1
                return replace(latest, index=Index(index.segments, {**latest.index.caches, segment: cached}))

            return commit

        for segment in index.segments:
            extent = index.extents[segment.name]
            positions = catalog.table.placement.positions[extent]
            offered = self._chosen[extent] & (positions >= 0)
            if segment not in index.caches and (text := int(self._sizes[extent][offered].sum())):
                table = 8 * (len(segment.blocks) + 1)
                room = table + text * 2 // 3 + min(2 * text + 1024, MIB)
                if free <= table or (running and room > free):
                    return
                room = min(room, free)
                free, running = free - room, running + 1
                yield partial(fill, segment, offered, positions[offered], room)

    def give_up(self) -> None:
        """Leave this daemon's share to the others."""
        self._claim.give_up()
        self.capacity = self._needed = 0
        self._chosen, self._sizes = self._chosen[:0].copy(), self._sizes[:0].copy()


def within(index: Index, capacity: int) -> Index:
    """Drop the caches of the last segments until the rest fit."""
    kept = dict(index.caches)
    while kept and sum(cached.nbytes for cached in kept.values()) > capacity:
        kept.popitem()
    return index if len(kept) == len(index.caches) else Index(index.segments, kept)
