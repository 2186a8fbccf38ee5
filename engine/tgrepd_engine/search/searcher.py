"""Searches one open file or pipe, and tells a sink what ripgrep's searcher would tell it.

A line search holds one buffer at a time. The buffer has ripgrep's size and growth, because they decide
which lines come out ahead of a NUL byte. A multiline search holds the whole file.
"""

import sys
from collections.abc import Iterable, Iterator

from tgrepd_engine.pattern.engines.matcher import Matcher
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.search.multiline import MultilineScan
from tgrepd_engine.search.sink import BinaryMode, Sink
from tgrepd_engine.text.decoding import find_decoder
from tgrepd_engine.text.lines import Span, each_line
from tgrepd_engine.text.reader import MARK_SIZE, ReadFailed, TextReader
from tgrepd_protocol.search import SearchParams

BUFFER_SIZE = 64 * 1024
BUFFER_GROWTH = 3
WHOLE_FILE_PIECE = 1024 * 1024
# A buffer that has grown around a long line can hold millions of short ones.
LINES_PER_CHECK = 4096
# ripgrep never maps files on macOS.
RIPGREP_MAPS = sys.platform != "darwin"


def binary_mode(params: SearchParams, explicit: bool) -> BinaryMode:
    return "text" if params.text else "convert" if explicit or params.binary else "quit"


class Searcher:
    """One request's way of searching. It keeps nothing between files, so threads may share it."""

    def __init__(self, params: SearchParams, matcher: Matcher, job: Job) -> None:
        self.params = params
        self.matcher = matcher
        self.job = job
        self.new_decoder = find_decoder(params.encoding)
        self.before = 0 if params.passthru else params.before_context
        self.after = 0 if params.passthru else params.after_context
        self.has_context = bool(self.before or self.after)
        self.max_count = sys.maxsize if params.max_count is None else params.max_count

    def search(
        self, descriptor: int, path: bytes, sink: Sink, *, explicit: bool, only_named_files: bool
    ) -> None:
        """Drive `sink` from `begin` to `finish`. A read error goes to its `failed`.

        `explicit` says that the user named this file. With `only_named_files` ripgrep would map it, and
        look for a NUL only near its start and in the lines that it reports.
        """
        params = self.params
        binary = binary_mode(params, explicit)
        try:
            reader = TextReader(descriptor, self.new_decoder, use_mark=params.encoding != "none")
        except ReadFailed as error:
            sink.failed(path, str(error))
            return
        mapped = only_named_files and RIPGREP_MAPS and not reader.has_mark and self.new_decoder is None
        sink.begin(path, binary)
        search = _FileSearch(self, sink, binary, mapped=mapped)
        try:
            size = search.whole(reader) if self.matcher.multiline else search.by_line(reader)
        except ReadFailed as error:
            sink.failed(path, str(error))
            size = search.offset
        sink.finish(size)


