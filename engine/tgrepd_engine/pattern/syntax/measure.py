"""Facts about a tree that choose an engine and bound its work."""

from collections.abc import Callable
from itertools import groupby
from math import inf

from tgrepd_engine.pattern.syntax.tree import (
    Alternate,
    Backreference,
    Backtracking,
    Capture,
    Chars,
    Concat,
    Edge,
    Literal,
    Look,
    Node,
    Repeat,
    children,
    concat,
    descendants,
)

TEXT_EDGES = (Edge.TEXT_START, Edge.TEXT_END)
LINE_EDGES = (Edge.LINE_START, Edge.LINE_END)
CRLF_EDGES = (Edge.CRLF_START, Edge.CRLF_END)
ANCHORS = TEXT_EDGES + LINE_EDGES + CRLF_EDGES
_SHORT_MATCH = 1000


def size(node: Node, class_size: Callable[[Chars], int] = lambda chars: 1) -> int:
    """Roughly the states of `node`'s automaton, with counted repetitions written out."""
    if type(node) is Literal:
        return len(node.data) or 1
    if type(node) is Chars:
        return class_size(node)
    if type(node) is Repeat:
        return 1 + size(node.node, class_size) * (node.most or node.least or 1)
    return 1 + sum([size(child, class_size) for child in children(node)])


def longest(node: Node) -> float:
    """A bound on the bytes in one match; infinite if there is none."""
    if isinstance(node, Literal):
        return len(node.data)
    if isinstance(node, Chars):
        return 1 if node.known_wide == () else 4
    if isinstance(node, Backreference):
        return inf
    if isinstance(node, Backtracking) and node.zero_width:
        return 0
    lengths = [longest(child) for child in children(node)]
    if isinstance(node, Repeat) and lengths[0]:
        return lengths[0] * (node.most or inf)
    return max(lengths, default=0) if isinstance(node, Alternate) else sum(lengths)


def shortest(node: Node) -> int:
    """No match has fewer bytes."""
    if isinstance(node, Literal):
        return len(node.data)
    if isinstance(node, Chars):
        return 1
    if isinstance(node, Backtracking) and node.zero_width:
        return 0
    lengths = [shortest(child) for child in children(node)]
    if isinstance(node, Repeat):
        return lengths[0] * node.least
    return min(lengths, default=1) if isinstance(node, Alternate) else sum(lengths)


def bounded_opening(node: Node) -> Node:
    """A tree whose matches are short, and of which one starts wherever a match of `node` does."""
    if longest(node) <= _SHORT_MATCH or isinstance(node, Literal):
        return node
    if isinstance(node, Alternate):
        return Alternate([bounded_opening(arm) for arm in node.nodes])
    if isinstance(node, Concat):
        parts = []
        for part in node.nodes:
            parts.append(bounded_opening(part))
            if parts[-1] is not part:
                break
        return Concat(parts)
    if isinstance(node, Repeat) and node.least:
        body = bounded_opening(node.node)
        count = min(node.least, _SHORT_MATCH // max(int(longest(body)), 1)) if body is node.node else 1
        return Repeat(body, count, count) if count > 1 else Concat([body])
    return Concat([bounded_opening(node.node)]) if isinstance(node, Capture) else Literal(b"")


# Under `-i` these stand for plain letters, and make a DFA no larger than those do.
_LETTERS_IN_EITHER_CASE = {1 << letter | 1 << letter + 32 for letter in range(ord("A"), ord("Z") + 1)}


def class_places(node: Node) -> int:
    """How often a class occurs, with counted repetitions written out. A DFA may double in size with each."""
    if isinstance(node, Chars):
        return node.narrow not in _LETTERS_IN_EITHER_CASE
    inside = sum([class_places(child) for child in children(node)]) + isinstance(node, Alternate)
    return inside * (node.most or node.least or 1) if isinstance(node, Repeat) else inside


def may_be_empty(node: Node) -> bool:
    return not shortest(node)


def needs_ascii(node: Node) -> bool:
    """Whether every match holds an ASCII character."""
    if isinstance(node, Literal):
        return min(node.data, default=0x80) < 0x80
    if isinstance(node, Chars):
        return node.known_wide == () and node.narrow < 1 << 0x80
    if isinstance(node, Backtracking) or (isinstance(node, Repeat) and not node.least):
        return False
    return (all if isinstance(node, Alternate) else any)(map(needs_ascii, children(node)))


def touches_line_end(tree: Node, null_data: bool) -> bool:
    """ripgrep's test for whether `-U` needs whole files. Anchors count, where a line feed ends lines."""
    line_end, anchors = (0, ()) if null_data else (ord("\n"), ANCHORS)
    return any(
        (isinstance(node, Literal) and line_end in node.data)
        or (isinstance(node, Chars) and node.narrow >> line_end & 1)
        or (isinstance(node, Look) and node.edge in anchors)
        for node in descendants(tree)
    )


def has_look(tree: Node, edges: tuple[Edge, ...]) -> bool:
    return any(isinstance(node, Look) and node.edge in edges for node in descendants(tree))


def plain_runs(tree: Node) -> list[Node]:
    """Rows of single characters that every match holds, the longest first."""
    nodes = tree.nodes if isinstance(tree, Concat) else []
    runs = groupby(nodes, lambda node: isinstance(node, Literal | Chars))
    return sorted((concat(list(run)) for is_plain, run in runs if is_plain), key=shortest, reverse=True)
