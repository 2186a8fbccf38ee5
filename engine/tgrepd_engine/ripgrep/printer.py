"""What the printers share: messages, totals, paths, and finding the matches inside reported lines."""

import time
from collections.abc import Iterator
from io import BytesIO

from msgspec import Struct

from tgrepd_engine.pattern.engines.matcher import Matcher
from tgrepd_engine.ripgrep.colors import PLAIN, make_palette
from tgrepd_engine.ripgrep.options import Options
from tgrepd_engine.ripgrep.output import Output
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.search.sink import BinaryMode, Sink
from tgrepd_engine.text.lines import LOOK_AHEAD, Edit, Span, lead_in, without_line_end


class Stats(Struct):
    """The fields have the names and the order of ripgrep's JSON."""

    elapsed: int = 0  # nanoseconds
    searches: int = 0
    searches_with_match: int = 0
    bytes_searched: int = 0
    bytes_printed: int = 0
    matched_lines: int = 0
    matches: int = 0


class Reporter(Sink):
    """Prints paths, and the files that could not be read."""

    def __init__(self, options: Options, output: Output) -> None:
        self.options = options
        self.output = output
        self.palette = make_palette(options.colors) if options.color == "always" else PLAIN
        # These two decide the exit code.
        self.found = False
        self.errored = False

    def failed(self, path: bytes, message: str) -> None:
        self.errored = True
        if not self.options.no_messages:
            self.output.message(message, path)

    def warned(self, path: bytes, message: str) -> None:
        if not (self.options.no_messages or self.options.no_ignore_messages):
            self.output.message(message, path)

    def show_path(self, path: bytes) -> bytes:
        if self.options.path_separator:
            path = path.replace(b"/", self.options.path_separator)
        return self.palette.path + path + self.palette.reset

    def print_paths(self, paths: list[bytes], line_end: bytes) -> None:
        if self.palette.reset or self.options.path_separator:
            paths = [self.show_path(path) for path in paths]
        if paths:
            end = b"\0" if self.options.null else line_end
            self.output.add(end.join(paths) + end)


class Printer(Reporter):
    """A reporter that keeps account of the current file, and of all of them."""

    path = b""
    binary: BinaryMode = "text"
    nul_offset: int | None = None

    def __init__(self, options: Options, output: Output, matcher: Matcher, job: Job) -> None:
        super().__init__(options, output)
        self.matcher = matcher
        self.job = job
        self.line_end = b"\r\n" if options.crlf else b"\n"
        self.template = None if options.replace is None else options.replace.encode()
        self.tallies = options.stats or options.mode == "json"
        self.file = Stats()
        self.totals = Stats()
        self._began = self._size_before = 0

    def begin(self, path: bytes, binary: BinaryMode) -> None:
        self.path = path
        self.binary = binary
        self.nul_offset = None
        self.file = Stats()
        self._began = time.monotonic_ns()
        self._size_before = self.output.size

    def binary_data(self, offset: int) -> None:
        self.nul_offset = offset

    def ruled_out(self, files: int, size: int) -> None:
        self.totals.searches += files
        self.totals.bytes_searched += size

    @property
    def file_has_output(self) -> bool:
        return self.output.size > self._size_before

    def count_match(self, text: bytes, start: int, end: int, matches: int) -> None:
        self.file.matches += matches
        self.file.matched_lines += text.count(b"\n", start, end - 1) + 1 if self.matcher.multiline else 1

    def close_account(self, bytes_searched: int) -> None:
        file, totals = self.file, self.totals
        file.elapsed = time.monotonic_ns() - self._began
        file.searches = 1
        file.searches_with_match = int(file.matched_lines > 0)
        file.bytes_searched = bytes_searched
        file.bytes_printed = self.output.size - self._size_before
        totals.elapsed += file.elapsed
        totals.searches += 1
        totals.searches_with_match += file.searches_with_match
        totals.bytes_searched += bytes_searched
        totals.bytes_printed += file.bytes_printed
        totals.matched_lines += file.matched_lines
        totals.matches += file.matches

    def spans(self, text: bytes, start: int, end: int) -> list[Span]:
        """The matches that begin in `text[start:end]`, counted from `start`."""
        window, first, last = self._window(text, start, end)
        spans = self.matcher.spans(window, first, last, self.job)
        return [(left - first, right - first) for left, right in spans if left - first < end - start]

    def edits(self, text: bytes, start: int, end: int, template: bytes) -> list[Edit]:
        """Like `spans`, each with its replacement."""
        window, first, last = self._window(text, start, end)
        edits = self.matcher.replacements(window, first, last, template, self.job)
        return [
            (left - first, right - first, new) for left, right, new in edits if left - first < end - start
        ]

    def _window(self, text: bytes, start: int, end: int) -> tuple[bytes, int, int]:
        if self.matcher.multiline:
            return text, start, min(len(text), end + LOOK_AHEAD)
        lead = lead_in(text, start)
        line = lead + without_line_end(text[start:end], self.options.crlf)
        return line, len(lead), len(line)


def numbered_lines(lines: bytes, number: int, offset: int) -> Iterator[tuple[bytes, int, int]]:
    """Each line, with its line end, its number and its offset. Only a line feed ends a line."""
    for line in BytesIO(lines):
        yield line, number, offset
        number += 1
        offset += len(line)
