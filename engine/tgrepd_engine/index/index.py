"""The segments that one workspace uses, and the blocks in them that a query must look at."""

from collections.abc import Iterable, Mapping
from ctypes import memmove
from functools import partial

import numpy as np

from tgrepd_engine.index.cache import CachedText
from tgrepd_engine.index.identity import ID
from tgrepd_engine.index.segment import DOCUMENT, Segment, ids_of
from tgrepd_engine.kernels.index import layout
from tgrepd_engine.kernels.index.calls import chain_files, find_candidates, sort_units
from tgrepd_engine.kernels.pattern.layout import Query
from tgrepd_engine.kernels.scratch import Scratch
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.cores import CORES
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.runtime.lasting import lasting_property
from tgrepd_platform.memory import Array, address, allocate

# In place of a document's number: the file waits to be indexed, cannot be as it is, or will be tried again.
PENDING, UNINDEXABLE, POSTPONED = -1, -2, -3
# What a table by document ends with, so that those three look themselves up.
NO_DOCUMENTS = (POSTPONED, UNINDEXABLE, PENDING)

UNIT = np.dtype(layout.Unit)
UNIT_BYTES = UNIT.itemsize
_SEGMENT_AT, _BLOCK_AT = (getattr(layout.Unit, name).offset for name in ("segment", "block"))
# So many candidates are listed in a thread's scratch. More get memory of their own.
FEW_UNITS = 2000 * CORES


