"""`-P`: RE2 narrows the text as usual, and the `regex` module settles what needs backtracking."""

import time
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import regex

from tgrepd_engine.pattern.engines.re2_program import Re2Program
from tgrepd_engine.pattern.engines.regex_matcher import RegexMatcher
from tgrepd_engine.pattern.engines.template import Slots
from tgrepd_engine.pattern.syntax.charsets import NEWLINE
from tgrepd_engine.pattern.syntax.dialect import Parsed
from tgrepd_engine.pattern.syntax.measure import has_look
from tgrepd_engine.pattern.syntax.pcre2 import MAX_LOOK_BEHIND, WORD_EXPRESSION
from tgrepd_engine.pattern.syntax.ranges import bit_runs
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
    LookAround,
    Node,
    Repeat,
    descendants,
)
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.text.lines import Span, line_start
from tgrepd_protocol.errors import InvalidPattern, TimedOut
from tgrepd_protocol.search import SearchParams

# `regex` cannot be interrupted, only given a timeout. A search that overruns the first is begun again, a few
# starting places at a time, with a look at the job between. Those of one request may take so long in all.
FIRST_TIMEOUT_SECONDS, STRIDE_TIMEOUT_SECONDS = 0.25, 0.75
MAX_OVERRUN_SECONDS = 10.0
_STRIDE = 256

_LOOKS = {
    Edge.TEXT_START: "{start}",
    Edge.TEXT_END: r"\Z",
    Edge.LINE_START: r"(?:{start}|(?<=\n{wall})(?!\Z))",
    Edge.LINE_END: r"(?![^\n])",
    Edge.CRLF_START: r"(?:{start}|(?<=[\r\n]{wall})(?!\Z))",
    Edge.CRLF_END: r"(?![^\r\n])",
    Edge.WORD: r"(?:(?<!{word}{wall})(?={word})|(?<={word}{wall})(?!{word}))",
    Edge.NOT_WORD: r"(?:(?<={word}{wall})(?={word})|(?<!{word}{wall})(?!{word}))",
    Edge.WORD_START_HALF: r"(?<!{word}{wall})",
    Edge.WORD_END_HALF: r"(?!{word})",
}


class _Past(NamedTuple):
    """How a program sees what precedes its search. `wall` follows each character that is looked back at."""

    start: str
    wall: str


# A string cannot be cut without a copy, so `\G`, the place where the search began, stands for a floor.
_VISIBLE = _Past(r"\A", "")
_CUT_OFF = _Past(r"\G", r"(?!\G)")
_INVALID = _Past("(?!)", r"(?!\G)")
# Many lines at once, each as a text of its own: nothing takes a line feed, or sees past one.
_EACH_LINE = _Past(r"(?<![^\n])", "")


class _Decoded(NamedTuple):
    """A stretch of `text` as a string, and one place in both. Invalid bytes become lone surrogates."""

    text: bytes
    end: int
    string: str
    byte: int
    character: int

    def moved_to(self, byte: int) -> "_Decoded":
        passed = self.text[self.byte : byte].decode(errors="surrogateescape")
        return self._replace(byte=byte, character=self.character + len(passed))

    def offset(self, character: int) -> int:
        low, high = sorted((self.character, character))
        distance = len(self.string[low:high].encode(errors="surrogateescape"))
        return self.byte + (distance if character >= self.character else -distance)


