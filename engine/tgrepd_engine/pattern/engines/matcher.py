"""Finds a pattern in bytes, by the cheapest engine that is exact for it. Engines are built on first use."""

from collections.abc import Iterator
from functools import cached_property

from tgrepd_engine.pattern.engines.looks import holds
from tgrepd_engine.pattern.engines.re2_program import Re2Program, outer_looks
from tgrepd_engine.pattern.engines.template import expand, parse_template
from tgrepd_engine.pattern.engines.tracer import Slots, Tracer
from tgrepd_engine.pattern.engines.word_set import WordSet, as_word_set
from tgrepd_engine.pattern.syntax import dialect, measure
from tgrepd_engine.pattern.syntax.tree import Alternate, Edge, Literal, Node
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.text.lines import Span, each_line
from tgrepd_protocol.search import SearchParams

# `bytes.find` covers this much in under a millisecond.
_LITERAL_PIECE = 1 << 19
# Up to this size, testing a slice for ASCII again is cheaper than remembering the answer.
_SHORT_TEXT = 4096
_MATCHES_BETWEEN_CHECKS = 256
# After so many matching lines in a row, RE2 is asked where the run ends instead of for each line.
_STREAK = 4
_FEW_WORDS = 16
_SHORT_LINE = 512


def compile_pattern(params: SearchParams, job: Job | None = None) -> "Matcher":
    """Raises `InvalidPattern`. With a `job`, reading a slow pattern can be deferred or cancelled."""
    parsed = dialect.parse(params, job or Job())
    if parsed.is_pcre2:
        from tgrepd_engine.pattern.engines.backtracking import BacktrackingMatcher

        return BacktrackingMatcher(parsed, params)
    if type(parsed.tree) is Literal:
        return _LiteralMatcher(parsed, params)
    if words := as_word_set(parsed.tree):
        return _WordSetMatcher(parsed, params, words)
    if type(parsed.tree) is Alternate and len(parsed.tree.nodes) <= _FEW_WORDS:
        few = [node.data for node in parsed.tree.nodes if type(node) is Literal and node.data]
        if len(few) == len(parsed.tree.nodes):
            return _FewWordsMatcher(parsed, params, few)
    return RegexMatcher(parsed, params)


