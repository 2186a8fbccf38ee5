"""The kinds of value that a flag can take."""

import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from tgrepd_engine.ripgrep.colors import parse_spec
from tgrepd_engine.text.decoding import find_decoder
from tgrepd_protocol.errors import InvalidInput

# ripgrep refuses numbers from the first. Past the second they all mean "no limit", and sums of them
# still fit a kernel's integers.
NUMBER_LIMIT = 2**64
LARGEST_NUMBER = 2**60
SIZE_SHIFTS = {"": 0, "K": 10, "M": 20, "G": 30}
ESCAPES = {b"0": b"\0", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"\\": b"\\"}


class Value(NamedTuple):
    """`name` stands for the value in help. Shells complete `choices`, and the names PATH and TYPE."""

    name: str
    parse: Callable[[str], Any]
    choices: tuple[str, ...] = ()


def utf8(text: str) -> str:
    """Text is UTF-8 in any locale. In an ASCII one, Python hands over its other bytes as surrogates."""
    try:
        return text.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise InvalidInput(f"{text!a} is not valid UTF-8") from None


def file_name(text: str) -> str:
    try:
        if b"\0" not in os.fsencode(text):
            return text
    except UnicodeEncodeError:
        pass
    raise InvalidInput(f"{text!a} cannot be the name of a file")


def _number(digits: str, shift: int = 0) -> int:
    digits = digits.lstrip("0") or "0"
    if len(digits) > len(str(NUMBER_LIMIT)) or int(digits) << shift >= NUMBER_LIMIT:
        raise InvalidInput("the number is too large")
    return min(int(digits) << shift, LARGEST_NUMBER)


def _count(text: str) -> int:
    digits = text.removeprefix("+")
    if not (digits.isascii() and digits.isdigit()):
        raise InvalidInput(f"'{text}' is not a whole number")
    return _number(digits)


def _size(text: str) -> int:
    parts = re.fullmatch(r"([0-9]+)([KMG]?)", text)
    if parts is None:
        raise InvalidInput(f"'{text}' is not a size: write digits, then K, M, G or nothing")
    return _number(parts[1], SIZE_SHIFTS[parts[2]])


def _unescape(text: str) -> bytes:
    return re.sub(
        rb"\\(?:([0nrt\\])|x([0-9a-fA-F]{2}))",
        lambda escape: ESCAPES[escape[1]] if escape[1] else bytes([int(escape[2], 16)]),
        utf8(text).encode(),
    )


def _one_byte(text: str) -> bytes:
    separator = _unescape(text)
    if len(separator) > 1:
        raise InvalidInput(f"'{text}' is {len(separator)} bytes long, and must be one")
    return separator


def _encoding(label: str) -> str:
    find_decoder(label)
    return label


def _type_name(name: str) -> str:
    if not name.isalnum():
        raise InvalidInput(f"unrecognized file type: {name}")
    return name


def choice(name: str, *choices: str) -> Value:
    def parse(text: str) -> str:
        if text not in choices:
            raise InvalidInput(f"'{text}' is not one of {', '.join(choices)}")
        return text

    return Value(name, parse, choices)


BYTE = Value("BYTE", _one_byte)
COLOR_SPEC = Value("SPEC", parse_spec)
COUNT = Value("NUM", _count)
ENCODING = Value("ENCODING", _encoding, ("auto", "none", "utf-8", "utf-16le", "utf-16be", "latin1"))
GLOB = Value("GLOB", utf8)
PATH = Value("PATH", file_name)
PATTERN = Value("PATTERN", utf8)
SEPARATOR = Value("TEXT", _unescape)
SIZE = Value("SIZE", _size)
TEXT = Value("TEXT", utf8)
TYPE = Value("TYPE", _type_name)
