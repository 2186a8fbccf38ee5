"""Any pattern of the default dialect: RE2 finds each match, and the tracer settles what RE2 cannot say."""

from collections.abc import Iterator
from functools import cached_property
from math import inf

from tgrepd_engine.pattern.engines.base import Matcher
from tgrepd_engine.pattern.engines.looks import holds
from tgrepd_engine.pattern.engines.re2_program import Re2Program, outer_looks
from tgrepd_engine.pattern.engines.template import Slots
from tgrepd_engine.pattern.engines.tracer import Tracer
from tgrepd_engine.pattern.syntax import dialect, measure
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.text.lines import Span, line_around, line_stop
from tgrepd_protocol.search import SearchParams

# Up to this size, testing a slice for ASCII again is cheaper than remembering the answer.
_SHORT_TEXT = 4096
_LONG_PIECE = 1 << 20
# After so many matching lines in a row, RE2 is asked where the run ends instead of for each line.
_STREAK = 4
# A false lead this soon after the last suggests that RE2 rules little out.
_NEARBY = 256
# RE2 cannot be interrupted. With this few classes its DFA fits its cache, and any text passes quickly.
_FEW_CLASSES = 12
# Bytes times states: a fraction of a second without a DFA.
_MOST_UNINTERRUPTED_WORK = 50_000_000


