"""Finds the lines of a multiline search in a file's whole text."""

from collections.abc import Iterator

from tgrepd_engine.pattern.engines.matcher import Matcher
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.text.lines import Span, each_line, line_start, line_stop


class MultilineScan:
    """`matches_left` counts down as matches are found, which is ahead of the lines that are given out."""

    def __init__(self, text: bytes, matcher: Matcher, job: Job, max_count: int, terminator: bytes) -> None:
        self.terminator = terminator
        self.text = text
        self.matcher = matcher
        self.job = job
        self.matches_left = max_count

    def matching(self) -> Iterator[Span]:
        """The lines of each match, joined where they touch."""
        group: Span | None = None
        position = 0
        while found := self._next(position):
            start, end = found
            position = end + (start == end)
            if group and end < group[1]:
                continue
            lines = self._lines_around(start, end)
            if group and lines[0] <= group[1]:
                lines = group[0], lines[1]
            elif group:
                yield group
            group = lines
        if group:
            yield group

    def unmatched(self) -> Iterator[Span]:
        """The lines that no match touches, one by one."""
        position, size = 0, len(self.text)
        while position < size:
            found = self._next(position)
            start, end = self._lines_around(*found) if found else (size, size)
            yield from each_line(self.text, position, start, self.terminator)
            position = end

    def _next(self, position: int) -> Span | None:
        if self.matches_left <= 0 or position >= len(self.text):
            return None
        self.job.check()
        # ripgrep resumes as if the text began at `position`, so `^` and `\b` can hold there.
        found = self.matcher.find(self.text, position, len(self.text), self.job, floor=position)
        self.matches_left -= found is not None
        return found

    def _lines_around(self, start: int, end: int) -> Span:
        first = line_start(self.text, 0, start, self.terminator)
        return first, line_stop(self.text, max(first, end - 1), len(self.text), self.terminator)
