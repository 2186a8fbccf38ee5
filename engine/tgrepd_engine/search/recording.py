"""Turns the lines that the searcher reports of one file into hits, with their spans."""

from typing import Literal

from tgrepd_engine.kernels.search.layout import (
    BATCH_BYTES,
    BINARY,
    CUT_AT_NUL,
    ENDS,
    HIDDEN,
    LINES,
    PRESENCE,
    File,
)
from tgrepd_engine.pattern.engines.matcher import Matcher
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.search.hits import Consumer, Gathering
from tgrepd_engine.text.kinds import LOOK_AHEAD
from tgrepd_engine.text.lines import count_lines, each_line, lead_in
from tgrepd_protocol.search import SearchParams

# What a NUL byte does to a file: ends its search, makes it a binary file that is searched on, or nothing.
BinaryMode = Literal["quit", "convert", "text"]


class Satisfied(Exception):
    """The consumer has ended the search."""


class Recording:
    """Lines up to the number `shown_through` have reached the consumer already, and are only counted."""

    nul_offset: int | None = None

    def __init__(
        self,
        params: SearchParams,
        matcher: Matcher,
        job: Job,
        consumer: Consumer,
        path: bytes,
        position: int,
        binary: BinaryMode,
        shown_through: int,
    ) -> None:
        self._params, self._matcher, self._job, self._consumer = params, matcher, job, consumer
        self._path, self._position, self.binary, self._shown_through = path, position, binary, shown_through
        self.terminator = params.terminator
        self._wants = consumer.wants()
        self._room = self._wants.room
        self._gathering = Gathering()
        self._matched_lines = self._matches = 0
        self._has_lines = shown_through > 0

    def add_match(self, text: bytes, start: int, end: int, number: int, offset: int) -> bool:
        """A matching line, or several in a multiline search. False if no more of this file is wanted."""
        wants, is_hidden = self._wants, self._hides_lines()
        is_listed = self._lists_lines() and number > self._shown_through
        spans = self._spans(text, start, end, adds=is_listed) if wants.spans else 0
        self._matches += spans if wants.detail == LINES else max(spans, 1)
        self._matched_lines += (
            count_lines(text, start, end - 1, self.terminator) + 1 if self._matcher.multiline else 1
        )
        if is_listed:
            self._room -= 1
            self._add_line(text, start, end, number, offset, spans, HIDDEN if is_hidden else 0)
        return not is_hidden and (wants.detail != PRESENCE or wants.every_file)

    def add_context(self, text: bytes, start: int, end: int, number: int, offset: int, flags: int) -> bool:
        """One or more whole lines."""
        if self._hides_lines():
            self._add_line(text, start, start, number, offset, 0, flags | HIDDEN)
            return False
        # Context holds matches only when the search is inverted.
        has_spans = self._wants.spans and self._params.invert_match
        for at, (first, last) in enumerate(
            each_line(text, start, end, self.terminator) if self._lists_lines() else (), number
        ):
            if at > self._shown_through:
                spans = self._spans(text, first, last, adds=True) if has_spans else 0
                self._add_line(text, first, last, at, offset + first - start, spans, flags)
        return True

    def release(self) -> None:
        """Hand over the lines so far. Raises `Satisfied`."""
        if self._gathering.unfiled_lines:
            self._hand_over(File(self._position), 0)

    def finish(self, bytes_searched: int) -> None:
        """Raises `Satisfied`."""
        if self._matched_lines or self._has_lines or self._wants.every_file:
            file = File(self._position, flags=ENDS, bytes_searched=bytes_searched)
            file.matched_lines, file.matches = self._matched_lines, self._matches
            if self.nul_offset is not None:
                file.flags |= CUT_AT_NUL if self.binary == "quit" else BINARY
                file.nul_offset = self.nul_offset
            self._hand_over(file, self._matched_lines)

    def _hides_lines(self) -> bool:
        return self.nul_offset is not None and self.binary == "convert" and self._wants.hides_binary

    def _lists_lines(self) -> bool:
        wants = self._wants
        return (
            wants.detail == LINES and self._room >= 0 and not (wants.first_line_only and self._matched_lines)
        )

    def _add_line(
        self, text: bytes, start: int, end: int, number: int, offset: int, spans: int, flags: int
    ) -> None:
        self._job.spend(costs.PYTHON_MATCH * (1 + spans))
        self._has_lines = True
        self._gathering.add_line(memoryview(text)[start:end], number, offset, spans, flags)
        if self._gathering.size() >= BATCH_BYTES:
            self.release()

    def _hand_over(self, file: File, total: int) -> None:
        self._gathering.add_file(file, self._path)
        if not self._consumer.take(self._gathering.hits(total)):
            raise Satisfied

    def _spans(self, text: bytes, start: int, end: int, *, adds: bool) -> int:
        """How many matches begin in `text[start:end]`. With `adds`, they are gathered for the next line."""
        params, matcher = self._params, self._matcher
        if matcher.multiline:
            window, first, last = text, start, min(len(text), end + LOOK_AHEAD)
        else:
            stop = (
                end
                - text.endswith(self.terminator, start, end)
                - (params.crlf and text.endswith(b"\r\n", start, end))
            )
            # ripgrep finds them with the NUL before in view.
            first = min(start, 1) if params.null_data else len(lead_in(text, start))
            window = text[start - first : stop] if start else text
            last = first + stop - start
        found: list[tuple[int, int]] | list[tuple[int, int, bytes]]
        if params.replace is None or not adds:
            found = matcher.spans(window, first, last, self._job)
        else:
            found = matcher.replacements(
                window, first, last, params.replace.encode(errors="surrogateescape"), self._job
            )
        count = 0
        for left, right, *replacement in found:
            if left - first < end - start:
                count += 1
                if adds:
                    self._gathering.add_span(left - first, right - first, *replacement)
        return count
