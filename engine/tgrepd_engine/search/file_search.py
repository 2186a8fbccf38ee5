"""The progress through one file or pipe, line by line, as ripgrep's searcher makes it.

A line search holds one buffer at a time. The buffer has ripgrep's size and growth, because they decide
which lines come out ahead of a NUL byte. A multiline search holds the whole file.
"""

import sys
from collections.abc import Iterable, Iterator

from tgrepd_engine.kernels.search.layout import CONTEXT, LEADING
from tgrepd_engine.pattern.engines.matcher import Matcher
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.search.multiline import MultilineScan
from tgrepd_engine.search.recording import Recording
from tgrepd_engine.text.kinds import FIRST_READ, MARK_SIZE
from tgrepd_engine.text.lines import Span, count_lines, each_line, line_start, line_stop
from tgrepd_engine.text.reader import TextReader
from tgrepd_protocol.search import SearchParams

BUFFER_GROWTH = 3
# Short enough to look through while other threads wait, and long enough to go back to the system when freed.
LONGEST_READ = 4 << 20
# A buffer that has grown around a long line can hold millions of short ones.
LINES_PER_CHECK = 4096


class FileSearch:
    """Methods that return a bool return False to end the file's search.

    A file that ripgrep has `mapped` is looked at for a NUL only near its start and in the lines it reports.
    """

    text = b""
    # Where `text` starts in the file.
    offset = 0
    # The line that starts at `counted` in `text` has the number `line_number`.
    counted = 0
    line_number = 1
    # The end, in `text`, of the last line that was recorded.
    reported = 0
    # The same for the last line that was offered.
    offered = 0
    after_left = 0
    has_matched = False

    def __init__(
        self, params: SearchParams, matcher: Matcher, job: Job, recording: Recording, *, mapped: bool
    ) -> None:
        self.params, self.matcher, self.job, self.recording = params, matcher, job, recording
        self.binary = recording.binary
        self.mapped = mapped
        self.terminator = recording.terminator
        self.nul_by_line = (mapped or matcher.multiline) and self.binary != "text"
        self.before = 0 if params.passthru else params.before_context
        self.after = 0 if params.passthru else params.after_context
        self.has_context = bool(self.before or self.after)
        self.matches_left = sys.maxsize if params.max_count is None else params.max_count

    def by_line(self, reader: TextReader) -> int:
        """Returns the number of bytes searched."""
        capacity = FIRST_READ
        searched = 0  # The whole lines of `text` end here, and have been searched.
        while True:
            self.job.check()
            dropped = searched
            if self.has_context:
                dropped = max(self.reported, self._lines_back(0, searched, self.before + 1))
            pieces = [self.text[dropped:]]
            size, has_line = len(pieces[0]), False
            while True:
                if size == capacity:
                    capacity *= BUFFER_GROWTH
                    self.job.check()
                piece = reader.read(min(capacity - size, LONGEST_READ))
                if self.binary != "text" and b"\0" in piece:
                    piece = self._meet_nul(piece, self.offset + dropped + size)
                    if self.binary == "quit" and self.recording.nul_offset is not None:
                        return self.offset + dropped
                pieces.append(piece)
                size += len(piece)
                # A mapped file has no short first read to search ahead of the look for a NUL.
                has_line |= self.terminator in piece and (size > MARK_SIZE or not self.nul_by_line)
                # ripgrep's one read would have gone on.
                if not piece or (has_line and (len(piece) < LONGEST_READ or size == capacity)):
                    break
            start = searched - dropped
            if size == start:
                return self._size(self.offset + searched)
            self._number_at(dropped)
            self.text, is_last = _joined(pieces), not (piece or has_line)
            self.offset += dropped
            self.counted = self.reported = self.offered = 0
            searched = size if is_last else line_start(self.text, 0, size, self.terminator)
            if not self._search_lines(start, searched):
                return self._size(self.offset + self.offered)
            if is_last:
                return self._size(self.offset + searched)
            # More may be slow to come.
            self.recording.release()

    def whole(self, reader: TextReader) -> int:
        """Returns the number of bytes searched."""
        pieces = []
        while piece := reader.read(LONGEST_READ):
            self.job.check()
            pieces.append(piece)
        self.text = _joined(pieces)
        size = len(self.text)
        if not self._survives_nul(0, FIRST_READ):
            return 0
        scan = MultilineScan(self.text, self.matcher, self.job, self.matches_left, self.terminator)
        for start, end in scan.unmatched() if self.params.invert_match else scan.matching():
            self.job.check()
            self.matches_left = scan.matches_left
            # A match after the last line end has context, but no line to show.
            goes_on = self._context_after(start) and self._context_before(start)
            if not goes_on or (start < end and not self._match(start, end)):
                return self._size(end)
        self.matches_left = scan.matches_left
        self._context_after(size)
        return self._size(size)

    def _size(self, reached: int) -> int:
        if self.nul_by_line and self.recording.nul_offset is not None:
            return min(reached, self.recording.nul_offset)
        return reached

    def _meet_nul(self, piece: bytes, offset: int) -> bytes:
        """Report the first NUL of a piece that was read at `offset`, and give the piece as it is searched."""
        offset += piece.index(0)
        if self.recording.nul_offset is None and (offset < FIRST_READ or not self.nul_by_line):
            self.recording.nul_offset = offset
        return piece if self.nul_by_line else piece.replace(b"\0", b"\n")

    def _survives_nul(self, start: int, end: int) -> bool:
        if (
            self.nul_by_line
            and self.recording.nul_offset is None
            and (found := self.text.find(0, start, end)) >= 0
        ):
            self.recording.nul_offset = self.offset + found
            return self.binary != "quit"
        return True

    def _search_lines(self, start: int, end: int) -> bool:
        params = self.params
        if params.stop_on_nonmatch and self.has_matched:
            return self._search_to_nonmatch(start, end)
        has_context = self.has_context or params.passthru
        for first, last in self._selected_lines(start, end):
            if has_context and not self._context_after(first):
                return False
            goes_on = not has_context or self._context_before(first)
            self.matches_left -= goes_on
            if not (goes_on and self._match(first, last)):
                if self._tries_next_buffer():
                    break
                return False
            if params.stop_on_nonmatch and (resume := self._end_of_first_run(last, end)):
                return self._search_to_nonmatch(resume, end)
            if not self.matches_left % LINES_PER_CHECK:
                self.job.check()
            if self.matches_left <= 0:
                if params.passthru and params.invert_match:
                    # Past the limit nothing matches, so every line is selected.
                    return all(
                        self._match(*line) for line in each_line(self.text, last, end, self.terminator)
                    )
                break
        if has_context and not self._context_after(end):
            return False
        return self.matches_left > 0 or self.after_left > 0 or params.passthru

    def _end_of_first_run(self, at: int, end: int) -> int:
        """Where `--stop-on-nonmatch` begins to apply, or 0. With `-v`, ripgrep passes over one nonmatch."""
        if not self.params.invert_match or self.params.passthru or self.matcher.isolates_lines or at == end:
            return at
        following = line_stop(self.text, at, end, self.terminator)
        return 0 if self.matches_left > 0 and self._is_selected(self.text[at:following]) else following

    def _search_to_nonmatch(self, start: int, end: int) -> bool:
        params = self.params
        for line in each_line(self.text, start, end, self.terminator):
            if self.matches_left <= 0 and not (params.passthru or self.after_left):
                return False
            if not (
                self._is_selected(self.text[slice(*line)]) if self.matches_left > 0 else params.invert_match
            ):
                if params.passthru or self.after_left:
                    self._context(*line)
                return False
            self.matches_left -= 1
            if not (self._context_before(line[0]) and self._match(*line)):
                return False
        return True

    def _selected_lines(self, start: int, end: int) -> Iterable[Span]:
        text = self.text
        lines: Iterable[Span] = ()
        if self.matches_left <= 0:
            # With -v, ripgrep selects the first line of each further buffer. A mapped file is all one.
            if self.mapped and not self.params.passthru:
                return ()
        elif self.params.passthru:
            # Each line is then a text of its own. With `--crlf` a bare line feed stays on it.
            return (
                line
                for line in each_line(text, start, end, self.terminator)
                if self._is_selected(text[slice(*line)])
            )
        else:
            lines = self.matcher.matching_lines(text, start, end, self.job)
        return self._lines_between(lines, start, end) if self.params.invert_match else lines

    def _tries_next_buffer(self) -> bool:
        """With `-v`, a hidden line of a binary file ends only its buffer's search, as `--stats` shows."""
        params = self.params
        is_hidden = (
            self.recording.nul_offset is not None and self.binary == "convert" and not self.nul_by_line
        )
        return is_hidden and params.invert_match and not (params.passthru or self.matcher.isolates_lines)

    def _match(self, start: int, end: int) -> bool:
        if self.nul_by_line and not self._survives_nul(start, end):
            return False
        self.offered = end
        if not self.recording.add_match(self.text, start, end, self._number_at(start), self.offset + start):
            return False
        self.reported, self.has_matched, self.after_left = end, True, self.after
        return True

    def _context_before(self, upto: int) -> bool:
        """The context of the match at `upto`, once that of the last match has been given."""
        start = self._lines_back(self.reported, upto, self.before)
        return self._context(start, upto, CONTEXT | LEADING)

    def _context_after(self, upto: int) -> bool:
        """What is still due of the last match's context, as far as `upto`."""
        params = self.params
        if params.passthru:
            return self._context(self.reported, upto)
        text, end = self.text, self.reported
        while self.after_left and end < upto:
            start, end = end, line_stop(text, end, upto, self.terminator)
            left = self.after_left - 1
            # Past the limit, a line of context that matches is shown as a match, and extends nothing.
            promoted = self.matches_left <= 0 and self._is_selected(text[start:end])
            if promoted and not (self._context(self.reported, start) and self._match(start, end)):
                return False
            self.after_left = left
        return self._context(self.reported, end)

    def _is_selected(self, line: bytes) -> bool:
        self.job.check()
        line = line.removesuffix(b"\r\n" if self.params.crlf else self.terminator)
        return (self.matcher.find(line, 0, len(line), self.job) is None) == self.params.invert_match

    def _context(self, start: int, end: int, flags: int = CONTEXT) -> bool:
        if start >= end:
            return True
        if (
            self.nul_by_line
            and self.recording.nul_offset is None
            and (nul := self.text.find(0, start, end)) >= 0
        ):
            clean_end = line_start(self.text, start, nul, self.terminator)
            if not (self._context(start, clean_end, flags) and self._survives_nul(clean_end, end)):
                return False
            start = clean_end
        self.offered = end
        if not self.recording.add_context(
            self.text, start, end, self._number_at(start), self.offset + start, flags
        ):
            return False
        self.reported = end
        return True

    def _number_at(self, start: int) -> int:
        self.line_number += count_lines(self.text, self.counted, start, self.terminator)
        self.counted = start
        return self.line_number

    def _lines_back(self, floor: int, end: int, count: int) -> int:
        """The start of the `count` lines that end at `end`, but not below `floor`."""
        while count and end > floor:
            end = line_start(self.text, floor, end - 1, self.terminator)
            count -= 1
        return end

    def _lines_between(self, skipped: Iterable[Span], start: int, end: int) -> Iterator[Span]:
        """Each line from `start` to `end` that is not in `skipped`."""
        for stop, resume in skipped:
            yield from each_line(self.text, start, stop, self.terminator)
            start = resume
        yield from each_line(self.text, start, end, self.terminator)


def _joined(pieces: list[bytes]) -> bytes:
    """It frees them one at a time, so that other threads can run in between."""
    text = b"".join(pieces)
    while pieces:
        pieces.pop()
    return text
