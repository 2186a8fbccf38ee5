"""Packs a pattern's automaton for the DFA kernels, when a kernel first meets a line that needs it."""

import struct
from array import array
from functools import lru_cache
from itertools import chain, count

from tgrepd_engine.kernels.boundary import address_of
from tgrepd_engine.kernels.pattern import layout
from tgrepd_engine.pattern.engines.matcher import Matcher
from tgrepd_engine.pattern.engines.states import LookAhead, State, compile_states
from tgrepd_engine.pattern.engines.template import parse_template
from tgrepd_engine.pattern.syntax import measure
from tgrepd_engine.pattern.syntax.charsets import WORD
from tgrepd_engine.pattern.syntax.tree import (
    Atomic,
    Backreference,
    Capture,
    Chars,
    Concat,
    Edge,
    Keep,
    Literal,
    Look,
    LookAround,
    Node,
    Ranges,
    Repeat,
    descendants,
)
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job

CHAR_CLASS, BEHIND, PART = struct.Struct("<32s3q"), struct.Struct("<3q"), struct.Struct("<3q")
LOOK_BITS = {edge: getattr(layout, edge.name) for edge in Edge}
_serials = count(1)


class _Owner:
    """Keeps alive the bytes that a record points at."""

    def __init__(self) -> None:
        self._kept: list[bytes] = []

    def keep(self, data: bytes) -> int:
        self._kept.append(data)
        return address_of(data)


class Pattern(_Owner):
    """One request's pattern, as all of its threads share it."""

    def __init__(self, matcher: Matcher, job: Job) -> None:
        super().__init__()
        self.matcher, self.job, self.serial = matcher, job, next(_serials)
        self.template = b""
        self.last_group = 0
        self._nfas: dict[int, Nfa | None] = {}

    def lend_template(self, query: layout.Query, template: bytes) -> None:
        parts = parse_template(template, self.matcher.group_names)
        captures = {node.index for node in descendants(self.matcher.tree) if isinstance(node, Capture)}
        groups = [part for part in parts if isinstance(part, int) and part in captures]
        self.template, self.last_group = template, max(groups, default=0)
        packed = (
            PART.pack(0, 0, part) if isinstance(part, int) else PART.pack(self.keep(part), len(part), -1)
            for part in parts
        )
        query.parts, query.part_count = self.keep(b"".join(packed)), len(parts)
        query.needs_groups = self.last_group > 0

    def nfa(self, lines: int) -> "Nfa | None":
        """For ASCII_LINES, which need no Unicode table, or for ALL_LINES. None if only Python will do."""
        if lines not in self._nfas:
            # Threads that race here all get the first one, so that its addresses stay valid.
            self._nfas.setdefault(lines, self._make_nfa(lines == layout.ALL_LINES))
        return self._nfas[lines]

    def _make_nfa(self, all_lines: bool) -> "Nfa | None":
        tree = self.matcher.tree
        if measure.size(tree) > layout.MOST_STATES:
            return None
        if self.matcher.is_pcre2 and (all_lines or not _needs_no_backtracking(tree, self.matcher.multiline)):
            return None
        automaton = compile_states(tree, self.job)
        return Nfa(self, automaton, all_lines) if len(automaton) <= layout.MOST_STATES else None


