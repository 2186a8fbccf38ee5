"""A tree as an RE2 program over bytes.

RE2 runs in Latin-1 mode and UTF-8 is spelled out, so invalid text behaves as in ripgrep. What RE2 cannot
say is relaxed: the program then matches too much, never too little, and says that it is not exact.
"""

import sys
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache
from itertools import groupby
from typing import Any

from tgrepd_engine.pattern.syntax import measure
from tgrepd_engine.pattern.syntax.charsets import ANY_BYTE, ASCII, NEWLINE, WORD
from tgrepd_engine.pattern.syntax.ranges import ALL_WIDE, bit_runs
from tgrepd_engine.pattern.syntax.tree import (
    Alternate,
    Atomic,
    Backreference,
    Capture,
    Chars,
    Concat,
    Edge,
    Literal,
    Look,
    Node,
    Ranges,
    Repeat,
    children,
)
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.runtime.re2_options import byte_options
from tgrepd_engine.text.lines import Span
from tgrepd_protocol.errors import InvalidPattern

# RE2 refuses repetitions whose nested counts multiply to more.
_MAX_COUNT = 1000
# Beyond this many ranges, compiling Unicode classes would hold the interpreter for too long.
_MAX_RANGES = 20_000
_SMALL_CLASS_RANGES = 16
# Bytes times states. Usually under a millisecond; up to 60 ms if each byte needs a new DFA state.
_PIECE_WORK = 1_000_000
_QUICK_STATES = 400
# About as many as `\w` has, for a class that has not been looked up.
_TABLE_RANGES = 800
# Ceilings on a program and its DFA cache. With too little, a long program falls off its DFA and crawls.
_SHORT_SOURCE, _SHORT_MEMORY, _LONG_MEMORY = 10_000, 16 << 20, 256 << 20

_NEVER = r"[^\x00-\xff]"
_BYTES = [chr(byte) if chr(byte).isalnum() and byte < 0x80 else rf"\x{byte:02x}" for byte in range(256)]
_ANCHORS = {Edge.LINE_START: "(?m:^)", Edge.LINE_END: "(?m:$)", Edge.TEXT_START: r"\A", Edge.TEXT_END: r"\z"}


