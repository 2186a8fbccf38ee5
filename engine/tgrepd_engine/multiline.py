"""Finds the lines of a multiline search in a file's whole text."""

from collections.abc import Iterator

from tgrepd_engine.job import Job
from tgrepd_engine.pattern.matcher import Matcher
from tgrepd_engine.text import Span, each_line

RESUME_WINDOW = 4096


class MultilineScan:
    """`matches_left` counts down as matches are found, which is ahead of the lines that are given out."""

    def __init__(self, text: bytes, matcher: Matcher, job: Job, max_count: int) -> None:
        self.text = text
        self.matcher = matcher
        self.job = job
        self.matches_left = max_count
        self._ahead: Span | None = (-1, -1)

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
            yield from each_line(self.text, position, start)
            position = end

    def _next(self, position: int) -> Span | None:
        if self.matches_left <= 0 or position >= len(self.text):
            return None
        self.job.check()
        found = self._find_in_rest(position)
        self.matches_left -= found is not None
        return found

    def _find_in_rest(self, position: int) -> Span | None:
        """ripgrep resumes as if the text began at `position`, so `^` and `\\b` can hold there.

        Copying the rest for each match would take quadratic time. A short copy shows such a match instead.
        """
        text = self.text
        window = text[position : position + RESUME_WINDOW]
        near = self.matcher.find(window, 0, len(window), self.job)
        if position + RESUME_WINDOW >= len(text):
            return near and (position + near[0], position + near[1])
        if self._ahead and self._ahead[0] < position:
            self._ahead = self.matcher.find(text, position, len(text), self.job)
        if (
            near
            and near[0] == 0
            and near[1] < RESUME_WINDOW
            and not (self._ahead and self._ahead[0] == position)
        ):
            return position, position + near[1]
        return self._ahead

    def _lines_around(self, start: int, end: int) -> Span:
        first = self.text.rfind(b"\n", 0, start) + 1
        return first, self.text.find(b"\n", max(first, end - 1)) + 1 or len(self.text)