class Nfa(_Owner):
    """Owns the memory behind a `layout.Nfa`."""

    def __init__(self, pattern: Pattern, automaton: list[State], all_lines: bool) -> None:
        super().__init__()
        self._job = pattern.job
        record = self.record = layout.Nfa(
            serial=pattern.serial,
            state_count=len(automaton),
            words=(len(automaton) + 63) // 64,
            slot_count=min(2 * pattern.last_group + 2, layout.MOST_STATES),
            isolates_lines=pattern.matcher.isolates_lines,
            gives_groups=_groups_follow_from_span(pattern.matcher.tree),
        )
        states: list[int] = []
        links: list[int] = []
        takers: dict[tuple[int, int | Ranges], tuple[int, Chars, list[int]]] = {}
        self._behinds: list[LookAround] = []
        for index, (action, targets) in enumerate(automaton):
            if isinstance(action, Chars):
                members = action.narrow, id(action) if action.known_wide is None else action.known_wide
                number, _, indexes = takers.setdefault(members, (len(takers), action, []))
                indexes.append(index)
                states += 0, 0, -1, number
                continue
            looks = self._look_bit(action) if isinstance(action, Look | LookAround) else 0
            ahead = (
                (~action.entry if action.negated else action.entry) if isinstance(action, LookAhead) else 0
            )
            slot = action if isinstance(action, int) and action < record.slot_count else -1
            record.looks |= looks
            first_link = len(links) // 4
            for target in targets:
                links += index, target, looks, ahead
            states += first_link, len(links) // 4 if targets else 0, slot, 0
        record.states = self.keep(array("i", states).tobytes())
        record.links, record.link_count = self.keep(array("i", links).tobytes()), len(links) // 4
        classes = [self._char_class(chars, indexes, all_lines) for _, chars, indexes in takers.values()]
        record.classes, record.class_count = self.keep(b"".join(classes)), len(classes)
        record.behinds = self.keep(b"".join(map(self._behind, self._behinds)))
        record.behind_count = len(self._behinds)
        if all_lines and record.looks & layout.UNICODE_LOOKS:
            record.word_ranges, record.word_range_count = self._ranges(WORD)

    def _look_bit(self, look: Look | LookAround) -> int:
        if isinstance(look, Look):
            bit: int = LOOK_BITS[look.edge]
            return bit << layout.UNICODE_SHIFT if look.unicode and bit >= layout.WORD else bit
        # A counted repeat gives one look-behind several states.
        if not any(known is look for known in self._behinds):
            self._behinds.append(look)
        return 1 << layout.FIRST_BEHIND + [id(known) for known in self._behinds].index(id(look))

    def _char_class(self, chars: Chars, indexes: list[int], all_lines: bool) -> bytes:
        takers = sum(1 << index for index in indexes).to_bytes(8 * self.record.words, "little")
        ranges = self._ranges(chars) if all_lines else (0, 0)
        return CHAR_CLASS.pack(chars.narrow.to_bytes(32, "little"), *ranges, self.keep(takers))

    def _ranges(self, chars: Chars) -> tuple[int, int]:
        self._job.spend(costs.UNBOUNDED if chars.needs_lookup else costs.PATTERN_STATE)
        self._job.check()
        return self.keep(_packed_ranges(chars.wide)), len(chars.wide)

    def _behind(self, look: LookAround) -> bytes:
        sets = _byte_sets(look.node) or []
        packed = b"".join(members.to_bytes(32, "little") for members in reversed(sets))
        return BEHIND.pack(self.keep(packed), len(sets), look.negated)


@lru_cache(maxsize=128)
def _packed_ranges(ranges: Ranges) -> bytes:
    return array("i", chain.from_iterable(ranges)).tobytes()


def _needs_no_backtracking(tree: Node, multiline: bool) -> bool:
    """Whether the DFA agrees with `-P` on ASCII lines."""
    behinds = 0
    for node in descendants(tree):
        if isinstance(node, LookAround):
            behinds += node.behind
            if (node.behind and not _byte_sets(node.node)) or Keep in map(type, descendants(node)):
                return False
            # Under `-P`, no line starts after the last line end.
            if multiline and measure.has_look(node, (Edge.LINE_START,)):
                return False
        elif (
            isinstance(node, Atomic | Backreference)
            or (isinstance(node, Look) and node.edge is Edge.CRLF_START)
            # Engines differ over which empty round they prefer.
            or (isinstance(node, Repeat) and measure.may_be_empty(node.node))
        ):
            return False
    return behinds <= layout.MOST_BEHINDS


def _groups_follow_from_span(tree: Node) -> bool:
    """Whether a match's groups can be found by walking from its start, with no look past its end."""
    return not any(
        isinstance(node, LookAround | Keep)
        or (isinstance(node, Capture) and 2 * node.index >= layout.MOST_STATES)
        for node in descendants(tree)
    )


def _byte_sets(node: Node) -> list[int] | None:
    """What each byte of a match in ASCII text may be, if that is all there is to say."""
    if isinstance(node, Literal):
        return [1 << byte for byte in node.data]
    if isinstance(node, Chars):
        return [node.narrow]
    if isinstance(node, Capture):
        return _byte_sets(node.node)
    if isinstance(node, Repeat) and node.least == node.most:
        return (sets := _byte_sets(node.node)) and sets * node.least
    if isinstance(node, Concat) and all(parts := [_byte_sets(part) for part in node.nodes]):
        return [members for part in parts for members in part or ()]
    return None
