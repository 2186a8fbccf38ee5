"""Chooses the segments that a workspace should use, so that it maps few, uses most of each, and shares them.

Each step takes an index and a mask of the documents in use, and says where those are afterwards.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from tgrepd_engine.index.index import NO_DOCUMENTS, PENDING, Index
from tgrepd_engine.index.segment import SEGMENT_BLOCKS, Segment, ids_of, merged
from tgrepd_engine.index.store import Store
from tgrepd_engine.runtime.job import Job
from tgrepd_platform.memory import Array

# Edits make small segments. When there are more than so many, the smaller half is merged.
SMALL_BLOCKS = SEGMENT_BLOCKS // 4
MOST_SMALL_SEGMENTS = 12
# A row's first word holds so many blocks. Fewer cost no less, so two such segments are merged at once.
TINY_BLOCKS = 64
# Segments with what the workspace used to have are held, so that going back to a branch indexes nothing:
# so many small ones, and larger ones up to the most blocks that the workspace has had.
MOST_SMALL_RETIRED = 24


# A new index, and each old document's number in it, or PENDING. That table ends with NO_DOCUMENTS.
Rearranged = tuple[Index, Array]


class Arranger:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.retired: list[Segment] = []
        self._most_blocks = SEGMENT_BLOCKS
        # For each segment of the index, a mask of the documents that have been in use.
        self._ever_used: dict[bytes, Array] = {}
        # The store's segments that have been weighed against the workspace's own.
        self._considered: set[bytes] = set()
        # Those that it has merged, and must not go back to for no reason.
        self._merged: set[bytes] = set()

    def has_rivals(self, index: Index) -> bool:
        """Whether other daemons have added segments that might replace ours."""
        self._store.refresh()
        return bool(self._sizable_names() - self._considered - index.extents.keys())

    def regrouped(self, index: Index, used: Array) -> Rearranged | None:
        """Take, in the store's order, each segment of which half or more would be used.

        Daemons that indexed like checkouts at the same time thus come to share one set.
        """
        self._considered = self._sizable_names()
        self._merged &= self._considered
        eligible = self._considered - (self._merged - index.extents.keys())
        ids = index.ids()[used]
        unplaced, taken = np.ones(len(ids), bool), []
        for name, places in self._store.holders(ids):
            places = places[unplaced[places]]
            if name in eligible and len(places) and (segment := self._store.load(name)):
                found = segment.find(ids[places])
                if 2 * segment.weights[np.unique(found[found >= 0])].sum() >= segment.weights.sum():
                    unplaced[places[found >= 0]] = False
                    taken.append((segment, np.flatnonzero(used)[places[found >= 0]]))
        if all(segment.name in index.extents for segment, _ in taken):
            return None
        return self._moved(index, taken)

    def merged(self, index: Index, used: Array, job: Job) -> Rearranged | None:
        """Copy what is used out of segments that are mostly unused, and out of a crowd of small ones."""
        moves = []
        for group in _worth_merging(index, used):
            job.check()
            sources = [(segment, used[index.extents[segment.name]]) for segment in group]
            draft = merged(sources)
            self._merged.update(segment.name for segment in group if len(segment.blocks) > TINY_BLOCKS)
            if not any(segment.is_damaged() for segment in group):
                firsts = (index.extents[segment.name].start for segment in group)
                numbers = [
                    np.flatnonzero(mask) + first for (_, mask), first in zip(sources, firsts, strict=True)
                ]
                moves.append((self._store.add(draft), np.concatenate(numbers)))
        return self._moved(index, moves) if moves else None

    def pruned(self, index: Index, used: Array) -> Rearranged | None:
        """Drop the segments that are unused or damaged. Files with documents in the latter are pending."""
        self._ever_used = {
            name: used[extent] | self._ever_used.get(name, False) for name, extent in index.extents.items()
        }
        sound = [segment for segment in index.segments if not segment.is_damaged()]
        kept = [segment for segment in sound if used[index.extents[segment.name]].any()]
        smaller = index if len(kept) == len(index.segments) else Index(kept, index.caches)
        self._most_blocks = max(self._most_blocks, index.block_count)
        self._retire([segment for segment in sound if self._would_be_missed(segment, smaller)], smaller)
        if smaller is index:
            return None
        numbers = np.append(np.full(index.document_count, PENDING), NO_DOCUMENTS).astype(np.int32)
        for name, extent in smaller.extents.items():
            numbers[index.extents[name]] = np.arange(extent.start, extent.stop)
        return smaller, numbers

    def _sizable_names(self) -> set[bytes]:
        return {name for name, blocks in self._store.sizes.items() if blocks > TINY_BLOCKS}

    def _moved(self, index: Index, moves: list[tuple[Segment, Array]]) -> Rearranged:
        """Each move is a segment, and the documents whose contents are to be taken from it."""
        ids = index.ids()
        larger = index.add(segment for segment, _ in moves)
        numbers = np.append(np.arange(index.document_count), NO_DOCUMENTS).astype(np.int32)
        for segment, documents in moves:
            numbers[documents] = larger.find(ids[documents], [segment])
        return larger, numbers

    def _would_be_missed(self, segment: Segment, index: Index) -> bool:
        if segment.name in index.extents:
            return False
        return bool((index.find(ids_of(segment.documents)[self._ever_used[segment.name]]) < 0).any())

    def _retire(self, segments: Iterable[Segment], index: Index) -> None:
        candidates = [*self.retired, *segments]
        self.retired, small, blocks = [], 0, 0
        for segment in dict.fromkeys(reversed(candidates)):
            if segment.backing and segment.name not in index.extents and not segment.is_damaged():
                is_small = len(segment.blocks) < SMALL_BLOCKS
                small, blocks = small + is_small, blocks + len(segment.blocks)
                if blocks <= self._most_blocks and not (is_small and small > MOST_SMALL_RETIRED):
                    self.retired.insert(0, segment)


def _worth_merging(index: Index, used: Array) -> Iterator[list[Segment]]:
    """Groups that each make a segment of at most the usual size."""
    live = {
        segment: int(segment.weights[used[index.extents[segment.name]]].sum()) for segment in index.segments
    }
    in_use = sorted(filter(live.get, index.segments), key=live.__getitem__)
    chosen = {each for each in in_use if each.weights.sum() - live[each] > max(live[each], TINY_BLOCKS)}
    tiny = {each for each in in_use if live[each] <= TINY_BLOCKS}
    if len(chosen | tiny) > 1:
        chosen |= tiny
    small = [each for each in in_use if live[each] < SMALL_BLOCKS and each not in chosen]
    if len(small) > MOST_SMALL_SEGMENTS:
        chosen.update(small[: -MOST_SMALL_SEGMENTS // 2])
    group: list[Segment] = []
    for segment in index.segments:
        if segment in chosen:
            if group and sum(live[each] for each in (*group, segment)) > SEGMENT_BLOCKS:
                yield group
                group = []
            group.append(segment)
    if group:
        yield group
