"""The pattern tree: what a pattern means once flags, case folding, `-w` and `-x` are applied."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

Ranges = tuple[tuple[int, int], ...]


@dataclass(slots=True)
class Literal:
    """These exact bytes. Empty for the empty pattern."""

    data: bytes


class Chars:
    """One character out of a set, case partners included.

    `narrow` has a bit for each one-byte member: ASCII, or any byte under `(?-u)`. The other members are
    code points. Listing those of a large class is slow, so it waits until `wide` is read.
    """

    def __init__(self, narrow: int, wide: Ranges | Callable[[], Ranges] = ()) -> None:
        self.narrow = narrow
        self._wide = wide

    @property
    def known_wide(self) -> Ranges | None:
        """The multi-byte members, or None where they would have to be looked up."""
        return None if callable(self._wide) else self._wide

    @cached_property
    def wide(self) -> Ranges:
        return self._wide() if callable(self._wide) else self._wide


class Edge(Enum):
    TEXT_START = auto()
    TEXT_END = auto()
    LINE_START = auto()
    LINE_END = auto()
    CRLF_START = auto()
    CRLF_END = auto()
    WORD = auto()
    NOT_WORD = auto()
    WORD_START = auto()
    WORD_END = auto()
    WORD_START_HALF = auto()
    WORD_END_HALF = auto()


@dataclass(slots=True)
class Look:
    """An assertion about a position. `unicode` says which characters make up words."""

    edge: Edge
    unicode: bool = True


@dataclass(slots=True)
class Repeat:
    node: "Node"
    least: int
    most: int | None
    greedy: bool = True


@dataclass(slots=True)
class Capture:
    node: "Node"
    index: int
    name: str | None = None


@dataclass(slots=True)
class Concat:
    nodes: list["Node"]


@dataclass(slots=True)
class Alternate:
    """The first of `nodes` that matches. With none, nothing matches."""

    nodes: list["Node"]


class Backtracking:
    """Base of what only `-P` can say. The planner assumes that one may match any text, unless `zero_width`."""

    zero_width = False


Node = Literal | Chars | Look | Repeat | Capture | Concat | Alternate | Backtracking
