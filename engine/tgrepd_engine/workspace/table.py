"""Files in the order of the answer, each tied to its document in the index. Nothing here changes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np

from tgrepd_engine.index.segment import DOCUMENT, Segment
from tgrepd_engine.kernels.files.calls import list_unserved
from tgrepd_engine.kernels.files.names import Names
from tgrepd_engine.kernels.index import layout
from tgrepd_engine.kernels.index.calls import find_candidates
from tgrepd_engine.kernels.pattern.layout import Query
from tgrepd_engine.kernels.scratch import Scratch
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.runtime.lasting import lasting_property
from tgrepd_engine.runtime.threads import CORES
from tgrepd_platform.memory import Array, address, allocate

# In place of a document's number: the file waits to be indexed, or cannot be.
PENDING = -1
UNINDEXABLE = -2
UNIT = np.dtype(layout.Unit)
# So many candidates are listed in a thread's scratch. More get memory of their own.
FEW_UNITS = 2000 * CORES


class Index:
    """Segments, whose documents are numbered straight through."""

    def __init__(self, segments: Sequence[Segment] = ()) -> None:
        self.segments = tuple(segments)
        self.firsts = np.cumsum([0, *(len(segment.documents) for segment in segments)])
        self.block_count = sum(len(segment.blocks) for segment in segments)
        self.longest_row = max((segment.signatures.shape[1] for segment in segments), default=0)
        weights = sum((segment.row_weights for segment in segments), np.zeros(layout.ROWS, np.int32))
        self.row_weights: bytes = weights.tobytes()

    def column(self, name: str) -> Array:
        """One field of every document."""
        return np.concatenate(
            [np.empty(0, DOCUMENT)[name], *(segment.documents[name] for segment in self.segments)]
        )

    @lasting_property
    def flags(self) -> Array:
        """With two more at the end, so that PENDING and UNINDEXABLE read as no flags."""
        return np.append(self.column("flags"), [0, 0]).astype(np.uint8)

    @lasting_property
    def flags_address(self) -> int:
        return address(self.flags)

    @lasting_property
    def records(self) -> Array:
        return np.frombuffer(
            b"".join(bytes(segment.record()) for segment in self.segments), np.dtype(layout.Segment)
        )


NO_INDEX = Index()


@dataclass(eq=False)
class Table:
    names: Names
    documents: Array
    index: Index
    # Unknown for files that a walk has just listed.
    sizes: Array | None

    def __post_init__(self) -> None:
        self.documents_address = address(self.documents)

    @property
    def is_catalog(self) -> bool:
        return self.sizes is not None

    @lasting_property
    def positions(self) -> Array:
        """Each document's file, or -1 if it has none here."""
        positions = np.full(self.index.firsts[-1] + 2, -1, np.int32)
        positions[self.documents] = np.arange(len(self.documents), dtype=np.int32)
        return positions[:-2]

    @lasting_property
    def segment_records(self) -> Array:
        records = self.index.records.copy()
        if len(records):
            firsts = self.index.firsts[:-1]
            records["positions"] = address(self.positions) + 4 * firsts
            records["lowest"] = np.minimum.reduceat(self.positions.view(np.uint32), firsts)
            records["highest"] = np.maximum.reduceat(self.positions, firsts)
        return records

    @lasting_property
    def segments_address(self) -> int:
        return address(self.segment_records)