class RegexMatcher(Matcher):
    """RE2 finds each match. Where its program is not exact, `_settle` has the last word."""

    # Class-level defaults keep construction cheap; each is replaced whole, so threads may race.
    _long_text: tuple[bytes, bool] = (b"", True)
    _checks_every_line = False

    def __init__(self, parsed: dialect.Parsed, params: SearchParams) -> None:
        super().__init__(parsed, params)
        self._re2_programs: dict[tuple[bool, bool, bool], Re2Program] = {}
        self._tracer: Tracer | None = None

    @cached_property
    def _longest_safe_text(self) -> float:
        """In a longer one, RE2 seeks only how a match opens, which it can do a piece at a time."""
        if measure.class_places(self.tree) <= _FEW_CLASSES or measure.bounded_opening(self.tree) is self.tree:
            return inf
        return _MOST_UNINTERRUPTED_WORK // measure.size(self.tree)

    def byte_cost(self) -> int:
        """Without a DFA, RE2 may visit every state for each byte."""
        has_dfa = measure.class_places(self.tree) <= _FEW_CLASSES
        return costs.PYTHON_BYTE + (0 if has_dfa else costs.STATE_VISIT * measure.size(self.tree))

    def find(self, text: bytes, start: int, end: int, job: Job, floor: int = 0) -> Span | None:
        if self._tracer:
            # What it has worked out spares RE2 from following a hopeless `.*` again for each match.
            outcome = self._tracer.search(text, floor, start, start - 1, end, job)
            if not isinstance(outcome, int):
                return outcome[0], outcome[1]
            if outcome > end:
                return None
            start = outcome
        re2 = self._re2(self._is_ascii(text, start, end), end - start, job)
        found = re2.search_within(text, floor, start, end, job)
        if found is None or re2.exact:
            return found
        return self._settle(re2, text, floor, start, found, end, job)

    def matching_runs(self, text: bytes, start: int, end: int, job: Job) -> Iterator[Span]:
        piece_size = _SHORT_TEXT
        streak = 0
        # ripgrep resumes as if the text began here. That shows only if a line starts inside a character.
        floor = start
        while start < end:
            job.check()
            stop = line_stop(text, min(start + piece_size, end - 1), end)
            is_ascii = (
                self._is_ascii(text, start, stop)
                if stop - start > _LONG_PIECE
                else text[start:stop].isascii()
            )
            re2 = self._re2(is_ascii, stop - start, job)
            piece_size = re2.piece_size
            # Without its last line end, so that no match is found at the start of the next piece.
            last = stop - (text[stop - 1] == 0x0A)
            view = text if end == len(text) else memoryview(text)[:end]
            while start <= last and (found := re2.search(view, start, last, job)):
                line = line_around(text, found[0], start, stop)
                is_sure = re2.exact and not self._checks_every_line
                if is_sure or self._line_matches(text, *line, job, floor):
                    yield line
                    floor = line[1]
                elif is_ascii and line[0] - start < _NEARBY and stop - start <= _LONG_PIECE:
                    line = line[0], self._skip_false_leads(text, line[1], stop, job)
                streak = streak + 1 if is_sure and line[0] == start else 0
                start = line[1]
                if streak > _STREAK and stop - start <= piece_size and not self.multiline:
                    run_end = re2.end_of_matching_lines(view, start, stop)
                    if start < run_end:
                        yield start, (start := run_end)
                start += start == stop
            start = stop

    def _skip_false_leads(self, text: bytes, start: int, end: int, job: Job) -> int:
        """The start of a line up to which, of these lines of ASCII, none matches."""
        return start

    def _line_matches(self, text: bytes, start: int, end: int, job: Job, floor: int) -> bool:
        job.check()
        if self.isolates_lines:
            end -= (
                2 if self._crlf and text.endswith(b"\r\n", start, end) else text.endswith(b"\n", start, end)
            )
            if end - start > _LONG_PIECE:
                return self.find(text, start, end, job, floor=start) is not None
            return self.find(text[start:end], 0, end - start, job) is not None
        found = self.find(text, start, end, job, floor if floor == start else 0)
        return found is not None and (found[0] < end or text[end - 1] != 0x0A)

    def _settle(
        self, re2: Re2Program, text: bytes, floor: int, start: int, suspect: Span, end: int, job: Job
    ) -> Span | None:
        """The first true match. None starts before `suspect`, which a search from `start` found."""
        opening, closing = outer_looks(self.tree)
        found: Span | None = suspect
        while found:
            first, last = found
            if (
                re2.exact_inside
                and all(holds(look, text, first, end, job, floor) for look in opening)
                and all(holds(look, text, last, end, job, floor) for look in closing)
            ):
                return found
            outcome = self._trace(text, floor, first, last, end, job)
            if not isinstance(outcome, int):
                return outcome[0], outcome[1]
            job.check()
            found = re2.search_within(text, floor, outcome, end, job) if outcome <= end else None
        return None

    def _groups(self, text: bytes, start: int, span: Span, end: int, job: Job) -> Slots:
        re2 = self._re2(self._is_ascii(text, start, end), 0, job, capturing=True)
        is_short = span[1] - span[0] <= re2.piece_size
        slots = re2.groups(memoryview(text)[:end], span) if is_short and re2.exact else None
        traced = slots or self._trace(text, 0, span[0], span[0], end, job)
        assert not isinstance(traced, int), "the engines disagree"
        return traced

    def _trace(self, text: bytes, floor: int, first: int, last: int, end: int, job: Job) -> Slots | int:
        if self._tracer is None:
            self._tracer = Tracer(self.tree, job)
        return self._tracer.search(text, floor, first, last, end, job)

    def _re2(self, ascii_only: bool, length: int, job: Job, *, capturing: bool = False) -> Re2Program:
        """For a text of that length."""
        only_opening = length > _SHORT_TEXT and length > self._longest_safe_text
        re2 = self._re2_programs.get((ascii_only, capturing, only_opening))
        if re2 is None:
            tree = measure.bounded_opening(self.tree) if only_opening else self.tree
            by_line = not (self.multiline or self._null_data)
            re2 = Re2Program(tree, job, ascii_only=ascii_only, by_line=by_line, capturing=capturing)
            if only_opening:
                re2.exact = re2.exact_inside = False
            self._re2_programs[ascii_only, capturing, only_opening] = re2
        return re2

    def _is_ascii(self, text: bytes, start: int, end: int) -> bool:
        """Whether the range and the byte before it are ASCII. May say no for a part of a long text."""
        if end - start <= _SHORT_TEXT:
            return text[start and start - 1 : end].isascii()
        known = self._long_text
        if known[0] is not text:
            known = self._long_text = (text, text.isascii())
        return known[1]