class Re2Program:
    """`ascii_only` promises ASCII text, which needs no Unicode table. `by_line` means no match crosses lines.

    `exact`: its matches are the tree's. `exact_inside`: they are, if the assertions at the two ends hold.
    """

    def __init__(
        self, tree: Node, job: Job, *, ascii_only: bool, by_line: bool, capturing: bool = False
    ) -> None:
        self._tree = tree
        # The number of each group, in the order of their opening in the program.
        self._captures: list[int] | None = [0] if capturing else None
        states = measure.size(tree)
        if states > _QUICK_STATES or "re2" not in sys.modules:
            job.spend(costs.UNBOUNDED)
        self._job = job
        self._ascii_only = ascii_only
        self._by_line = by_line
        self._relaxes_classes = not ascii_only and measure.size(tree, _range_count) > _MAX_RANGES
        self._relaxed: list[Node] = []
        source = self._emit(tree)
        self.exact = not self._relaxed
        self.exact_inside = self.exact or {id(node) for node in self._relaxed} <= {
            id(look) for looks in outer_looks(tree) for look in looks
        }
        self.piece_size = max(_PIECE_WORK // states, 256)
        self._source = source
        self._match, self._unanchored, self._anchored = _compile(source)

    def search(self, text: bytes | memoryview, start: int, stop: int, job: Job) -> Span | None:
        """The first match between `start` and `stop`. Assertions see all of `text`."""
        if stop - start > self.piece_size:
            job.spend(costs.UNBOUNDED)
            # A match of bounded length can be sought in overlapping windows, with a check between them.
            reach = self._longest
            while start + self.piece_size + reach < stop:
                job.check()
                last_start = start + self.piece_size
                found: Span = self._match(self._unanchored, text, start, last_start + int(reach))[0]
                if 0 <= found[0] <= last_start:
                    return found
                start = last_start
            job.check()
        found = self._match(self._unanchored, text, start, stop)[0]
        return found if found[0] >= 0 else None

    def search_within(self, text: bytes, floor: int, start: int, end: int, job: Job) -> Span | None:
        """The first match from `start` on, in a text that runs from `floor` to `end`."""
        if not floor:
            return self.search(text if end == len(text) else memoryview(text)[:end], start, end, job)
        found = self.search(memoryview(text)[floor:end], start - floor, end - floor, job)
        return found and (floor + found[0], floor + found[1])

    def groups(self, text: bytes | memoryview, span: Span) -> dict[int, int] | None:
        """Where each group of a known match starts (slot 2n) and ends. None if it cannot tell."""
        found = self._match(self._anchored, text, *span)
        # A very large count is spelled out, which repeats the groups inside it.
        if found[0] != span or len(found) != len(self._captures or ()):
            return None
        pairs = zip(self._captures or (), found, strict=True)
        return {2 * index + side: ends[side] for index, ends in pairs if ends[0] >= 0 for side in (0, 1)}

    def end_of_matching_lines(self, text: bytes | memoryview, start: int, stop: int) -> int:
        """Where the run of whole lines from `start` that each hold a match ends. One call serves them all."""
        end: int = self._match_lines(self._anchored, text, start, stop)[0][1]
        return end

    @cached_property
    def _match_lines(self) -> Any:
        return _compile(rf"(?:[^\n]*?(?:{self._source})[^\n]*\n)*")[0]

    @cached_property
    def _longest(self) -> float:
        return measure.longest(self._tree)

    def _emit(self, node: Node) -> str:
        if type(node) is Literal:
            return node.data.decode("latin-1").translate(_BYTES)
        if type(node) is Chars:
            return _byte_class(node.narrow) if self._ascii_only else self._unicode_class(node)
        if type(node) is Concat:
            nodes = node.nodes
            return "".join(
                [
                    self._look(part, nodes[max(at - 1, 0) : at], nodes[at + 1 : at + 2])
                    if type(part) is Look
                    else self._emit(part)
                    for at, part in enumerate(nodes)
                ]
            )
        if type(node) is Repeat:
            return self._repeat(node)
        if type(node) is Alternate:
            return f"(?:{'|'.join([self._emit(arm) for arm in node.nodes])})" if node.nodes else _NEVER
        if type(node) is Look:
            return self._look(node, (), ())
        if type(node) is Capture:
            if self._captures is None:
                return self._emit(node.node)
            self._captures.append(node.index)
            return f"({self._emit(node.node)})"
        self._relaxed.append(node)
        if isinstance(node, Backreference):
            return _byte_class(ANY_BYTE & ~NEWLINE if self._by_line else ANY_BYTE) + "*"
        return self._emit(node.node) if isinstance(node, Atomic) else ""

    def _unicode_class(self, chars: Chars) -> str:
        is_large = _range_count(chars) > _SMALL_CLASS_RANGES
        if is_large:
            self._job.spend(costs.UNBOUNDED)
        if is_large and self._relaxes_classes:
            self._relaxed.append(chars)
            wide = ALL_WIDE
        else:
            wide = chars.wide
        return f"(?:{_byte_class(chars.narrow)}|{_utf8_choices(wide)})" if wide else _byte_class(chars.narrow)

    def _repeat(self, node: Repeat) -> str:
        body, lazy = f"(?:{self._emit(node.node)})", "" if node.greedy else "?"
        if type(node.node) is not Chars and measure.may_be_empty(node.node):
            # Engines differ over which empty round they prefer.
            self._relaxed.append(node)
        count = node.most or node.least
        step = 1 if count <= 1 else max(_MAX_COUNT // _nested_count(node.node), 1)
        if count <= step:
            return f"{body}{{{node.least},{node.most or ''}}}{lazy}"
        required = [f"{body}{{{part}}}" for part in _split(node.least, step)]
        if node.most is None:
            return f"{''.join(required)}{body}*{lazy}"
        return "".join(required + [f"{body}{{0,{part}}}{lazy}" for part in _split(count - node.least, step)])

    def _look(self, look: Look, before: Sequence[Node], after: Sequence[Node]) -> str:
        """RE2 has only an ASCII `\\b` and `\\B`, but the neighbouring nodes often make those enough."""
        edge = look.edge
        if edge in measure.LINE_EDGES or (edge in measure.TEXT_EDGES and not self._by_line):
            return _ANCHORS[edge]
        source, exact = "", False
        if edge not in measure.TEXT_EDGES and edge not in measure.CRLF_EDGES:
            by_bytes = self._ascii_only or not look.unicode
            word_before, word_after = self._is_word(before, -1), self._is_word(after, 0)
            if edge is Edge.WORD or edge is Edge.NOT_WORD:
                if by_bytes or (edge is Edge.WORD and (word_before or word_after)):
                    source, exact = r"\b" if edge is Edge.WORD else r"\B", by_bytes
            else:
                inside = word_after if edge in (Edge.WORD_START, Edge.WORD_START_HALF) else word_before
                if inside:
                    source, exact = r"\b", by_bytes
                elif by_bytes and edge in (Edge.WORD_START, Edge.WORD_END):
                    source = r"\b"
                elif by_bytes and inside is False:
                    source, exact = r"\B", True
        if not exact:
            self._relaxed.append(look)
        return source

    def _is_word(self, nodes: Sequence[Node], side: int) -> bool | None:
        """Whether the first (0) or last (-1) byte of every match is an ASCII word byte. None if it varies."""
        kinds: set[bool | None] = set()
        for node in nodes:
            if isinstance(node, Literal) and node.data:
                kinds.add(bool(WORD.narrow >> node.data[side] & 1))
            elif isinstance(node, Chars):
                members = node.narrow & ASCII if self._ascii_only else node.narrow
                if members & WORD.narrow:
                    kinds.add(True)
                if members & ~WORD.narrow or (not self._ascii_only and node.known_wide != ()):
                    kinds.add(False)
            elif isinstance(node, Concat):
                kinds.add(self._is_word([node.nodes[side]], side))
            elif isinstance(node, Alternate | Capture) or (isinstance(node, Repeat) and node.least):
                kinds.add(self._is_word(children(node), side))
            else:
                return None
        return kinds.pop() if len(kinds) == 1 else None


def outer_looks(tree: Node) -> tuple[list[Look], list[Look]]:
    """The assertions that every match makes at its start, and at its end."""
    nodes = tree.nodes if isinstance(tree, Concat) else [tree]
    ends: tuple[list[Look], list[Look]] = ([], [])
    for looks, order in zip(ends, (nodes, reversed(nodes)), strict=True):
        for node in order:
            if not isinstance(node, Look):
                break
            looks.append(node)
    return ends


def _compile(source: str) -> tuple[Any, Any, Any]:
    """A program's `Match`, and the values that ask it to search or to match at the start."""
    program_type, options = _engine(len(source) > _SHORT_SOURCE)
    program = program_type(source.encode(), options)
    if not program.ok():
        raise InvalidPattern(f"compiled regex exceeds size limit: {program.error()[:80].decode()}")
    return program.Match, program_type.Anchor.UNANCHORED, program_type.Anchor.ANCHOR_START


@cache
def _engine(is_long: bool) -> tuple[Any, Any]:
    """RE2's own class, since the Python wrapper costs more than a short match does."""
    import re2

    return re2._re2.RE2, byte_options(_LONG_MEMORY if is_long else _SHORT_MEMORY)


def _range_count(chars: Chars) -> int:
    return _TABLE_RANGES if chars.known_wide is None else 1 + len(chars.known_wide)


def _split(count: int, step: int) -> list[int]:
    return [min(step, count - done) for done in range(0, count, step)]


def _nested_count(node: Node) -> int:
    inner = max([_nested_count(child) for child in children(node)], default=1)
    return inner * (node.most or node.least or 1) if isinstance(node, Repeat) else inner


@lru_cache(maxsize=1024)
def _byte_class(members: int) -> str:
    runs = "".join(f"{_BYTES[low]}-{_BYTES[high]}" for low, high in bit_runs(members))
    return f"[{runs}]" if runs else _NEVER


@lru_cache(maxsize=256)
def _utf8_choices(ranges: Ranges) -> str:
    return _factored([sequence for low, high in ranges for sequence in _utf8_sequences(low, high)])


def _utf8_sequences(low: int, high: int) -> Iterator[tuple[Span, ...]]:
    """Cut a range until each part is a plain sequence of byte ranges."""
    cuts = [0x7FF, 0xFFFF]
    for tail in (0x3F, 0xFFF, 0x3FFFF):
        if low | tail != high | tail:
            cuts += [low | tail] if low & tail else []
            cuts += [(high & ~tail) - 1] if ~high & tail else []
    cut = next((cut for cut in cuts if low <= cut < high), None)
    if cut is None:
        yield tuple(zip(chr(low).encode(), chr(high).encode(), strict=True))
    else:
        yield from _utf8_sequences(low, cut)
        yield from _utf8_sequences(cut + 1, high)


def _factored(sequences: list[tuple[Span, ...]]) -> str:
    """A choice between sorted `sequences`, with common heads and tails said once."""
    heads_by_tail: dict[str, int] = {}
    for (low, high), group in groupby(sequences, key=lambda sequence: sequence[0]):
        rests = [sequence[1:] for sequence in group]
        tail = f"(?:{_factored(rests)})" if rests[0] else ""
        heads_by_tail[tail] = heads_by_tail.get(tail, 0) | (2 << high) - (1 << low)
    return "|".join(_byte_class(heads) + tail for tail, heads in heads_by_tail.items())
