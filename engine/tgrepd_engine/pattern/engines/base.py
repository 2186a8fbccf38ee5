"""What every engine offers, given that it can find one match."""

from collections.abc import Iterator
from functools import cached_property

from tgrepd_engine.pattern.engines.template import Slots, expand, parse_template
from tgrepd_engine.pattern.syntax import dialect, measure
from tgrepd_engine.pattern.syntax.tree import Edge, Node
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.text.lines import Span, each_line, line_around
from tgrepd_protocol.search import SearchParams

_MATCHES_BETWEEN_CHECKS = 256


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

    @cached_property
    def isolates_lines(self) -> bool:
        """Whether ripgrep tries each line as a text of its own, rather than search a whole buffer."""
        return self._null_data or measure.has_look(self.tree, measure.TEXT_EDGES)

    def byte_cost(self) -> int:
        """What searching a byte in Python may cost."""
        return costs.PYTHON_BYTE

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
            line = line_around(text, found[0], start, end)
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
                    job.spend(costs.PYTHON_MATCH * _MATCHES_BETWEEN_CHECKS)
                    job.check()
        return spans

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
        return dict(enumerate(span))
