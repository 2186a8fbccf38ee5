"""The format kernel's primitives as library calls. `compiled.py` has a kernel for each."""

from binascii import b2a_base64
from ctypes import c_int64, c_uint8, memmove, sizeof, string_at
from typing import Any

import msgspec

from tgrepd_engine.kernels.output.layout import FLUSH, Operation
from tgrepd_engine.kernels.search.layout import File, Line, Span

# A `layout.Printer`. Here it also has `pieces`, its output so far, and `ask`, which `callback` stands for.
Printer = Any


def _records_of(layout: Any) -> Any:
    size, from_address = sizeof(layout), layout.from_address
    return lambda address, index: from_address(address + size * index)


file_at, line_at, span_at, operation_at = map(_records_of, (File, Line, Span, Operation))


def printer_at(printer: Any, index: int) -> Printer:
    return printer


def word_at(address: int) -> int:
    return c_int64.from_address(address).value


def byte_at(address: int) -> int:
    return c_uint8.from_address(address).value


def copy(target: int, start: int, end: int) -> int:
    """Returns where the copy ends."""
    memmove(target, start, end - start)
    return target + end - start


def is_plain_ascii(start: int, end: int) -> bool:
    """Whether each byte is a character of its own to the eye, which a CR before an LF is not."""
    text = string_at(start, end - start)
    return text.isascii() and b"\r" not in text


def is_utf8(start: int, end: int) -> bool:
    text = string_at(start, end - start)
    return text.isascii() or text.decode(errors="replace").encode() == text


def ask(printer: Printer, question: int, start: int, end: int) -> int:
    answer: int = printer.ask(question, start, end)
    return answer


def _put_bytes(printer: Printer, data: bytes) -> None:
    printer.pieces.append(data)
    printer.used += len(data)
    if printer.used >= printer.room:
        ask(printer, FLUSH, 0, 0)


def put(printer: Printer, start: int, end: int) -> None:
    _put_bytes(printer, string_at(start, end - start))


def put_number(printer: Printer, number: int) -> None:
    _put_bytes(printer, b"%d" % number)


def put_quoted(printer: Printer, start: int, end: int) -> None:
    """As the inside of a JSON string, with U+FFFD for what is not UTF-8."""
    _put_bytes(printer, msgspec.json.encode(string_at(start, end - start).decode(errors="replace"))[1:-1])


def put_base64(printer: Printer, start: int, end: int) -> None:
    _put_bytes(printer, b2a_base64(string_at(start, end - start), newline=False))
