"""Lines of a text, and spans within them."""

from collections.abc import Iterator

Span = tuple[int, int]

# Other threads wait while Python goes through bytes, so it takes no more than these at once. A small
# request needs the interpreter dozens of times, and waits for one such piece each time.
BYTES_AT_ONCE = 256 << 10


def without_line_end(line: bytes, crlf: bool) -> bytes:
    if line[-1:] != b"\n":
        return line
    return line[:-2] if crlf and line[-2:] == b"\r\n" else line[:-1]


def lead_in(text: bytes, start: int) -> bytes:
    """What a pattern must see ahead of the line at `start`.

    In ripgrep, a word boundary looks back over stray continuation bytes, as far as the line feed before.
    """
    return b"\n" if start and 0x80 <= text[start] < 0xC0 else b""


def count_lines(text: bytes, start: int, end: int, terminator: bytes) -> int:
    """Those that end in this range."""
    if end - start <= BYTES_AT_ONCE:
        return text.count(terminator, start, end)
    return sum(
        text.count(terminator, at, min(at + BYTES_AT_ONCE, end)) for at in range(start, end, BYTES_AT_ONCE)
    )


def line_start(text: bytes, floor: int, at: int, terminator: bytes = b"\n") -> int:
    """Of the line that holds `at`, but not below `floor`."""
    while at > floor:
        if found := text.rfind(terminator, max(at - BYTES_AT_ONCE, floor), at) + 1:
            return found
        at -= BYTES_AT_ONCE
    return floor


def line_stop(text: bytes, at: int, end: int, terminator: bytes = b"\n") -> int:
    """Just past the line that holds `at`, but not past `end`."""
    while at < end:
        if found := text.find(terminator, at, min(at + BYTES_AT_ONCE, end)) + 1:
            return found
        at += BYTES_AT_ONCE
    return end


def line_around(text: bytes, at: int, start: int, end: int) -> Span:
    return line_start(text, start, at), line_stop(text, at, end)


def each_line(text: bytes, start: int, end: int, terminator: bytes = b"\n") -> Iterator[Span]:
    while start < end:
        yield start, (start := line_stop(text, start, end, terminator))