class _FileSearch:
    """The progress through one file. Methods that return a bool return False to end its search."""

    text = b""
    # Where `text` starts in the file.
    offset = 0
    # The line that starts at `counted` in `text` has the number `line_number`.
    counted = 0
    line_number = 1
    # The end, in `text`, of the last line that the sink got.
    reported = 0
    has_reported = False
    # The same for the last line that it was offered.
    offered = 0
    after_left = 0
    nul_offset: int | None = None

    def __init__(self, searcher: Searcher, sink: Sink, binary: BinaryMode, *, mapped: bool) -> None:
        self.searcher = searcher
        self.sink = sink
        self.binary = binary
        self.mapped = mapped
        self.nul_by_line = (mapped or searcher.matcher.multiline) and binary != "text"
        self.matches_left = searcher.max_count

    def by_line(self, reader: TextReader) -> int:
        """Returns the number of bytes searched."""
        capacity = BUFFER_SIZE
        searched = 0  # The whole lines of `text` end here, and have been searched.
        while True:
            self.searcher.job.check()
            dropped = searched
            if self.searcher.has_context:
                dropped = max(self.reported, _lines_back(self.text, 0, searched, self.searcher.before + 1))
            pieces = [self.text[dropped:]]
            size = len(pieces[0])
            while True:
                if size == capacity:
                    capacity *= BUFFER_GROWTH
                    self.searcher.job.check()
                piece = reader.read(capacity - size)
                if self.binary != "text" and b"\0" in piece:
                    piece = self._meet_nul(piece, self.offset + dropped + size)
                    if self.binary == "quit":
                        return self.offset + dropped
                pieces.append(piece)
                size += len(piece)
                # A mapped file has no short first read to search ahead of the look for a NUL.
                if not piece or (b"\n" in piece and (size > MARK_SIZE or not self.nul_by_line)):
                    break
            start = searched - dropped
            if size == start:
                return self._size(self.offset + searched)
            self._number_at(dropped)
            self.text = b"".join(pieces)
            self.offset += dropped
            self.counted = self.reported = self.offered = 0
            searched = self.text.rfind(b"\n") + 1 if piece else size
            if not self._search_lines(start, searched):
                return self._size(self.offset + self.offered)
            if not piece:
                return self._size(self.offset + searched)

    def whole(self, reader: TextReader) -> int:
        """Returns the number of bytes searched."""
        pieces = []
        while piece := reader.read(WHOLE_FILE_PIECE):
            self.searcher.job.check()
            pieces.append(piece)
        self.text = b"".join(pieces)
        pieces.clear()
        size = len(self.text)
        if not self._survives_nul(0, BUFFER_SIZE):
            return 0
        searcher = self.searcher
        scan = MultilineScan(self.text, searcher.matcher, searcher.job, searcher.max_count)
        for start, end in scan.unmatched() if searcher.params.invert_match else scan.matching():
            searcher.job.check()
            self.matches_left = scan.matches_left
            # A match after the last line end has context, but no line to show.
            goes_on = self._context_after(start) and self._context_before(start)
            if not goes_on or (start < end and not self._match(start, end)):
                return self._size(end)
        self.matches_left = scan.matches_left
        self._context_after(size)
        return self._size(size)

    def _size(self, reached: int) -> int:
        if self.nul_by_line and self.nul_offset is not None:
            return min(reached, self.nul_offset)
        return reached

    def _meet_nul(self, piece: bytes, offset: int) -> bytes:
        """Report the first NUL of a piece that was read at `offset`, and give the piece as it is searched."""
        offset += piece.index(0)
        if self.nul_offset is None and (offset < BUFFER_SIZE or not self.nul_by_line):
            self.nul_offset = offset
            self.sink.binary_data(offset)
        return piece if self.nul_by_line else piece.replace(b"\0", b"\n")

    def _survives_nul(self, start: int, end: int) -> bool:
        if self.nul_by_line and self.nul_offset is None and (found := self.text.find(0, start, end)) >= 0:
            self.nul_offset = self.offset + found
            self.sink.binary_data(self.nul_offset)
            return self.binary != "quit"
        return True

    def _search_lines(self, start: int, end: int) -> bool:
        searcher = self.searcher
        params = searcher.params
        has_context = searcher.has_context or params.passthru
        for line_start, line_end in self._selected_lines(start, end):
            if has_context and not self._context_after(line_start):
                return False
            goes_on = not has_context or self._context_before(line_start)
            self.matches_left -= goes_on
            if not (goes_on and self._match(line_start, line_end)):
                if self._tries_next_buffer():
                    break
                return False
            if not self.matches_left % LINES_PER_CHECK:
                searcher.job.check()
            if self.matches_left <= 0:
                if params.passthru and params.invert_match:
                    # Past the limit nothing matches, so every line is selected.
                    return all(self._match(*line) for line in each_line(self.text, line_end, end))
                break
        if has_context and not self._context_after(end):
            return False
        return self.matches_left > 0 or self.after_left > 0 or params.passthru

    def _selected_lines(self, start: int, end: int) -> Iterable[Span]:
        searcher, text = self.searcher, self.text
        lines: Iterable[Span] = ()
        if self.matches_left <= 0:
            # With -v, ripgrep selects the first line of each further buffer. A mapped file is all one.
            if self.mapped and not searcher.params.passthru:
                return ()
        elif searcher.params.passthru:
            # Each line is then a text of its own. With `--crlf` a bare line feed stays on it.
            return (line for line in each_line(text, start, end) if self._is_selected(text[slice(*line)]))
        else:
            lines = searcher.matcher.matching_lines(text, start, end, searcher.job)
        return _lines_between(text, lines, start, end) if searcher.params.invert_match else lines

    def _tries_next_buffer(self) -> bool:
        """With `-v`, a hidden line of a binary file ends only its buffer's search, as `--stats` shows."""
        params = self.searcher.params
        is_hidden = self.nul_offset is not None and self.binary == "convert" and not self.nul_by_line
        return (
            is_hidden
            and params.invert_match
            and not (params.passthru or self.searcher.matcher.isolates_lines)
        )

    def _match(self, start: int, end: int) -> bool:
        if self.nul_by_line and not self._survives_nul(start, end):
            return False
        searcher = self.searcher
        if searcher.has_context:
            self._break_before(start)
        self.offered = end
        if not self.sink.matched(self.text, start, end, self._number_at(start), self.offset + start):
            return False
        self.reported, self.has_reported, self.after_left = end, True, searcher.after
        return True

    def _context_before(self, upto: int) -> bool:
        """The context of the match at `upto`, once that of the last match has been given."""
        start = _lines_back(self.text, self.reported, upto, self.searcher.before)
        if start < upto:
            self._break_before(start)
        return self._context(start, upto)

    def _context_after(self, upto: int) -> bool:
        """What is still due of the last match's context, as far as `upto`."""
        params = self.searcher.params
        if params.passthru:
            return self._context(self.reported, upto)
        text, end = self.text, self.reported
        while self.after_left and end < upto:
            start, end = end, text.find(b"\n", end, upto) + 1 or upto
            left = self.after_left - 1
            # Past the limit, a line of context that matches is shown as a match, and extends nothing.
            promoted = self.matches_left <= 0 and self._is_selected(text[start:end])
            if promoted and not (self._context(self.reported, start) and self._match(start, end)):
                return False
            self.after_left = left
        return self._context(self.reported, end)

    def _is_selected(self, line: bytes) -> bool:
        searcher = self.searcher
        searcher.job.check()
        line = line.removesuffix(b"\r\n" if searcher.params.crlf else b"\n")
        return (
            searcher.matcher.find(line, 0, len(line), searcher.job) is None
        ) == searcher.params.invert_match

    def _context(self, start: int, end: int) -> bool:
        if start >= end:
            return True
        if self.nul_by_line and self.nul_offset is None and (nul := self.text.find(0, start, end)) >= 0:
            clean_end = max(start, self.text.rfind(b"\n", start, nul) + 1)
            if not (self._context(start, clean_end) and self._survives_nul(clean_end, end)):
                return False
            start = clean_end
        self.offered = end
        if not self.sink.context(self.text, start, end, self._number_at(start), self.offset + start):
            return False
        self.reported, self.has_reported = end, True
        return True

    def _break_before(self, start: int) -> None:
        if self.has_reported and self.reported < start:
            self.sink.context_break()

    def _number_at(self, start: int) -> int:
        self.line_number += self.text.count(b"\n", self.counted, start)
        self.counted = start
        return self.line_number


def _lines_back(text: bytes, floor: int, end: int, count: int) -> int:
    """The start of the `count` lines that end at `end`, but not below `floor`."""
    while count and end > floor:
        end = max(floor, text.rfind(b"\n", floor, end - 1) + 1)
        count -= 1
    return end


def _lines_between(text: bytes, skipped: Iterable[Span], start: int, end: int) -> Iterator[Span]:
    """Each line from `start` to `end` that is not in `skipped`."""
    for stop, resume in skipped:
        yield from each_line(text, start, stop)
        start = resume
    yield from each_line(text, start, end)