class Matcher:
    """Thread-safe. Offsets index `text`; what lies before `start` is context, and `end` ends the text.

    `multiline`: ripgrep would search whole files, because of `-U` and a pattern that can touch a line end.
    """

    def __init__(self, parsed: dialect.Parsed, params: SearchParams) -> None:
        self.tree: Node = parsed.tree
        self.is_pcre2 = parsed.is_pcre2
        self.multiline = params.multiline and (
            parsed.is_pcre2 or measure.touches_line_end(parsed.tree, params.null_data)
        )
        self._null_data = params.null_data
        self.group_names = parsed.names
        self._crlf = params.crlf
        self._tracer: Tracer | None = None

    @cached_property
    def isolates_lines(self) -> bool:
        """Whether ripgrep tries each line as a text of its own, rather than search a whole buffer."""
        return self._null_data or measure.has_look(self.tree, measure.TEXT_EDGES)

    def find(self, text: bytes, start: int, end: int, job: Job, floor: int = 0) -> Span | None:
        """The leftmost match, and of those the one that the pattern prefers.

        A `floor` of `start` leaves out the context, as if the text began there.
        """
        raise NotImplementedError

    def matching_lines(self, text: bytes, start: int, end: int, job: Job) -> Iterator[Span]:
        """Each matching line, with its line end. `start` and `end` lie on line boundaries."""
        if self._null_data:
            yield from self._matching_records(text, start, end, job)
            return
        for first, last in self.matching_runs(text, start, end, job):
            yield from each_line(text, first, last)

    def _matching_records(self, text: bytes, start: int, end: int, job: Job) -> Iterator[Span]:
        """Lines that end in NUL. Each is a text of its own, in which `^` and `$` still see line feeds."""
        may_skip = not (self.is_pcre2 or measure.has_look(self.tree, tuple(Edge)))
        while start < end:
            job.check()
            if may_skip:
                found = self.find(text, start, end, job)
                if not found or (start := text.rfind(0, start, found[0]) + 1 or start) == end:
                    return
            stop = text.find(0, start, end) + 1 or end
            if may_skip or self.find(text, start, stop - (text[stop - 1] == 0), job, floor=start):
                yield start, stop
            start = stop

    def matching_runs(self, text: bytes, start: int, end: int, job: Job) -> Iterator[Span]:
        """The same for lines that end in line feeds, but those in a row may come as one span."""
        while start < end and (found := self.find(text, start, end, job)):
            line = _line_around(text, found[0], start, end)
            yield line
            start = line[1]

    def spans(self, text: bytes, start: int, end: int, job: Job) -> list[Span]:
        """All matches, except empty ones that touch the match before."""
        spans: list[Span] = []
        previous_end = -1
        while start <= end and (found := self.find(text, start, end, job)):
            is_empty = found[0] == found[1]
            start = found[1] + is_empty
            if not (is_empty and found[1] == previous_end):
                spans.append(found)
                previous_end = found[1]
                if len(spans) % _MATCHES_BETWEEN_CHECKS == 0:
                    job.spend(costs.UNBOUNDED)
                    job.check()
        return spans

    def spans_of_lines(self, lines: list[bytes], job: Job) -> list[list[Span]]:
        return [self.spans(line, 0, len(line), job) for line in lines]

    def replacements(
        self, text: bytes, start: int, end: int, template: bytes, job: Job
    ) -> list[tuple[int, int, bytes]]:
        """The spans, each with `template` after `$1` and `${name}` are filled in."""
        parts = parse_template(template, self.group_names)
        needs_groups = any(isinstance(part, int) and part > 0 for part in parts)
        replaced = []
        for span in self.spans(text, start, end, job):
            job.check()
            slots = self._groups(text, start, span, end, job) if needs_groups else dict(enumerate(span))
            replaced.append((*span, expand(parts, text, slots)))
            start = span[1] + (span[0] == span[1])
        return replaced

    def _groups(self, text: bytes, start: int, span: Span, end: int, job: Job) -> Slots:
        """The groups of `span`, which a search from `start` found."""
        slots = self._trace(text, 0, span[0], span[0], end, job)
        assert not isinstance(slots, int), "the engines disagree"
        return slots

    def _trace(self, text: bytes, floor: int, first: int, last: int, end: int, job: Job) -> Slots | int:
        if self._tracer is None:
            self._tracer = Tracer(self.tree, job)
        return self._tracer.search(text, floor, first, last, end, job)


class _LiteralMatcher(Matcher):
    def find(self, text: bytes, start: int, end: int, job: Job, floor: int = 0) -> Span | None:
        assert isinstance(self.tree, Literal)
        needle = self.tree.data
        while (at := text.find(needle, start, min(start + _LITERAL_PIECE + len(needle), end))) < 0:
            start += _LITERAL_PIECE
            if start >= end:
                return None
            job.spend(costs.UNBOUNDED)
            job.check()
        return at, at + len(needle)


class _WordSetMatcher(Matcher):
    def __init__(self, parsed: dialect.Parsed, params: SearchParams, words: WordSet) -> None:
        super().__init__(parsed, params)
        self._words = words

    def find(self, text: bytes, start: int, end: int, job: Job, floor: int = 0) -> Span | None:
        return self._words.find(text, start, end, job, floor)

    def _groups(self, text: bytes, start: int, span: Span, end: int, job: Job) -> Slots:
        return dict(enumerate(span))


