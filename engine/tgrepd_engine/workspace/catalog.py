"""The catalogue: every entry of every directory that is not ignored, in path order. It never changes.

Ignored entries are named too, so that a glob can bring them back without a walk. The root is entry 0.
"""

import os
import time
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tgrepd_engine.files.globs import IGNORE
from tgrepd_engine.files.paths import path_order
from tgrepd_engine.index.index import NO_INDEX, Index
from tgrepd_engine.kernels.files.calls import bisect_names, compare_stamps
from tgrepd_engine.kernels.files.layout import FILE, LISTED, Columns
from tgrepd_engine.kernels.files.names import STATUS, Names
from tgrepd_engine.kernels.scratch import Scratch
from tgrepd_engine.runtime.lasting import lasting_property
from tgrepd_engine.workspace.ignore_sources import IgnoreSources
from tgrepd_engine.workspace.table import Table
from tgrepd_platform.memory import Array, address

Value = TypeVar("Value")

# In place of a verdict that has not been worked out yet.
UNJUDGED = 4

COLUMNS = {
    "documents": np.int32,
    "read_stamps": np.int64,
    "sizes": np.int64,
    "kinds": np.uint8,
    "verdicts": np.int8,
    "visible": np.bool_,
    "depths": np.uint16,
    "stamps": np.int64,
    "inodes": np.int64,
    "linked": np.bool_,
    "times": np.int64,
    "surveys": np.int64,
    "checks": np.int64,
}


def deserves_listing(directory: bytes, verdict: int) -> bool:
    return verdict > IGNORE and os.path.basename(directory) != b".git"


def keep(cache: dict[object, Any], key: object, value: Value, most: int = 32) -> Value:
    if len(cache) >= most:
        cache.clear()
    cache[key] = value
    return value


class Splice(NamedTuple):
    """Entries from `low` to `high` give way to new ones from `first` to `stop`."""

    low: int
    high: int
    first: int
    stop: int


@dataclass(eq=False)
class Catalog:
    names: Names
    index: Index
    documents: Array
    # The file's stamp when it was read for its document.
    read_stamps: Array
    sizes: Array
    kinds: Array
    verdicts: Array
    visible: Array
    depths: Array
    stamps: Array
    inodes: Array
    # The file has other hard links.
    linked: Array
    # When it was last modified.
    times: Array
    # The ticket of the survey that made the entry.
    surveys: Array
    # The ticket of whatever last found the entry unchanged on the disk. Sweeps write this in place, as they
    # do the stamps of directories; no search reads either.
    checks: Array
    sources: IgnoreSources
    # Verdicts under other choices of ignore files than the catalogue's own, filled in as requests need them.
    other_verdicts: dict[object, Array] = field(default_factory=dict)
    # File selections worked out for this very catalogue, by scope.
    selections: dict[object, Any] = field(default_factory=dict, init=False)

    @lasting_property
    def table(self) -> Table:
        """Selections hold this and not the catalogue, which is thus freed as soon as it is replaced."""
        return Table(self.names, self.documents, self.index, self.sizes, self.read_stamps, self.times)

    @lasting_property
    def columns(self) -> Columns:
        return Columns(*[address(getattr(self, name)) for name, *_ in Columns._fields_])

    @lasting_property
    def _kinds(self) -> memoryview:
        """For a look at one entry, without NumPy."""
        return self.kinds.data

    def bisect(self, key: bytes) -> int:
        return bisect_names(self.names.record, len(self.kinds), key, len(key))

    def find(self, path: bytes) -> int | None:
        position = self.bisect(path_order(path)) if path else 0
        return position if position < len(self.kinds) and self.names[position] == path else None

    def extent(self, path: bytes) -> tuple[int, int]:
        """Where a path and everything beneath it are, or would be."""
        if not path:
            return 0, len(self.kinds)
        return self.bisect(path_order(path)), self.bisect(path_order(path) + b"\1")

    def listed(self, path: bytes) -> int | None:
        """The position of a directory whose contents are here."""
        position = self.find(path)
        return position if position is not None and self._kinds[position] == LISTED else None

    def changed_among(self, positions: Array, since: int, ticket: int) -> bytes:
        """Those that differ from the disk, in 64 bits each. See `compare_stamps`."""
        with Scratch.borrow() as scratch:
            target = scratch.spare(len(positions) * (8 + STATUS.itemsize))
            some, path = positions.tobytes(), scratch.record.path
            tickets = since, ticket, time.time_ns()
            count = compare_stamps(
                self.names.record, self.columns, some, len(positions), *tickets, path, target
            )
            return scratch.spared(target, 8 * count)

    def searchable(self) -> Array:
        """Which entries are files that no rule ignores."""
        mask: Array = (self.kinds == FILE) & (self.verdicts > IGNORE)
        return mask

    def emptied(self) -> "Catalog":
        columns: dict[str, Any] = {name: np.empty(0, kind) for name, kind in COLUMNS.items()}
        return Catalog(names=Names.of(self.names.base, []), index=NO_INDEX, sources=self.sources, **columns)

    def taking(self, paths: list[bytes], other: "Catalog") -> "Catalog":
        """With the entries of `other` at and beneath `paths`, which are in order, none within another."""
        return self.spliced([Splice(*self.extent(path), *other.extent(path)) for path in paths], other)

    def spliced(self, splices: list[Splice], other: "Catalog") -> "Catalog":
        """`splices` are in order."""
        pieces = []
        kept = 0
        for low, high, first, stop in splices:
            pieces += [(self, kept, low), (other, first, stop)]
            kept = high
        pieces.append((self, kept, len(self.names)))
        changes: dict[str, Any] = {
            name: np.concatenate([getattr(side, name)[start:end] for side, start, end in pieces])
            for name in COLUMNS
        }
        changes["other_verdicts"] = {
            key: np.concatenate(
                [
                    verdicts[start:end] if side is self else np.full(end - start, UNJUDGED, np.int8)
                    for side, start, end in pieces
                ]
            )
            for key, verdicts in self.other_verdicts.copy().items()
        }
        if any(self.names.span(*splice[:2]) != other.names.span(*splice[2:]) for splice in splices):
            text = b"".join(side.names.span(start, end) for side, start, end in pieces)
            lengths = [np.diff(side.names.starts[start : end + 1]) for side, start, end in pieces]
            changes["names"] = Names(self.names.base, text, np.concatenate([[0], *lengths]).cumsum())
        return replace(self, **changes)
