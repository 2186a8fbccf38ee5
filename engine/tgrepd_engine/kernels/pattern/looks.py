"""Which assertions hold at a place in a line. `pattern.engines.looks` says the same in Python."""

from tgrepd_engine.kernels.layout import LINE_FEED, RETURN
from tgrepd_engine.kernels.machine import Record, bytes_at, ints_at, kernel, words_at
from tgrepd_engine.kernels.pattern.layout import (
    CRLF_END,
    CRLF_START,
    FIRST_BEHIND,
    LINE_END,
    LINE_START,
    NO_BYTE,
    NOT_WORD,
    TEXT_END,
    TEXT_START,
    UNICODE_LOOKS,
    UNICODE_SHIFT,
    WORD,
    WORD_END,
    WORD_END_HALF,
    WORD_START,
    WORD_START_HALF,
)
from tgrepd_engine.kernels.pattern.records import behind_at

UNDERSCORE, ZERO, NINE, LOWER_A, LOWER_Z = b"_09az"
# What lies on one side of a place.
NON_WORD, WORD_CHARACTER, NOT_UTF8 = range(3)


@kernel
def is_word_byte(byte: int) -> bool:
    return LOWER_A <= byte | 0x20 <= LOWER_Z or ZERO <= byte <= NINE or byte == UNDERSCORE


@kernel
def is_continuation(byte: int) -> bool:
    return byte & 0xC0 == 0x80


@kernel
def width_from(lead: int) -> int:
    """The bytes in a character that starts with this one."""
    return 1 if lead < 0xC0 else 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4


@kernel
def wide_character(line: int, at: int, stop: int) -> int:
    """The code point of the multi-byte character at `at` that ends by `stop`, or 0 if there is none."""
    data = bytes_at(line)
    width = width_from(data[at])
    if width == 1 or at + width > stop or data[at] >= 0xF8:
        return 0
    code: int = data[at] & 0x7F >> width
    for offset in range(1, width):
        if not is_continuation(data[at + offset]):
            return 0
        code = code << 6 | data[at + offset] & 0x3F
    least = 0x80 if width == 2 else 0x800 if width == 3 else 0x10000
    return code if least <= code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF else 0


@kernel
def in_ranges(ranges: int, count: int, code: int) -> bool:
    bounds, low, high = ints_at(ranges), 0, count
    while low < high:
        middle = (low + high) >> 1
        if bounds[2 * middle + 1] < code:
            low = middle + 1
        else:
            high = middle
    found: bool = low < count and bounds[2 * low] <= code
    return found


@kernel
def has_bit(bits: int, index: int) -> bool:
    found: bool = words_at(bits)[index >> 6] >> (index & 63) & 1 != 0
    return found


@kernel
def _side(nfa: Record, line: int, at: int, stop: int) -> int:
    if bytes_at(line)[at] < 0x80:
        return WORD_CHARACTER if is_word_byte(bytes_at(line)[at]) else NON_WORD
    code = wide_character(line, at, stop)
    if not code:
        return NOT_UTF8
    return WORD_CHARACTER if in_ranges(nfa.word_ranges, nfa.word_range_count, code) else NON_WORD


@kernel
def _word_looks(before: int, after: int) -> int:
    """One that needs no word character fails beside invalid UTF-8, so it never splits a character."""
    looks = (WORD_START_HALF if before == NON_WORD else 0) | (WORD_END_HALF if after == NON_WORD else 0)
    if (before == WORD_CHARACTER) != (after == WORD_CHARACTER):
        return looks | WORD | (WORD_START if after == WORD_CHARACTER else WORD_END)
    return looks | (NOT_WORD if before == after != NOT_UTF8 else 0)


@kernel
def _looks_behind(behind: Record, line: int, at: int) -> bool:
    found = at >= behind.length
    for distance in range(behind.length if found else 0):
        if not has_bit(behind.sets + 32 * distance, bytes_at(line)[at - 1 - distance]):
            found = False
            break
    holds: bool = found != behind.negated
    return holds


@kernel
def looks_at(nfa: Record, line: int, at: int, length: int, end_byte: int) -> int:
    """A bit for each of the NFA's assertions that holds. `end_byte` follows the line."""
    if not nfa.looks:
        return 0
    data = bytes_at(line)
    before = data[at - 1] + 0 if at else NO_BYTE
    after = data[at] + 0 if at < length else end_byte
    looks = _word_looks(int(is_word_byte(before)), int(is_word_byte(after)))
    if before == NO_BYTE:
        looks |= TEXT_START | LINE_START | CRLF_START
    elif before == LINE_FEED:
        looks |= LINE_START | CRLF_START
    elif before == RETURN and after != LINE_FEED:
        looks |= CRLF_START
    if after == NO_BYTE:
        looks |= TEXT_END | LINE_END | CRLF_END
    elif after == LINE_FEED:
        looks |= LINE_END | (CRLF_END if before != RETURN else 0)
    elif after == RETURN:
        looks |= CRLF_END
    if nfa.looks & UNICODE_LOOKS:
        lead = at - 1
        while lead > max(at - 4, 0) and is_continuation(data[lead]):
            lead -= 1
        left = _side(nfa, line, lead, at) if at else NON_WORD
        right = _side(nfa, line, at, length) if at < length else NON_WORD
        looks |= _word_looks(left, right) << UNICODE_SHIFT
    for number in range(nfa.behind_count):
        if _looks_behind(behind_at(nfa.behinds, number), line, at):
            looks |= 1 << (FIRST_BEHIND + number)
    holding: int = looks & nfa.looks
    return holding
