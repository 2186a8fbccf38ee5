"""The pattern tree: what a pattern means once flags, case folding, `-w` and `-x` are applied."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import cached_property

from msgspec import Struct

Ranges = tuple[tuple[int, int], ...]


class Literal(Struct):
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

    @property
    def needs_lookup(self) -> bool:
        """Whether reading `wide` may be slow."""
        return callable(self._wide) and "wide" not in vars(self)

    @cached_property
    def wide(self) -> Ranges:
        return self._wide() if callable(self._wide) else self._wide

    def without(self, narrow: int) -> "Chars":
        return Chars(self.narrow & ~narrow, self._wide)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Chars) or self.narrow != other.narrow:
            return False
        return self._wide is other._wide or self.wide == other.wide

    def __hash__(self) -> int:
        return hash(self.narrow)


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


class Look(Struct):
    """An assertion about a position. `unicode` says which characters make up words."""

    edge: Edge
    unicode: bool = True


class Repeat(Struct):
    node: "Node"
    least: int
    most: int | None
    greedy: bool = True


class Capture(Struct):
    node: "Node"
    index: int
    name: str | None = None


class Concat(Struct):
    nodes: list["Node"]


class Alternate(Struct):
    """The first of `nodes` that matches. With none, nothing matches."""

    nodes: list["Node"]


class Backtracking(Struct):
    """Base of what only `-P` can say. To the planner one may match any text, unless `zero_width`."""

    zero_width = False


class LookAround(Backtracking):
    node: "Node"
    behind: bool
    negated: bool
    zero_width = True


class Atomic(Backtracking):
    """The first way in which `node` matches, and no other."""

    node: "Node"


class Backreference(Backtracking):
    """Whatever it matches, `like` does too, but for its assertions."""

    index: int
    ignore_case: bool
    like: "Node | None" = None


class Keep(Backtracking):
    """`\\K`: the reported match starts here."""

    zero_width = True


Node = Literal | Chars | Look | Repeat | Capture | Concat | Alternate | Backtracking


def concat(nodes: list[Node]) -> Node:
    """`nodes` in a row: flat, with neighbouring literals joined."""
    if len(nodes) == 1:
        return nodes[0]
    flat: list[Node] = []
    run: list[bytes] = []
    for node in nodes:
        for part in node.nodes if type(node) is Concat else (node,):
            if type(part) is not Literal:
                if run:
                    flat.append(Literal(b"".join(run)))
                    run = []
                flat.append(part)
            elif part.data:
                run.append(part.data)
    if run or not flat:
        flat.append(Literal(b"".join(run)))
    return flat[0] if len(flat) == 1 else Concat(flat)


def alternate(nodes: list[Node]) -> Node:
    """A flat choice between `nodes`."""
    if len(nodes) == 1:
        return nodes[0]
    return Alternate([arm for node in nodes for arm in (node.nodes if type(node) is Alternate else (node,))])


def children(node: Node) -> Sequence[Node]:
    if isinstance(node, (Concat, Alternate)):
        return node.nodes
    return (node.node,) if isinstance(node, (Repeat, Capture, LookAround, Atomic)) else ()


def descendants(node: Node) -> list[Node]:
    """`node` and everything beneath it."""
    found = [node]
    for parent in found:
        found += children(parent)
    return found