class Index:
    """Segments, whose documents are numbered straight through, with their cached text. It never changes."""

    def __init__(self, segments: Iterable[Segment] = (), caches: Mapping[Segment, CachedText] = {}) -> None:
        self.segments = tuple(segments)
        self.caches = {segment: caches[segment] for segment in self.segments if segment in caches}
        self.firsts = np.cumsum([0, *(len(segment.documents) for segment in self.segments)])
        self.document_count = int(self.firsts[-1])
        # Each segment's documents, by its name.
        self.extents = {
            segment.name: slice(int(first), int(first) + len(segment.documents))
            for segment, first in zip(self.segments, self.firsts, strict=False)
        }
        self.block_count = sum(len(segment.blocks) for segment in self.segments)
        self.longest_row = max((segment.signatures.shape[1] for segment in self.segments), default=0)
        weights = sum((segment.row_weights for segment in self.segments), np.zeros(layout.ROWS, np.int32))
        self.row_weights: bytes = weights.tobytes()
        self._long_blocks = {
            (number, block): length
            for number, segment in enumerate(self.segments)
            for block, length in segment.long_blocks.items()
        }

    def add(self, segments: Iterable[Segment]) -> "Index":
        """An index that has these contents too. Its other documents keep their numbers."""
        new = {segment.name: segment for segment in segments if segment.name not in self.extents}
        return Index([*self.segments, *new.values()], self.caches) if new else self

    def replacing(self, segment: Segment, twin: Segment) -> "Index":
        """`twin` has the same documents."""
        return Index((twin if each is segment else each for each in self.segments), self.caches)

    def find(self, ids: Array, among: Iterable[Segment] | None = None) -> Array:
        """Each content's document in the first segment that has it, or PENDING."""
        documents = np.full(len(ids), PENDING, np.int32)
        for segment in self.segments if among is None else among:
            if not len(missing := np.flatnonzero(documents < 0)):
                break
            found = segment.find(ids[missing])
            documents[missing[found >= 0]] = found[found >= 0] + self.extents[segment.name].start
        return documents

    def candidates(
        self, query: Query, placement: "Placement", low: int, selected: bytes, others: bytes, job: Job
    ) -> memoryview:
        """The `layout.Unit`s of the selected files from `low` on, in file order and then in block order.

        `others` are units that stand for whole files, and displace those files' blocks.
        """
        scope = placement.address, len(self.segments), low, low + len(selected), selected
        work_bytes = 68 * 8 * self.longest_row
        with Scratch.borrow() as scratch:
            few_bytes = UNIT_BYTES * FEW_UNITS
            work = scratch.spare(work_bytes + 2 * few_bytes)
            find = partial(find_candidates, query, *scope, scratch.record.path, work)
            target, room = work + work_bytes, FEW_UNITS - len(others) // UNIT_BYTES
            if room >= 0 and (count := find(target + len(others), room)) <= room:
                job.spend(count * costs.BLOCK * 2 // CORES)
                if others:
                    memmove(target, others, len(others))
                count = sort_units(target, count + len(others) // UNIT_BYTES, target + few_bytes)
                units = memoryview(scratch.spared(target, UNIT_BYTES * count))
                if self._long_blocks and job.quick:
                    job.spend(self._long_bytes(units) * costs.UNINDEXED_BYTE)
                return units
            job.spend(costs.UNBOUNDED)
            # A block is a unit for each file that has its document, so there may be more units than blocks.
            room, count = 0, 1
            while count > room:
                room = max(4 * room, 2 * self.block_count, 1)
                many = allocate(len(others) + UNIT_BYTES * room)
                count = find(address(many) + len(others), room)
        many.data[: len(others)] = others
        spare = allocate(len(many))
        return many.data[
            : UNIT_BYTES * sort_units(address(many), count + len(others) // UNIT_BYTES, address(spare))
        ]

    def _long_bytes(self, units: memoryview) -> int:
        """A kernel takes a block in one step, so a long one must be paid for before it is searched."""
        segments = units.cast("i")[_SEGMENT_AT // 4 :: UNIT_BYTES // 4]
        blocks = units.cast("q")[_BLOCK_AT // 8 :: UNIT_BYTES // 8]
        return sum(self._long_blocks.get(unit, 0) for unit in zip(segments, blocks, strict=True))

    def ids(self) -> Array:
        return np.concatenate([np.empty(0, ID), *(ids_of(segment.documents) for segment in self.segments)])

    def column(self, name: str) -> Array:
        """One field of every document, and then 0 for each of NO_DOCUMENTS."""
        columns = (segment.documents[name] for segment in self.segments)
        return np.concatenate([*columns, np.zeros(len(NO_DOCUMENTS), DOCUMENT)[name]])

    @lasting_property
    def flags(self) -> Array:
        return self.column("flags").astype(np.uint8)

    @lasting_property
    def flags_address(self) -> int:
        return address(self.flags)

    @lasting_property
    def records(self) -> Array:
        records = [segment.record() for segment in self.segments]
        for segment, record in zip(self.segments, records, strict=True):
            cached = self.caches.get(segment)
            record.packed = address(cached.packed) if cached else 0
            record.packed_starts = address(cached.starts if cached else self._no_starts)
        return np.frombuffer(b"".join(map(bytes, records)), np.dtype(layout.Segment))

    @lasting_property
    def _no_starts(self) -> Array:
        """Zeros, which cost no memory, for the segments that have no cache."""
        return allocate(8 * (64 * self.longest_row + 1))


class Placement:
    """Which of a row of files have each document: `documents` turned round, for the kernels."""

    def __init__(self, index: Index, documents: Array, stamps: Array | None) -> None:
        self._stamps = np.zeros(len(documents), np.int64) if stamps is None else stamps
        # Each document's first file, or -1.
        self.positions = np.full(index.document_count, -1, np.int32)
        self._records = records = index.records.copy()
        self.address = address(records)
        if index.segments:
            lasts, self._nexts = self.positions.copy(), np.empty(len(documents), np.int32)
            arrays = self.positions, lasts, self._nexts
            chain_files(address(documents), len(documents), *map(address, arrays))
            firsts = index.firsts[:-1]
            records["positions"] = address(self.positions) + 4 * firsts
            records["next_positions"], records["stamps"] = address(self._nexts), address(self._stamps)
            records["lowest"] = np.minimum.reduceat(self.positions.view(np.uint32), firsts)
            records["highest"] = np.maximum.reduceat(lasts, firsts)


NO_INDEX = Index()