class BacktrackingMatcher(RegexMatcher):
    isolates_lines = True

    def __init__(self, parsed: Parsed, params: SearchParams) -> None:
        super().__init__(parsed, params)
        self._checks_every_line = params.crlf
        self._is_unicode = not params.no_unicode
        self._programs: dict[tuple[bool, _Past, int], Any] = {}
        looks_behind = any(isinstance(node, LookAround) and node.behind for node in descendants(self.tree))
        self._reach = 4 + MAX_LOOK_BEHIND * looks_behind
        self._decoded = _Decoded(b"", 0, "", 0, 0)
        self._overrun = 0.0
        self._meets_last_line_end = (self.multiline or params.null_data) and has_look(
            self.tree, (Edge.LINE_START,)
        )

    def _re2(self, ascii_only: bool, length: int, job: Job, *, capturing: bool = False) -> Re2Program:
        re2 = super()._re2(ascii_only, length, job, capturing=capturing)
        # To RE2 a line starts after the last line end, and to PCRE2 none does.
        re2.exact &= not self._meets_last_line_end
        return re2

    def _settle(
        self, re2: Re2Program, text: bytes, floor: int, start: int, suspect: Span, end: int, job: Job
    ) -> Span | None:
        if floor and suspect[0] < floor + self._reach:
            slots = self._backtrack(text, floor, end, job, _CUT_OFF)
        else:
            slots = self._backtrack(text, max(start, suspect[0]), end, job)
        return (slots[0], slots[1]) if slots else None

    def _skip_false_leads(self, text: bytes, start: int, end: int, job: Job) -> int:
        if self._crlf or self.multiline or self._overrun:
            return start
        job.spend(costs.UNBOUNDED)
        try:
            search = self._program(False, _EACH_LINE, 0).search
            found = search(text, start, end, concurrent=True, timeout=_within(FIRST_TIMEOUT_SECONDS, job))
        except (TimeoutError, MemoryError):
            self._overrun += FIRST_TIMEOUT_SECONDS
            return start
        return line_start(text, start, found.start()) if found else end

    def _groups(self, text: bytes, start: int, span: Span, end: int, job: Job) -> Slots:
        slots = self._backtrack(text, start, end, job)
        if slots and (slots[0], slots[1]) != span:
            # That was an empty match which touches the one before, and is not reported.
            slots = self._backtrack(text, start + 1, end, job)
        return slots

    def _backtrack(self, text: bytes, start: int, end: int, job: Job, past: _Past = _VISIBLE) -> Slots:
        job.spend(costs.UNBOUNDED)
        context = max(start - self._reach, 0)
        if not self._is_unicode or self._is_ascii(text, context, end):
            found = self._search(past, text, start, end, job)
            return _slots(found)
        while start < end and text[start] & 0xC0 == 0x80:
            # PCRE2 sees invalid bytes on both sides of a place inside a character.
            inside = self._search(past, "\udc80\udc80", 1, None, job)
            if inside and inside.end() == 1:
                return dict.fromkeys(_slots(inside), start)
            start += 1
            past = _INVALID if past is _CUT_OFF else past
        decoded = self._decoded
        if decoded.text is not text or decoded.end != end or decoded.byte > start:
            decoded = _Decoded(text, end, text[context:end].decode(errors="surrogateescape"), context, 0)
        decoded = self._decoded = decoded.moved_to(start)
        found = self._search(past, decoded.string, decoded.character, None, job)
        return {slot: decoded.offset(character) for slot, character in _slots(found).items()}

    def _search(self, past: _Past, subject: bytes | str, start: int, end: int | None, job: Job) -> Any:
        decoded = isinstance(subject, str)
        job.check()
        with suppress(TimeoutError, MemoryError):
            search = self._program(decoded, past, 0).search
            return search(subject, start, end, concurrent=True, timeout=_within(FIRST_TIMEOUT_SECONDS, job))
        self._overrun += FIRST_TIMEOUT_SECONDS
        with suppress(TimeoutError, MemoryError):
            while self._overrun < MAX_OVERRUN_SECONDS:
                job.check()
                # Once past its reach, nothing can see where the search began.
                stride = _STRIDE + (0 if past is _VISIBLE else self._reach)
                match, began = self._program(decoded, past, stride).match, time.thread_time()
                found = match(
                    subject, start, end, concurrent=True, timeout=_within(STRIDE_TIMEOUT_SECONDS, job)
                )
                self._overrun += time.thread_time() - began
                start, past = start + stride, _VISIBLE
                if found or start > (len(subject) if end is None else end):
                    return found
        job.check()
        raise TimedOut("the -P pattern backtracks too much, so the search is incomplete")

    def _program(self, decoded: bool, past: _Past, stride: int) -> Any:
        """With a `stride`, matching it tries so many starting places."""
        if (decoded, past, stride) not in self._programs:
            source = _emit(self.tree, decoded, past)
            if stride:
                source = rf"(?s:.){{0,{stride - 1}}}?\K{source}"
            try:
                self._programs[decoded, past, stride] = regex.compile(
                    source if decoded else source.encode(), regex.VERSION0, cache_pattern=False
                )
            except (regex.error, RecursionError) as error:
                raise InvalidPattern(f"the -P pattern cannot be compiled: {error}") from None
        return self._programs[decoded, past, stride]


def _within(seconds: float, job: Job) -> float:
    return seconds if job.deadline is None else max(min(seconds, job.deadline - time.monotonic()), 0)


def _slots(found: Any) -> Slots:
    if found is None:
        return {}
    spans = {0: found.span()} | {int(name[1:]): found.span(name) for name in found.re.groupindex}
    return {2 * index + side: span[side] for index, span in spans.items() if span[0] >= 0 for side in (0, 1)}


def _emit(node: Node, decoded: bool, past: _Past, wall: str = "") -> str:
    """`node` in the syntax of `regex`, for a string or else for bytes. `wall` follows each character."""
    emit = partial(_emit, decoded=decoded, past=past, wall=wall)
    match node:
        case Literal(data) if past is _EACH_LINE and b"\n" in data:
            return "(?!)"
        case Literal(data):
            return "".join(
                [_escaped(point) + wall for point in (map(ord, data.decode()) if decoded else data)]
            )
        case Chars():
            narrow = node.narrow & ~NEWLINE if past is _EACH_LINE else node.narrow
            ranges = [*bit_runs(narrow), *(node.wide if decoded else ())]
            members = "".join(f"{_escaped(low)}-{_escaped(high)}" for low, high in ranges)
            return f"[{members}]{wall}" if members else "(?!)"
        case Look(Edge.WORD) if not (decoded or past.wall):
            return r"\b"  # The same as below, and three times as fast.
        case Look(edge):
            edge = Edge.LINE_END if past is _EACH_LINE and edge is Edge.TEXT_END else edge
            return _LOOKS[edge].format(word=WORD_EXPRESSION if decoded else "[0-9A-Za-z_]", **past._asdict())
        case Concat(nodes):
            return "".join([emit(part) for part in nodes])
        case Alternate(nodes):
            return f"(?:{'|'.join([emit(arm) for arm in nodes])})" if nodes else "(?!)"
        case Repeat(body, least, most, greedy):
            return f"(?:{emit(body)}){{{least},{most or ''}}}{'' if greedy else '?'}"
        case Capture(body, index):
            return f"(?P<g{index}>{emit(body)})"
        case LookAround(body, behind, negated):
            inner = emit(body, wall=past.wall if behind else wall)
            return f"(?{'<' * behind}{'!' if negated else '='}{inner})"
        case Atomic(body):
            return f"(?>{emit(body)})"
        case Backreference(index, ignore_case):
            return f"(?{'i' * ignore_case}:(?P=g{index}))"
    return r"\K"


def _escaped(point: int) -> str:
    return rf"\x{point:02x}" if point < 0x100 else chr(point)
