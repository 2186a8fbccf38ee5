"""The kernel that prints lines as `path:number:text`."""

from tgrepd_engine.kernels.files.records import names_at
from tgrepd_engine.kernels.machine import bytes_at, entry_point, kernel, memmove, scratch_at, words_at
from tgrepd_engine.kernels.output.layout import BREAKS, NUL_AFTER_PATH, WITH_NUMBER, WITH_PATH
from tgrepd_engine.kernels.search.layout import CONTEXT
from tgrepd_engine.kernels.search.records import line_at

COLON, DASH, LINE_FEED, ZERO = b":-\n0"
# The most that separators, a line number and a break add to a line.
LONGEST_TRIMMINGS = 24


@kernel
def print_number(target: int, number: int) -> int:
    digits, rest = 1, number
    while rest >= 10:
        digits, rest = digits + 1, rest // 10
    for place in range(digits - 1, -1, -1):
        bytes_at(target)[place] = ZERO + number % 10
        number //= 10
    return digits


@entry_point
def render(
    scratch_address: int,
    first: int,
    stop: int,
    names_address: int,
    prefix: int,
    prefix_length: int,
    cut: int,
    style: int,
    target: int,
) -> int:
    """Print the lines from `first` to `stop`, and return the length. With no `target`, only bound it.

    A path is `prefix`, and then the file's name less its first `cut` bytes.
    """
    scratch, names = scratch_at(scratch_address, 0), names_at(names_address, 0)
    starts, out = words_at(names.starts), bytes_at(target)
    used = 0
    for index in range(first, stop):
        line = line_at(scratch.lines, index)
        position = line.position
        name_length = starts[position + 1] - starts[position] - 1 - cut
        if not target:
            used += prefix_length + name_length + line.end - line.start + LONGEST_TRIMMINGS
            continue
        if style & BREAKS and index > first:
            previous = line_at(scratch.lines, index - 1)
            if previous.position != position or previous.number + 1 != line.number:
                out[used], out[used + 1], out[used + 2] = DASH, DASH, LINE_FEED
                used += 3
        separator = DASH if line.flags & CONTEXT else COLON
        if style & WITH_PATH:
            if prefix_length:
                memmove(target + used, prefix, prefix_length)
            memmove(target + used + prefix_length, names.text + starts[position] + cut, name_length)
            used += prefix_length + name_length + 1
            out[used - 1] = 0 if style & NUL_AFTER_PATH else separator
        if style & WITH_NUMBER:
            used += print_number(target + used, line.number) + 1
            out[used - 1] = separator
        memmove(target + used, scratch.output + line.start, line.end - line.start)
        used += line.end - line.start
    return used
