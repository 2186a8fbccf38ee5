"""Lines of a text, and spans within them."""

from collections.abc import Iterator

Span = tuple[int, int]

# How far past its last line ripgrep lets a multiline match look, when it finds that match again.
LOOK_AHEAD = 128


def without_line_end(line: bytes, crlf: bool) -> bytes:
    if line[-1:] != b"\n":
        return line
    return line[:-2] if crlf and line[-2:] == b"\r\n" else line[:-1]


def lead_in(text: bytes, start: int) -> bytes:
    """What a pattern must see ahead of the line at `start`.

    In ripgrep, a word boundary looks back over stray continuation bytes, as far as the line feed before.
    """
    return b"\n" if start and 0x80 <= text[start] < 0xC0 else b""


def each_line(text: bytes, start: int, end: int, terminator: bytes = b"\n") -> Iterator[Span]:
    while start < end:
        line_end = text.find(terminator, start, end) + 1 or end
        yield start, line_end
        start = line_end
