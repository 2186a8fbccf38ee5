"""The format kernel's primitives as kernels, and the format kernel compiled with them.

Every text has MARGIN readable bytes after it, and the output that many past its `room`. So short pieces are
copied a whole vector at a time.
"""

from types import FunctionType
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from tgrepd_engine.kernels.machine import (
    LANES,
    WORD,
    Record,
    bytes_at,
    copy_lanes,
    entry_point,
    first_lanes,
    has_non_ascii,
    kernel,
    lanes_equal,
    lanes_within,
    lowest_bit,
    memchr,
    memmove,
    operation,
    records_of,
    words_at,
)
from tgrepd_engine.kernels.output import format, layout, line_text, programs
from tgrepd_engine.kernels.search.records import file_at, line_at, span_at  # noqa: F401 (primitives too)

printer_at, operation_at = records_of(layout.Printer), records_of(layout.Operation)

FLUSH = layout.FLUSH
QUOTE, BACKSLASH, RETURN, ZERO, EQUALS, PLUS, SLASH, UPPER_A, LOWER_A, LOWER_U = b'"\\\r0=+/Aau'
FIRST_NON_ASCII = 0x80
TEN = np.uint64(10)
# The letters that JSON has for the bytes from backspace on, with the first lowest. A vertical tab has none.
BACKSPACE, ESCAPE_LETTERS = ord("\b"), int.from_bytes(b"btn\0fr", "little")
REPLACEMENT_CHARACTER = int.from_bytes("\ufffd".encode(), "little")


@operation(types.int64, 4)
def _call(builder: Any, function: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(WORD, [WORD] * len(arguments))
    return builder.call(builder.inttoptr(function, kind.as_pointer()), arguments)


@kernel
def word_at(address: int) -> int:
    word: int = words_at(address)[0]
    return word


@kernel
def byte_at(address: int) -> int:
    byte: int = bytes_at(address)[0] + 0
    return byte


@kernel
def copy(target: int, start: int, end: int) -> int:
    memmove(target, start, end - start)
    return target + end - start


@kernel
def is_plain_ascii(start: int, end: int) -> bool:
    return not has_non_ascii(start, end - start) and not memchr(start, RETURN, end - start)


@kernel
def _sequence_length(start: int, end: int) -> int:
    """Of a character that is not ASCII. Negative if it is broken: so many bytes make one U+FFFD."""
    lead = byte_at(start)
    if not 0xC2 <= lead <= 0xF4:
        return -1
    # The second byte rules out overlong forms, surrogates, and whatever lies past U+10FFFF.
    low = 0xA0 if lead == 0xE0 else 0x90 if lead == 0xF0 else 0x80
    high = 0x9F if lead == 0xED else 0x8F if lead == 0xF4 else 0xBF
    length = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    for taken in range(1, length):
        if start + taken == end or not low <= byte_at(start + taken) <= high:
            return -taken
        low, high = 0x80, 0xBF
    return length


@kernel
def is_utf8(start: int, end: int) -> bool:
    while start < end:
        high = lanes_within(start, 0, FIRST_NON_ASCII, 0x7F) & first_lanes(end - start)
        start += lowest_bit(high)
        if high:
            length = _sequence_length(start, end)
            if length < 0:
                return False
            start += length
    return True


@kernel
def ask(printer: Record, question: int, start: int, end: int) -> int:
    answer: int = _call(printer.callback, question, start, end)
    return answer


@kernel
def _advance(printer: Record, length: int) -> None:
    printer.used += length
    if printer.used >= printer.room:
        ask(printer, FLUSH, 0, 0)


@kernel
def put(printer: Record, start: int, end: int) -> None:
    while start < end:
        copy_lanes(printer.output + printer.used, start)
        _advance(printer, min(end - start, LANES))
        start += LANES


@kernel
def put_number(printer: Record, number: int) -> None:
    target = bytes_at(printer.output + printer.used)
    digits, limit = 1, 10
    while number >= limit and digits < 19:
        digits, limit = digits + 1, limit * 10
    # LLVM would make vector code of a counted loop, and set that up for every program that is run.
    rest, place = np.uint64(number), digits - 1
    while rest >= TEN:
        target[place] = np.uint64(ZERO) + rest % TEN
        rest, place = rest // TEN, place - 1
    target[0] = np.uint64(ZERO) + rest
    _advance(printer, digits)


@kernel
def _put_escape(printer: Record, byte: int) -> None:
    target = bytes_at(printer.output + printer.used)
    letter = byte
    if byte < QUOTE:
        letter = ESCAPE_LETTERS >> 8 * (byte - BACKSPACE) & 0xFF if BACKSPACE <= byte <= RETURN else 0
    target[0], target[1] = BACKSLASH, letter or LOWER_U
    if not letter:
        target[2], target[3], target[4] = ZERO, ZERO, ZERO + (byte >> 4)
        target[5] = (ZERO if byte & 15 < 10 else LOWER_A - 10) + (byte & 15)
    _advance(printer, 2 if letter else 6)


@kernel
def put_quoted(printer: Record, start: int, end: int) -> None:
    while start < end:
        # Bytes from 0x80 wrap round to the controls.
        special = lanes_within(start, 0, FIRST_NON_ASCII, 0x9F)
        special |= lanes_equal(start, QUOTE) | lanes_equal(start, BACKSLASH)
        plain = min(lowest_bit(special), end - start)
        put(printer, start, start + plain)
        start += plain
        if start == end or not special:
            continue
        if byte_at(start) < FIRST_NON_ASCII:
            _put_escape(printer, byte_at(start))
            start += 1
            continue
        length = _sequence_length(start, end)
        if length > 0:
            put(printer, start, start + length)
        else:
            words_at(printer.output + printer.used)[0] = REPLACEMENT_CHARACTER
            _advance(printer, 3)
        start += abs(length)


@kernel
def _base64_digit(value: int) -> int:
    if value < 52:
        return UPPER_A + value if value < 26 else LOWER_A + value - 26
    return ZERO + value - 52 if value < 62 else PLUS if value == 62 else SLASH


@kernel
def put_base64(printer: Record, start: int, end: int) -> None:
    for at in range(start, end, 3):
        count = min(end - at, 3)
        bits = (byte_at(at) << 16 | byte_at(at + 1) << 8 | byte_at(at + 2)) & -1 << 8 * (3 - count)
        target = bytes_at(printer.output + printer.used)
        for place in range(4):
            target[place] = _base64_digit(bits >> 18 - 6 * place & 63) if place <= count else EQUALS
        _advance(printer, 4)


def _as_kernels() -> dict[str, Any]:
    """A kernel for each of the format's functions, in which a primitive's name means the one above."""
    modules = programs, line_text, format
    namespace = {name: value for module in modules for name, value in vars(module).items()} | globals()
    for module in modules:
        for name, function in vars(module).items():
            if isinstance(function, FunctionType) and function.__module__ == module.__name__:
                namespace[name] = kernel(FunctionType(function.__code__, namespace))
    return namespace


_write_hits = _as_kernels()["write_hits"]


@entry_point
def write_hits(printer: int, files: int, file_count: int, lines: int, first: int, stop: int) -> int:
    return int(_write_hits(printer, files, file_count, lines, first, stop))