class RegexMatcher(Matcher):
    """RE2 finds each match. Where its program is not exact, `_settle` has the last word."""

    # Class-level defaults keep construction cheap; each is replaced whole, so threads may race.
    _long_text: tuple[bytes, bool] = (b"", True)
    _checks_every_line = False

    def __init__(self, parsed: dialect.Parsed, params: SearchParams) -> None:
        super().__init__(parsed, params)
        self._re2_programs: dict[tuple[bool, bool], Re2Program] = {}

    def find(self, text: bytes, start: int, end: int, job: Job, floor: int = 0) -> Span | None:
        if self._tracer:
            # What it has worked out spares RE2 from following a hopeless `.*` again for each match.
            outcome = self._tracer.search(text, floor, start, start - 1, end, job)
            if not isinstance(outcome, int):
                return outcome[0], outcome[1]
            if outcome > end:
                return None
            start = outcome
        re2 = self._re2(self._is_ascii(text, start, end), job)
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
            stop = text.find(b"\n", min(start + piece_size, end - 1), end) + 1 or end
            re2 = self._re2(text[start:stop].isascii(), job)
            piece_size = re2.piece_size
            # Without its last line end, so that no match is found at the start of the next piece.
            last = stop - (text[stop - 1] == 0x0A)
            view = text if end == len(text) else memoryview(text)[:end]
            while start <= last and (found := re2.search(view, start, last, job)):
                line = _line_around(text, found[0], start, stop)
                is_sure = re2.exact and not self._checks_every_line
                if is_sure or self._line_matches(text, *line, job, floor):
                    yield line
                    floor = line[1]
                streak = streak + 1 if is_sure and line[0] == start else 0
                start = line[1]
                if streak > _STREAK and stop - start <= piece_size and not self.multiline:
                    run_end = re2.end_of_matching_lines(view, start, stop)
                    if start < run_end:
                        yield start, (start := run_end)
                start += start == stop
            start = stop

    def _line_matches(self, text: bytes, start: int, end: int, job: Job, floor: int) -> bool:
        job.check()
        if self.isolates_lines:
            line = text[start:end]
            if line.endswith(b"\n"):
                line = line[:-1].removesuffix(b"\r") if self._crlf else line[:-1]
            return self.find(line, 0, len(line), job) is not None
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
        re2 = self._re2(self._is_ascii(text, start, end), job, capturing=True)
        is_short = span[1] - span[0] <= re2.piece_size
        slots = re2.groups(memoryview(text)[:end], span) if is_short and re2.exact else None
        return slots or super()._groups(text, start, span, end, job)

    def _re2(self, ascii_only: bool, job: Job, *, capturing: bool = False) -> Re2Program:
        re2 = self._re2_programs.get((ascii_only, capturing))
        if re2 is None:
            by_line = not (self.multiline or self._null_data)
            re2 = Re2Program(self.tree, job, ascii_only=ascii_only, by_line=by_line, capturing=capturing)
            self._re2_programs[ascii_only, capturing] = re2
        return re2

    def _is_ascii(self, text: bytes, start: int, end: int) -> bool:
        """Whether the range and the byte before it are ASCII. May say no for a part of a long text."""
        if end - start <= _SHORT_TEXT:
            return text[start and start - 1 : end].isascii()
        known = self._long_text
        if known[0] is not text:
            known = self._long_text = (text, text.isascii())
        return known[1]


class _FewWordsMatcher(RegexMatcher):
    """`foo|bar`. Finding the spans in a few hundred lines takes less time than RE2 needs to compile."""

    def __init__(self, parsed: dialect.Parsed, params: SearchParams, words: list[bytes]) -> None:
        super().__init__(parsed, params)
        self._words = words

    def spans(self, text: bytes, start: int, end: int, job: Job) -> list[Span]:
        if end - start > _SHORT_LINE:
            return super().spans(text, start, end, job)
        spans: list[Span] = []
        while True:
            first = last = end
            for word in self._words:
                if 0 <= (at := text.find(word, start, end)) < first:
                    first, last = at, at + len(word)
            if first == end:
                return spans
            spans.append((first, last))
            start = last


def _line_around(text: bytes, at: int, start: int, end: int) -> Span:
    return text.rfind(b"\n", start, at) + 1 or start, text.find(b"\n", at, end) + 1 or end
