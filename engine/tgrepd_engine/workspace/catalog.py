"""The catalogue: every entry of every directory that is not ignored, in path order. It never changes.

Ignored entries are named too, so that a glob can bring them back without a walk. The root is entry 0.
"""

import os
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from tgrepd_engine.files.globs import IGNORE, Rule
from tgrepd_engine.files.ignore import Complaint
from tgrepd_engine.index.index import Index
from tgrepd_engine.kernels.files.calls import bisect_names
from tgrepd_engine.kernels.files.layout import FILE, Columns
from tgrepd_engine.kernels.files.names import Names
from tgrepd_engine.runtime.lasting import lasting_property
from tgrepd_engine.workspace.snapshot import path_order
from tgrepd_engine.workspace.table import Table
from tgrepd_engine.workspace.witnesses import Witnesses
from tgrepd_platform.memory import Array, address

# A verdict beside those of ignore rules: `--exclude` took it out, which `--no-ignore` does not undo.
EXCLUDED = IGNORE - 1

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
    "surveys": np.int32,
}


def deserves_listing(directory: bytes, verdict: int) -> bool:
    return verdict > IGNORE and os.path.basename(directory) != b".git"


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
    # Which survey last looked at the entry.
    surveys: Array
    # What the verdicts rest on, beside the ignore files in the tree.
    witnesses: Witnesses
    global_rules: tuple[Rule, ...] = ()
    # Bad lines in ignore files, by directory.
    complaints: dict[bytes, list[Complaint]] = field(default_factory=dict)
    # File selections worked out for this very catalogue, by scope.
    selections: dict[object, Any] = field(default_factory=dict, init=False)

    @lasting_property
    def table(self) -> Table:
        """Selections hold this and not the catalogue, which is thus freed as soon as it is replaced."""
        return Table(self.names, self.documents, self.index, self.sizes, self.read_stamps)

    @lasting_property
    def columns(self) -> Columns:
        return Columns(*[address(getattr(self, name)) for name, *_ in Columns._fields_])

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

    def device_of(self, position: int) -> int | None:
        try:
            return os.stat(self.names.base + self.names[position]).st_dev
        except OSError:
            return None

    def searchable(self) -> Array:
        """Which entries are files that no rule ignores."""
        mask: Array = (self.kinds == FILE) & (self.verdicts > IGNORE)
        return mask

    def spliced(self, splices: list[Splice], names: Names, columns: dict[str, Array]) -> "Catalog":
        """`splices` are in order, and refer to the new `names` and `columns`."""
        pieces = []
        kept = 0
        for low, high, first, stop in splices:
            pieces += [(0, kept, low), (1, first, stop)]
            kept = high
        pieces.append((0, kept, len(self.names)))

        def merged(old: Array, new: Array) -> Array:
            return np.concatenate([(old, new)[side][start:end] for side, start, end in pieces])

        changes: dict[str, Any] = {name: merged(getattr(self, name), columns[name]) for name in COLUMNS}
        if any(
            self.names.between(low, high) != names.between(first, stop) for low, high, first, stop in splices
        ):
            sides = (self.names, names)
            text = b"".join(
                memoryview(sides[side].text)[sides[side].starts[start] : sides[side].starts[end]]
                for side, start, end in pieces
            )
            starts = np.zeros(len(changes["kinds"]) + 1, np.int64)
            merged(np.diff(self.names.starts), np.diff(names.starts)).cumsum(out=starts[1:])
            changes["names"] = Names(names.base, text, starts)
        return replace(self, **changes)
