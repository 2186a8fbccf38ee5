"""Where the pipeline delivers what it finds. Printers and result pages implement this."""

from enum import Enum, auto
from typing import Literal, NamedTuple

from tgrepd_engine.files.problems import Problems
from tgrepd_engine.runtime.costs import UNLIMITED

# What a NUL byte does to a file: ends its search, hides its lines behind a notice, or nothing.
BinaryMode = Literal["quit", "convert", "text"]


class Need(Enum):
    """The least that a sink must be told about a plain text file for its output to be right."""

    PRESENCE = auto()  # `counted`, with any positive count for a file that matches
    TOTAL = auto()  # `totalled`
    COUNTS = auto()  # `counted`, with exact counts of matching lines
    RENDERED = auto()  # `rendered`, in the sink's `layout`
    LINES = auto()  # `begin`, `matched` and the rest


class Layout(NamedTuple):
    """Output so plain that a kernel can write it: `path:number:line`, or `path-number-line` for context."""

    with_path: bool
    with_line_number: bool
    nul_after_path: bool = False


class EncodedRows(NamedTuple):
    """The JSON of so many `rows` of plain text files, with commas between. It may not be valid UTF-8.

    Of the matches, `without_spans` are still to be given theirs. The rest is about the `last` row's file.
    """

    json: bytes
    rows: int
    matches: int
    without_spans: int
    last: tuple[bytes, int]
    context_through: int


class Sink(Problems):
    """Receives files in order, each as `begin`, lines, `finish`, or many at once as its `need` allows.

    Any file may come line by line, whatever the need. A sink may change its `need` as it fills.
    """

    need = Need.LINES
    layout = Layout(with_path=True, with_line_number=True)
    # Files without a match must be reported too.
    every_file = False
    # `ruled_out` is wanted.
    tallies = False
    # Set by the sink to end the whole search.
    done = False

    def wants_lines(self, path: bytes) -> bool:
        """With `Need.LINES`, a sink may settle for `totalled` for this file."""
        return True

    def begin(self, path: bytes, binary: BinaryMode) -> None:
        """`path` is spelled as ripgrep would print it."""

    def matched(self, text: bytes, start: int, end: int, line_number: int, offset: int) -> bool:
        """`text[start:end]` is a matching line with its line end, or several in a multiline search.

        `offset` is where it starts in the file. Returning False ends this file's search.
        """
        return True

    def context(self, text: bytes, start: int, end: int, line_number: int, offset: int) -> bool:
        """Like `matched`, for one or more whole lines of context."""
        return True

    def context_break(self) -> None:
        """The next line does not follow the last one."""

    def binary_data(self, offset: int) -> None:
        """The file has its first NUL at `offset`."""

    def finish(self, bytes_searched: int) -> None:
        """The file is over."""

    def room(self) -> int:
        """With `Need.LINES`, it takes at most so many more results."""
        return UNLIMITED

    def row_prefix(self, shown: bytes, is_named_path: bool) -> bytes | None:
        """What rows put in place of this start of a printed path. None declines `encoded_rows`."""
        return None

    def encoded_rows(self, rows: EncodedRows) -> bool:
        """Many lines at once, in place of `begin` and the rest. False asks for them one by one after all."""
        return False

    def overflowed(self) -> None:
        """There is a result beyond its `room`."""

    def totalled(self, lines: int) -> None:
        """So many more lines match."""

    def counted(self, paths: list[bytes], counts: list[int]) -> None:
        """The matching lines of several files. A count is zero only for `every_file`."""

    def rendered(self, output: bytes, lines: int) -> None:
        """Finished output for so many matching lines.

        With context it has `--` between groups, and starts with a group that follows a break.
        """

    def ruled_out(self, files: int, size: int) -> None:
        """So many files, of this total size, are in scope, have no match and are not reported."""
