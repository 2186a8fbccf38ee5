"""Kernels that read a file as the text that is searched: no byte-order mark, and UTF-16 as UTF-8."""

from tgrepd_engine.kernels.files.disk import read_fully
from tgrepd_engine.kernels.files.layout import LONGEST_PATH
from tgrepd_engine.kernels.machine import bytes_at, kernel, words_at
from tgrepd_engine.text.kinds import IS_BIG_ENDIAN, IS_UTF16, MARK_SIZE, kind_by_mark

# ripgrep drops a second UTF-16 mark too.
LONGEST_MARKS = 4
REPLACEMENT = 0xFFFD
LEAD_SURROGATE, TRAIL_SURROGATE, SURROGATE_MASK = 0xD800, 0xDC00, 0xFC00
# In a word of four UTF-16 units, the bits that are clear if all are ASCII.
NOT_ASCII, NOT_ASCII_BIG_ENDIAN = ~0x007F007F007F007F, ~0x7F007F007F007F00

_kind_by_mark = kernel(kind_by_mark)


@kernel
def _byte(start: int, at: int) -> int:
    """As a signed word, since Numba makes a float of a mixed sum."""
    byte: int = bytes_at(start)[at] + 0
    return byte


@kernel
def byte_order_mark(start: int, length: int) -> int:
    """The kind that the first bytes of a file give it."""
    head = 0
    for at in range(min(length, MARK_SIZE)):
        head |= _byte(start, at) << 8 * at
    return _kind_by_mark(head)


@kernel
def text_start(start: int, length: int, kind: int) -> int:
    """Where the text starts in a file with these first bytes."""
    if not kind & IS_UTF16:
        return MARK_SIZE if kind else 0
    return LONGEST_MARKS if byte_order_mark(start + 2, length - 2) == kind else 2


@kernel
def source_length(text: int, length: int, kind: int) -> int:
    """How many bytes of its file a text was made from."""
    if not kind & IS_UTF16:
        return length
    data, units = bytes_at(text), 0
    for at in range(length):
        units += (data[at] & 0xC0 != 0x80) + (data[at] >= 0xF0)
    return 2 * units


@kernel
def _unit(start: int, big_endian: int) -> int:
    return _byte(start, big_endian) | _byte(start, 1 - big_endian) << 8


@kernel
def _character(start: int, left: int, big_endian: int) -> tuple[int, int]:
    """The next character of UTF-16, and how many bytes it takes. Errors are replaced as WHATWG says."""
    if left < 2:
        return REPLACEMENT, left
    unit = _unit(start, big_endian)
    if unit & SURROGATE_MASK != LEAD_SURROGATE:
        return REPLACEMENT if unit & SURROGATE_MASK == TRAIL_SURROGATE else unit, 2
    if left < 4:
        return REPLACEMENT, left
    trail = _unit(start + 2, big_endian)
    if trail & SURROGATE_MASK != TRAIL_SURROGATE:
        return REPLACEMENT, 2
    return 0x10000 + (unit - LEAD_SURROGATE << 10) + trail - TRAIL_SURROGATE, 4


@kernel
def _decode(start: int, count: int, stop: int, big_endian: int, target: int, room: int) -> tuple[int, int]:
    """Write as UTF-8 the characters that begin before `stop`, while they fit. Returns bytes used and made."""
    raw, text = bytes_at(start), bytes_at(target)
    not_ascii = NOT_ASCII_BIG_ENDIAN if big_endian else NOT_ASCII
    at = done = 0
    while at < stop:
        if at + 8 <= count and done + 4 <= room and not words_at(start + at)[0] & not_ascii:
            for place in range(4):
                text[done + place] = raw[at + 2 * place + big_endian]
            at, done = at + 8, done + 4
            continue
        code, used = _character(start + at, count - at, big_endian)
        size = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
        if done + size > room:
            break
        for place in range(size - 1, 0, -1):
            text[done + place] = 0x80 | code & 0x3F
            code >>= 6
        text[done] = code | (0xF00 >> size if size > 1 else 0)
        at, done = at + used, done + size
    return at, done


@kernel
def read_text(
    descriptor: int, size: int, kind: int, source: int, target: int, room: int, path: int
) -> tuple[int, int]:
    """Read as much text as fits in `room`, from `source` on in a file of this size and kind.

    Returns its length, or -1 if a read fails, and where in the file it ends. UTF-16 passes through `path`.
    """
    if not kind & IS_UTF16:
        length = min(room, size - source)
        return length if read_fully(descriptor, target, length, source) == length else -1, source + length
    length, big_endian = 0, 1 if kind & IS_BIG_ENDIAN else 0
    while source < size and length < room:
        count = min(size - source, 2 * (room - length) + 2, LONGEST_PATH)
        if read_fully(descriptor, path, count, source) != count:
            return -1, source
        # The last unit may be half of a pair.
        stop = count if source + count == size else count - 2
        used, written = _decode(path, count, stop, big_endian, target + length, room - length)
        if not used:
            break
        source, length = source + used, length + written
    return length, source
