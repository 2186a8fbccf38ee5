"""Files in the order of the answer, each tied to its document in the index. Nothing here changes."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from tgrepd_engine.index.index import PENDING, UNIT, UNIT_BYTES, Index, Placement
from tgrepd_engine.kernels.files.names import Names
from tgrepd_engine.kernels.index.calls import list_unindexed
from tgrepd_engine.kernels.pattern.layout import Query
from tgrepd_engine.kernels.scratch import Scratch
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.runtime.lasting import lasting_property
from tgrepd_engine.text.kinds import HAS_BOM, HAS_LATE_NUL, HAS_NUL
from tgrepd_platform.memory import Array, address


@dataclass(eq=False)
class Table:
    """Several files may have one document. It is a file's text while that has the stamp in `read_stamps`."""

    names: Names
    documents: Array
    index: Index
    # Unknown for files that a walk has just listed.
    sizes: Array | None
    read_stamps: Array | None = None
    # When each was last modified.
    times: Array | None = None

    def __post_init__(self) -> None:
        self.documents_address = address(self.documents)

    @property
    def is_catalog(self) -> bool:
        return self.sizes is not None

    @lasting_property
    def placement(self) -> Placement:
        return Placement(self.index, self.documents, self.read_stamps)

    @property
    def segments_address(self) -> int:
        return self.placement.address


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
        self._unindexed_by_flags: dict[int, tuple[bytes, int]] = {}

    @classmethod
    def of(cls, base: bytes, paths: list[bytes], explicit: bool, index: Index) -> "FileSet":
        table = Table(Names.of(base, paths), np.full(len(paths), PENDING, np.int32), index, None)
        return cls(table, 0, b"\1" * len(paths), len(paths), explicit=explicit)

    @property
    def mask(self) -> Array:
        return np.frombuffer(self.selected, bool)

    def subset(self, low: int, selected: bytes) -> "FileSet":
        return FileSet(self.table, low, selected, selected.count(1), self.prefix, self.cut, self.explicit)

    def between(self, low: int, high: int) -> "FileSet":
        if (low, high) == (self.low, self.high):
            return self
        return self.subset(low, self.selected[low - self.low : high - self.low])

    def times(self) -> list[int] | None:
        times = self.table.times
        return None if times is None else times[self.low : self.high][self.mask].tolist()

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
        unindexed, cost = self._unindexed(beyond_flags)
        job.spend(cost)
        table = self.table
        return table.index.candidates(query, table.placement, self.low, self.selected, unindexed, job)

    def unindexed_count(self, beyond_flags: int) -> int:
        """How many of the `units` are READ_WHOLE."""
        return len(self._unindexed(beyond_flags)[0]) // UNIT_BYTES

    def _unindexed(self, flags: int) -> tuple[bytes, int]:
        """The READ_WHOLE units, and what reading their files costs."""
        if flags not in self._unindexed_by_flags:
            table = self.table
            documents = table.documents_address, flags and table.index.flags_address, flags
            with Scratch.borrow() as scratch:
                target = scratch.spare(UNIT_BYTES * self.count)
                count = list_unindexed(*documents, self.low, self.high, self.selected, target, self.count)
                units = scratch.spared(target, UNIT_BYTES * count)
            cost = costs.UNBOUNDED if count else 0
            if count and table.sizes is not None:
                cost = int(table.sizes[np.frombuffer(units, UNIT)["position"]].sum()) * costs.UNINDEXED_BYTE
            self._unindexed_by_flags[flags] = units, cost
        return self._unindexed_by_flags[flags]

    @lasting_property
    def sizes(self) -> Array:
        """The bytes that ripgrep would search of each file, from `low` on."""
        table = self.table
        if table.sizes is None:
            sizes = table.names.stat(self.low, self.high, follow=True)["size"]
        else:
            sizes = table.sizes[self.low : self.high]
        documents = table.documents[self.low : self.high]
        flags = table.index.flags[documents]
        if (is_marked := flags & (HAS_BOM | HAS_NUL) == HAS_BOM).any():
            sizes = np.where(is_marked, table.index.column("size")[documents], sizes)
        return np.where(flags & (HAS_NUL | HAS_LATE_NUL) == HAS_NUL, 0, sizes)
