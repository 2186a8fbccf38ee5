"""Formats as data: the parts that programs are made of, and their assembly for the format kernel.

A program is a list of parts. `bytes` stand for themselves, and the functions here name fields of the
`kernels.output.layout.Printer`.
"""

from array import array
from typing import NamedTuple

from tgrepd_engine.kernels.boundary import address_of
from tgrepd_engine.kernels.output import layout
from tgrepd_engine.kernels.output.layout import Printer
from tgrepd_engine.search.hits import PADDING


class Operation(NamedTuple):
    code: int
    operand: int | bytes = 0
    extent: int = 0


Part = bytes | list[Operation]


def _on_field(code: int, field: str, extent: int = 0) -> list[Operation]:
    return [Operation(code, getattr(Printer, field).offset, extent)]


def sequence(*parts: Part) -> list[Operation]:
    """Neighbouring constants become one."""
    operations: list[Operation] = []
    constant = b""
    for part in (*parts, None):
        if isinstance(part, bytes):
            constant += part
        elif part != []:
            operations += [Operation(layout.CONSTANT, constant, len(constant))] * bool(constant) + (
                part or []
            )
            constant = b""
    return operations


def number(field: str) -> list[Operation]:
    return _on_field(layout.NUMBER, field)


def text(field: str) -> list[Operation]:
    return _on_field(layout.TEXT, field)


def quoted(field: str) -> list[Operation]:
    """The inside of a JSON string, with U+FFFD for what is not UTF-8."""
    return _on_field(layout.QUOTED, field)


def base64(field: str) -> list[Operation]:
    return _on_field(layout.BASE64, field)


def _choice(code: int, field: str, then: list[Part], otherwise: list[Part]) -> list[Operation]:
    first, second = sequence(*then), sequence(*otherwise)
    first += [Operation(layout.SKIP, 0, len(second))] * bool(second)
    return _on_field(code, field, len(first)) + first + second


def if_set(field: str, then: list[Part], otherwise: list[Part] | None = None) -> list[Operation]:
    return _choice(layout.SKIP_UNLESS_SET, field, then, otherwise or [])


def if_utf8(field: str, then: list[Part], otherwise: list[Part]) -> list[Operation]:
    return _choice(layout.SKIP_UNLESS_UTF8, field, then, otherwise)


def each_span(within: str, *parts: Part) -> list[Operation]:
    """With commas between. Spans are cut to the text `within`, and their offsets count from its start."""
    body = sequence(*parts, if_set("more_spans", [b","]))
    return [
        *_on_field(layout.SKIP_UNLESS_SPAN, within, len(body) + 1),
        *body,
        Operation(layout.SKIP, 0, -len(body) - 2),
    ]


class Format:
    """`programs` and `settings` are the fields of a `Printer`, which starts as a copy of `template`."""

    def __init__(self, programs: dict[str, list[Part]], **settings: int) -> None:
        words, constants = array("q", (layout.END, 0, 0)), bytearray()
        for name, parts in programs.items():
            if operations := sequence(*parts):
                settings[name] = len(words) // len(Operation._fields)
                for code, operand, extent in (*operations, Operation(layout.END)):
                    words.extend((code, len(constants) if isinstance(operand, bytes) else operand, extent))
                    constants += operand if isinstance(operand, bytes) else b""
        self._operations, self._constants = bytes(words), bytes(constants) + PADDING
        self.template = Printer(address_of(self._operations), address_of(self._constants), **settings)
