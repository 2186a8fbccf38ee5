"""What a search finds, and who takes it. Both engines make `Hits`, and every answer is a `Consumer`."""

from array import array
from collections.abc import Callable
from ctypes import Structure, sizeof
from typing import NamedTuple, Protocol

from msgspec import Struct

from tgrepd_engine.kernels.layout import MARGIN
from tgrepd_engine.kernels.search.layout import LINES, File, Line
from tgrepd_engine.runtime.costs import UNLIMITED
from tgrepd_engine.text.lines import BYTES_AT_ONCE

WORD_BYTES = 8
FILE_BYTES, LINE_BYTES = sizeof(File), sizeof(Line)
PADDING = bytes(MARGIN)
_COLUMNS: dict[type[Structure], dict[str, slice]] = {
    layout: {field[0]: slice(at, None, len(layout._fields_)) for at, field in enumerate(layout._fields_)}
    for layout in (File, Line)
}


class Hits(NamedTuple):
    """A batch of files and their lines, in order. It is about half a megabyte at most, or one long line.

    The first four are arrays of `kernels.search.layout`'s records, which point into `text`. That ends in
    PADDING. `total` is the matching lines of the files that end here, even those that were not wanted.
    """

    files: bytes
    lines: bytes
    spans: bytes
    replacements: bytes
    text: bytes | bytearray
    total: int

    @property
    def file_count(self) -> int:
        return len(self.files) // FILE_BYTES

    @property
    def line_count(self) -> int:
        return len(self.lines) // LINE_BYTES

    def of_files(self, field: str) -> memoryview:
        return _column(self.files, File, field)

    def of_lines(self, field: str) -> memoryview:
        return _column(self.lines, Line, field)

    def path(self, file: int) -> bytes:
        return bytes(self.text[self.of_files("path_start")[file] : self.of_files("path_end")[file]])

    def paths(self) -> list[bytes]:
        """As ripgrep would print them."""
        text, ends = self.text, self.of_files("path_end")
        return [bytes(text[start:end]) for start, end in zip(self.of_files("path_start"), ends, strict=True)]

    def respelled(self, spell: Callable[[bytes], bytes], name: str = "path") -> "Hits":
        """With each file's `path` or `link` made from its path."""
        files, spelled = bytearray(self.files), list(map(spell, self.paths()))
        starts, ends = _column(files, File, f"{name}_start"), _column(files, File, f"{name}_end")
        end = len(self.text)
        for at, path in enumerate(spelled):
            starts[at], ends[at] = end, (end := end + len(path))
        # A long line is not copied. What is added to its text harms no other use of that.
        text = self.text if isinstance(self.text, bytearray) else bytearray(self.text)
        text += b"".join((*spelled, PADDING))
        return self._replace(files=bytes(files), text=text)


def _extend(target: bytearray, text: bytes | memoryview) -> None:
    for start in range(0, len(text), BYTES_AT_ONCE):
        target += text[start : start + BYTES_AT_ONCE]


def _column(records: bytes | bytearray, layout: type[Structure], field: str) -> memoryview:
    return memoryview(records).cast("q")[_COLUMNS[layout][field]]


class Gathering:
    """Makes `Hits` in Python. A file is added after its lines."""

    def __init__(self) -> None:
        self._start_batch()

    def _start_batch(self) -> None:
        self._files, self._lines, self._text = array("q"), array("q"), bytearray()
        self._spans, self._replacements = array("i"), array("i")
        self.unfiled_lines = 0

    def size(self) -> int:
        return len(self._text) + WORD_BYTES * (len(self._files) + len(self._lines) + len(self._spans))

    def add_span(self, start: int, end: int, replacement: bytes | None = None) -> None:
        """For the next line."""
        self._spans.extend((start, end))
        if replacement is not None:
            self._replacements.extend(self._add_text(replacement))

    def add_line(self, text: bytes | memoryview, number: int, offset: int, spans: int, flags: int) -> None:
        stop = len(self._spans) // 2
        self._lines.extend((number, offset, *self._add_text(text), stop - spans, stop, flags))
        self.unfiled_lines += 1

    def add_file(self, file: File, path: bytes) -> None:
        file.path_start, file.path_end = self._add_text(path)
        file.line_count, self.unfiled_lines = self.unfiled_lines, 0
        self._files.frombytes(bytes(file))

    def hits(self, total: int = 0) -> Hits:
        """Empties the gathering."""
        self._text += PADDING
        files, lines, spans, replacements = map(
            bytes, (self._files, self._lines, self._spans, self._replacements)
        )
        hits = Hits(files, lines, spans, replacements, self._text, total)
        self._start_batch()
        return hits

    def _add_text(self, text: bytes | memoryview) -> tuple[int, int]:
        start = len(self._text)
        _extend(self._text, text)
        return start, len(self._text)


class Wants(Struct):
    """The least that a consumer must be told. It may be told more.

    Only `detail`, `room` and `spans` may change during a search, and they may only fall.
    """

    # TOTAL, PRESENCE, COUNTS or LINES.
    detail: int = LINES
    # So many more matching lines can be taken. One further line is listed, to show that there are more.
    room: int = UNLIMITED
    # Each listed line's matches. Without LINES, how many there are.
    spans: bool = False
    first_line_only: bool = False
    # Files without a match too.
    every_file: bool = False
    # A binary file's search may end at its first match past a NUL, which is then HIDDEN.
    hides_binary: bool = False
    # The size of all that is searched, as `Job.bytes_searched`.
    sizes: bool = False
    # It is likely to end the search early, so little should be done ahead.
    stops_early: bool = False


class Consumer(Protocol):
    """Takes one search's hits in order, on the thread that searches."""

    def wants(self) -> Wants: ...

    def take(self, hits: Hits) -> bool:
        """False ends the search."""
