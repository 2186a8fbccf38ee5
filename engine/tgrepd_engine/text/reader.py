"""Turns a file's bytes into the text that is searched: byte-order marks and `-E`."""

from collections.abc import Callable

from tgrepd_engine.runtime.os_errors import describe
from tgrepd_engine.text.decoding import NewDecoder, find_decoder, unicode_decoder
from tgrepd_engine.text.kinds import IS_BIG_ENDIAN, IS_UTF16, MARK_SIZE, kind_by_mark

# ripgrep decodes in pieces of this size. That shows in its answers, as the size of its first read does,
# since a NUL byte hides the lines that arrive in the same read.
DECODED_PIECE = 8 * 1024


def transcode(raw: bytes) -> bytes:
    """A whole file as ripgrep sees it by default."""
    kind = kind_by_mark(int.from_bytes(raw[:MARK_SIZE], "little"))
    if not kind & IS_UTF16:
        return raw[MARK_SIZE:] if kind else raw
    return raw[2:].decode(_utf16_codec(kind), "replace").removeprefix("\ufeff").encode()


def _utf16_codec(kind: int) -> str:
    return "utf-16-be" if kind & IS_BIG_ENDIAN else "utf-16-le"


def _reads_as_ascii(label: str, sample: bytes) -> bool:
    """Whether these bytes of ASCII are the same text in this encoding."""
    new_decoder = find_decoder(label)
    return new_decoder is None or new_decoder().decode(sample, True) == sample.decode()


def is_utf16(label: str) -> bool:
    return not _reads_as_ascii(label, b"ab")


def has_shifts(label: str) -> bool:
    """As ISO-2022-JP has, where some control characters change what follows."""
    return not _reads_as_ascii(label, b"\x1b$B")


# Gives at most so many bytes, and none only at the end. Raises OSError or `ReadFailed`.
Read = Callable[[int], bytes]


class ReadFailed(Exception):
    """Unlike a bare OSError, this cannot have come from a consumer."""


def _read(read: Read, size: int) -> bytes:
    try:
        return read(size)
    except OSError as error:
        raise ReadFailed(describe(error)) from error


class TextReader:
    """Reads bytes as UTF-8, in the pieces that ripgrep would get."""

    __slots__ = ("_at_start", "_decoder", "_ready", "_source", "has_mark")

    def __init__(self, source: Read, new_decoder: NewDecoder | None, *, use_mark: bool) -> None:
        head = _read(source, MARK_SIZE)
        while 0 < len(head) < MARK_SIZE and (more := _read(source, MARK_SIZE - len(head))):
            head += more
        self._source = source
        self._decoder = new_decoder() if new_decoder else None
        self._at_start = True
        kind = kind_by_mark(int.from_bytes(head, "little")) if use_mark else 0
        self.has_mark = bool(kind)
        if kind & IS_UTF16:
            self._decoder = unicode_decoder(_utf16_codec(kind))
            head = head[2:]
        elif kind:
            head = b""
        self._ready = self._decode(head) if head and self._decoder else head

    def read(self, size: int) -> bytes:
        """At most `size` bytes, and none only at the end. Waits for no more than it must."""
        while not self._ready:
            if self._decoder is None:
                return _read(self._source, size)
            raw = _read(self._source, DECODED_PIECE)
            self._ready = self._decode(raw)
            if not raw:
                break
        piece, self._ready = self._ready[:size], self._ready[size:]
        return piece

    def _decode(self, raw: bytes) -> bytes:
        assert self._decoder is not None
        text = self._decoder.decode(raw, final=not raw)
        if text and self._at_start:
            self._at_start = False
            text = text.removeprefix("\ufeff")
        return text.encode()