class FileSet:
    """The files of a table from `low` on that have a 1 in `selected`. One prints as `prefix + name[cut:]`."""

    def __init__(
        self,
        table: Table,
        low: int,
        selected: bytes,
        count: int,
        prefix: bytes = b"",
        cut: int = 0,
        explicit: bool = False,
    ) -> None:
        self.table, self.low, self.high, self.selected = table, low, low + len(selected), selected
        self.count, self.prefix, self.cut, self.explicit = count, prefix, cut, explicit
        self._unindexed_by_flags: dict[int, bytes] = {}

    @classmethod
    def of(
        cls, base: bytes, paths: list[bytes], explicit: bool, index: Index, documents: Array | None = None
    ) -> "FileSet":
        if documents is None:
            documents = np.full(len(paths), PENDING, np.int32)
        table = Table(Names.of(base, paths), documents, index, None)
        return cls(table, 0, b"\1" * len(paths), len(paths), explicit=explicit)

    @property
    def mask(self) -> Array:
        return np.frombuffer(self.selected, bool)

    def shown(self, positions: Array | None = None) -> list[bytes]:
        names = self.table.names
        if positions is None and 4 * self.count > len(self.selected):
            paths = list(compress(names.between(self.low, self.high), self.selected))
            if paths[0][: self.cut] == self.prefix:
                return paths
        return names.at(
            np.flatnonzero(self.mask) + self.low if positions is None else positions, self.prefix, self.cut
        )

    def shown_at(self, position: int) -> bytes:
        return self.prefix + self.table.names[position][self.cut :]

    def units(self, query: Query, beyond_flags: int, job: Job) -> memoryview:
        """What a query must look at, as `layout.Unit`s in file order and, within a file, in block order.

        A file that has no document, or whose document has one of `beyond_flags`, is one READ_WHOLE unit.
        The job is charged for searching them all.
        """
        table, index = self.table, self.table.index
        scope = table.segments_address, len(index.segments), self.low, self.high, self.selected
        find = partial(find_candidates, query, *scope)
        with Scratch.borrow() as scratch:
            target = scratch.spare(UNIT.itemsize * FEW_UNITS + 68 * 8 * index.longest_row)
            work = target + UNIT.itemsize * FEW_UNITS
            if (count := find(work, target, FEW_UNITS)) <= FEW_UNITS:
                job.spend(max(count, ~count) * costs.BLOCK * 2 // CORES)
                units = memoryview(scratch.spared(target, UNIT.itemsize * max(count, ~count)))
            else:
                # Copying so many would hold up every other thread.
                job.spend(costs.UNBOUNDED)
                many = allocate(UNIT.itemsize * index.block_count)
                count = find(work, address(many), index.block_count)
                units = many.data[: UNIT.itemsize * max(count, ~count)]
        unindexed = self._unindexed(beyond_flags)
        if count >= 0 and not unindexed:
            return units
        positions = np.frombuffer(unindexed, np.int32)
        if unindexed:
            sizes = table.sizes
            job.spend(
                costs.UNBOUNDED if sizes is None else int(sizes[positions].sum()) * costs.UNINDEXED_BYTE
            )
        whole = np.zeros(len(positions), UNIT)
        whole["position"], whole["segment"], whole["groups"] = positions, layout.READ_WHOLE, -1
        merged = np.concatenate([np.frombuffer(units, np.uint8), whole.view(np.uint8)]).view(UNIT)
        return merged.take(merged["position"].argsort(kind="stable")).view(np.uint8).data

    def unindexed_count(self, beyond_flags: int) -> int:
        """How many of the `units` are READ_WHOLE."""
        return len(self._unindexed(beyond_flags)) // 4

    def _unindexed(self, flags: int) -> bytes:
        """The files that are not indexed, or whose documents have one of `flags`, in 32 bits each."""
        if flags not in self._unindexed_by_flags:
            documents = self.table.documents_address, flags and self.table.index.flags_address, flags
            with Scratch.borrow() as scratch:
                target = scratch.spare(4 * self.count)
                count = list_unserved(*documents, self.low, self.high, self.selected, target)
                self._unindexed_by_flags[flags] = scratch.spared(target, 4 * count)
        return self._unindexed_by_flags[flags]

    @lasting_property
    def sizes(self) -> Array:
        """The bytes that ripgrep would search of each file, from `low` on."""
        table = self.table
        if table.sizes is None:
            sizes = table.names.stat(self.low, self.high, follow=True)["size"]
        else:
            sizes = table.sizes[self.low : self.high]
        flags = table.index.flags[table.documents[self.low : self.high]]
        return np.where(flags & (layout.HAS_NUL | layout.HAS_LATE_NUL) == layout.HAS_NUL, 0, sizes)
