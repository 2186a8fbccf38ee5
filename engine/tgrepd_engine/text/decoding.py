"""`-E`: decoders that follow the WHATWG Encoding standard, as ripgrep's do.

Python's codecs agree with it on UTF-8 and UTF-16. In the legacy encodings they differ over rare characters,
and over how many bytes one error swallows, so `endec` decodes those: it wraps the crate that ripgrep uses.
"""

import codecs
import re
from collections.abc import Callable
from functools import partial
from typing import Protocol

from tgrepd_protocol.errors import InvalidInput

_LAST_SHIFT = re.compile(rb"(?s:.*)(\x1b(?:\([BIJ]|\$[@B]))")
# In these, ripgrep drops half a character at the end of a file, unless it came in a read of its own.
_DROP_LAST_LEAD = ("big5", "euc-kr", "shift_jis")


class Decoder(Protocol):
    def decode(self, input: bytes, final: bool = False) -> str: ...


NewDecoder = Callable[[], Decoder]


def find_decoder(label: str) -> NewDecoder | None:
    """The decoder for a WHATWG encoding label; None for `auto` and `none`."""
    if label in ("auto", "none"):
        return None
    import webencodings

    encoding = webencodings.lookup(label) if label.isascii() else None
    if encoding is None or encoding.name == "replacement":
        raise InvalidInput(f"unknown encoding: {label}")
    if encoding.name.startswith("utf-"):
        return partial(unicode_decoder, encoding.name)
    from importlib.util import find_spec

    if find_spec("endec") is None:
        raise InvalidInput(f"the encoding {label} needs a package that is not installed: pip install endec")
    return partial(_LegacyDecoder, encoding.name)


def unicode_decoder(name: str) -> Decoder:
    return codecs.getincrementaldecoder(name)("replace")


class _LegacyDecoder:
    """`endec` takes only whole texts, so it gets whole lines: no character spans a line feed or a NUL."""

    def __init__(self, name: str) -> None:
        import endec

        self._decode = partial(endec.decode, encoding=name, errors="replace", bom="ignore")
        self._name = name
        self._last_read = 0
        self._held = bytearray()
        # Brings a new decoder to the state that the last lines ended in, and gives one character.
        self._lead_in = b"\n"

    def decode(self, input: bytes, final: bool = False) -> str:
        if final:
            rest = self._lead_in + self._held + input
            self._held.clear()
            return self._finish(rest, len(input) or self._last_read)
        self._last_read = len(input)
        cut = max(input.rfind(b"\n"), input.rfind(b"\0")) + 1
        if not cut:
            self._held += input
            return ""
        lines = self._lead_in + self._held + input[:cut]
        self._held[:] = input[cut:]
        if self._name == "iso-2022-jp" and (shift := _LAST_SHIFT.match(lines)):
            self._lead_in = shift[1] + b"\n"
        return self._decode(lines)[1:]

    def _finish(self, rest: bytes, last_read: int) -> str:
        text = self._decode(rest)
        # Only the first half of a character swallows a further bad byte.
        if self._name in _DROP_LAST_LEAD and last_read > 1 and self._decode(rest + b"\xff") == text:
            return text[1:-1]
        return text[1:]
