"""Decides what to index, merge or cache next, within the memory cap, and files the results in a catalogue."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from tgrepd_engine.index.segment import (
    SIGNATURE_BYTES,
    Segment,
    build_segment,
    most_blocks,
    usual_blocks,
    with_cache,
)
from tgrepd_engine.kernels import layout as shared_layout
from tgrepd_engine.kernels.files.names import Names
from tgrepd_engine.kernels.index import layout
from tgrepd_engine.workspace.catalog import Catalog
from tgrepd_engine.workspace.table import PENDING, UNINDEXABLE, Index
from tgrepd_platform.memory import Array, spill

SEGMENT_BLOCKS = 8192
# Edits make small segments. When there are more than this many, the smaller half is merged.
MOST_SMALL_SEGMENTS = 12
# What the process needs beside the index: Python, libraries and searches in flight; then so much an entry.
RESERVED_BYTES = 80 << 20
ENTRY_BYTES = 250
# How much of its size source text usually keeps under LZ4.
PACKED_SHARE = 0.48

# Applies a finished piece of work to whatever catalogue is current by then.
Commit = Callable[[Catalog], Catalog]


class Budget(NamedTuple):
    """Signatures come first, and the text cache has the rest. The smallest files gain most from it."""

    cache_bytes: int
    largest_cached: int


class Indexer:
    def __init__(self, max_memory: int, max_filesize: int | None, state: bytes | None) -> None:
        self._max_memory, self._max_filesize, self._state = max_memory, max_filesize, state
        self.budget = Budget(0, 0)
        # No segment may take more than a share of the cap while it is built.
        self._most_blocks = max(8 * SEGMENT_BLOCKS, max_memory // 8 // SIGNATURE_BYTES)

    def wanted(self, catalog: Catalog) -> Array:
        """Which entries belong in the index."""
        searchable = catalog.searchable()
        return (
            searchable if self._max_filesize is None else searchable & (catalog.sizes <= self._max_filesize)
        )

    def _signature_room(self, entries: int) -> int:
        """All the free memory, unless signatures can go to a file."""
        return self._free(entries) // (2 if self._state else 1)

    def _budget_for(self, catalog: Catalog) -> Budget:
        binary = catalog.index.flags[catalog.documents] & layout.HAS_NUL != 0
        sizes = catalog.sizes[self.wanted(catalog) & ~binary]
        # A file this large is hardly ever text, and must not push everything else out of the cache.
        sizes = np.sort(sizes[sizes <= shared_layout.TEXT_BYTES])
        needed = int(usual_blocks(sizes).sum()) * (SIGNATURE_BYTES + 40)
        needed = min(needed, self._signature_room(len(catalog.names)))
        held = sum(segment.index_bytes for segment in catalog.index.segments)
        cache_bytes = max(0, self._free(len(catalog.names)) - max(needed, held))
        fitting = int(sizes.cumsum().searchsorted(cache_bytes / PACKED_SHARE, "right"))
        return Budget(cache_bytes, int(sizes[fitting]) if fitting < len(sizes) else shared_layout.TEXT_BYTES)

    def work(self, catalog: Catalog, current: Callable[[], Catalog]) -> Iterator[Callable[[], Commit]]:
        """Tasks that may run side by side: for pending and fragmented files, then for empty caches."""
        due = self.wanted(catalog) & (catalog.documents == PENDING)
        due[_fragmented(catalog)] = True
        positions = np.flatnonzero(due)
        unfilled = [at for at, segment in enumerate(catalog.index.segments) if segment.packed is None]
        if not len(positions) and not unfilled:
            return
        budget = self.budget = self._budget_for(catalog)
        # Cache room promised to tasks that are not yet committed.
        promised: dict[object, int] = {}

        def room(key: object, sizes: Array) -> int:
            used = sum(segment.cache_bytes for segment in current().index.segments) + sum(promised.values())
            text = int(sizes[sizes <= budget.largest_cached].sum())
            promised[key] = max(0, min(budget.cache_bytes - used, text * 2 // 3 + min(2 * text, 1 << 20)))
            return promised[key]

        def settling(key: object, task: Callable[[], Commit]) -> Commit:
            commit = task()

            def settle(latest: Catalog) -> Catalog:
                del promised[key]
                return commit(latest)

            return settle

        for batch, blocks in self._batches(catalog, positions):
            key = ("batch", int(batch[0]))
            yield partial(
                settling,
                key,
                partial(self._index, catalog, batch, blocks, budget, room(key, catalog.sizes[batch])),
            )
        for at in unfilled:
            sizes = catalog.index.segments[at].documents["size"]
            yield partial(settling, at, partial(_fill_cache, catalog, at, budget, room(at, sizes)))

    def within_budget(self, segment: Segment, index: Index, entries: int) -> Segment | None:
        """The segment, with its signatures moved to a file if memory is short. None if that fails too."""
        segments = (*index.segments, segment)
        signatures, cache = (
            sum(each.index_bytes for each in segments),
            sum(each.cache_bytes for each in segments),
        )
        if signatures <= self._signature_room(entries) and signatures + cache <= self._free(entries):
            return segment
        try:
            return (
                replace(segment, signatures=spill(segment.signatures, self._state), spilled=True)
                if self._state
                else None
            )
        except OSError:
            return None

    def _free(self, entries: int) -> int:
        return max(0, self._max_memory - RESERVED_BYTES - ENTRY_BYTES * entries)

    def _batches(self, catalog: Catalog, positions: Array) -> Iterator[tuple[Array, int]]:
        ends = usual_blocks(catalog.sizes[positions]).cumsum()
        first = done = 0
        while first < len(positions):
            stop = max(first + 1, int(ends.searchsorted(done + SEGMENT_BLOCKS, "right")))
            batch = positions[first:stop]
            yield batch, min(int(most_blocks(catalog.sizes[batch]).sum()), self._most_blocks)
            first, done = stop, int(ends[stop - 1])

    def _index(self, catalog: Catalog, batch: Array, blocks: int, budget: Budget, cache_room: int) -> Commit:
        names = Names.of(catalog.names.base, catalog.names.at(batch))
        segment = build_segment(names, blocks, budget.largest_cached, cache_room)
        return partial(self._commit, catalog, batch, segment)

    def _commit(self, picked: Catalog, batch: Array, built: Segment, catalog: Catalog) -> Catalog:
        """A file takes its new document only if no survey has looked at it since it was picked."""
        positions = batch
        if catalog.names is not picked.names:
            positions = np.array([catalog.find(path) or 0 for path in picked.names.at(batch)])
        unchanged = (catalog.surveys[positions] == picked.surveys[batch]) & (positions > 0)
        segment = self.within_budget(built, catalog.index, len(catalog.names))
        new = built.documents
        numbers = catalog.index.firsts[-1] + np.arange(len(new))
        numbers[new["flags"] & layout.TOO_RECENT != 0] = PENDING
        too_large = (numbers == PENDING) & (most_blocks(new["size"]) > self._most_blocks)
        numbers[(new["flags"] & layout.REFUSED != 0) | too_large | (segment is None)] = UNINDEXABLE
        # A document that was given up keeps its blocks, but must never be matched to a file again.
        new["key"][numbers < 0] = 0
        documents, sizes = catalog.documents.copy(), catalog.sizes.copy()
        documents[positions[unchanged]] = numbers[unchanged]
        # A file that outgrew its share of the segment gets a larger one next time.
        read = unchanged & (new["stamp"] != 0)
        sizes[positions[read]] = new["size"][read]
        useful = segment is not None and bool((numbers[unchanged] >= 0).any())
        index = Index([*catalog.index.segments, segment]) if segment and useful else catalog.index
        return replace(catalog, documents=documents, sizes=sizes, index=index)


def without_dead_segments(catalog: Catalog) -> Catalog:
    index = catalog.index
    alive = catalog.table.segment_records["highest"] >= 0
    if alive.all():
        return catalog
    kept = np.repeat(alive, np.diff(index.firsts))
    renumbered = np.append(kept.cumsum() - 1, [UNINDEXABLE, PENDING]).astype(np.int32)
    segments = [segment for segment, keep in zip(index.segments, alive, strict=True) if keep]
    return replace(catalog, documents=renumbered[catalog.documents], index=Index(segments))


def _fragmented(catalog: Catalog) -> Array:
    """The files whose segments are worth replacing: those mostly dead, and a crowd of small ones."""
    index = catalog.index
    if not index.segments:
        return np.empty(0, np.int64)
    # By the measure that makes batches, or a merge could come out as small as it went in, for ever.
    weights = usual_blocks(index.column("size"))
    live = np.add.reduceat(weights * (catalog.table.positions >= 0), index.firsts[:-1])
    chosen = 3 * live < 2 * np.add.reduceat(weights, index.firsts[:-1])
    small = np.flatnonzero((live < SEGMENT_BLOCKS // 4) & ~chosen)
    if len(small) > MOST_SMALL_SEGMENTS:
        small = small[live[small].argsort()][: len(small) - MOST_SMALL_SEGMENTS // 2]
        chosen[small] = True
    positions = catalog.table.positions[np.repeat(chosen, np.diff(index.firsts))]
    return positions[positions >= 0].astype(np.int64)


def _fill_cache(catalog: Catalog, at: int, budget: Budget, cache_room: int) -> Commit:
    index = catalog.index
    positions = catalog.table.positions[index.firsts[at] : index.firsts[at + 1]]
    filled = with_cache(index.segments[at], positions, catalog.names, budget.largest_cached, cache_room)

    def commit(latest: Catalog) -> Catalog:
        segments = [filled if each is index.segments[at] else each for each in latest.index.segments]
        return replace(latest, index=Index(segments))

    return commit
