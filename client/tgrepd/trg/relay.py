"""Passes a daemon's output on to this process's own."""

from tgrepd.library.link import Link, receive
from tgrepd.trg.invocation import write_all
from tgrepd_platform.sockets import splice, widen_pipe
from tgrepd_protocol.plain_json import field

_HEADER_BYTES, _CHUNK_BYTES = 1 << 16, 1 << 18


class Piece:
    """Output that the daemon has announced, and how much of it has been written."""

    def __init__(self, message: bytes) -> None:
        self.length, self.digest = int(field(message, "length")), field(message, "xxh3").strip('"')
        self.written = 0


# By descriptor.
Shown = dict[int, list[Piece]]


def relay(connection: Link, request: bytes, shown: Shown) -> int | None:
    """The exit code, or None if the daemon did not finish."""
    try:
        connection.sendall(request)
    except OSError:
        return None
    pending = b""
    while True:
        while (end := pending.find(b"\n")) < 0:
            if not (data := _more(connection, _HEADER_BYTES)):
                return None
            pending += data
        message = pending[:end]
        if not (descriptor := int(field(message, "fd") or 0)):
            return int(code) if (code := field(message, "exit_code")) else None
        piece = Piece(message)
        if piece.length >= _CHUNK_BYTES and not shown[descriptor]:
            widen_pipe(descriptor)
        shown[descriptor].append(piece)
        data, pending = pending[end + 1 : end + 1 + piece.length], pending[end + 1 + piece.length :]
        write_all(descriptor, data)
        piece.written = len(data)
        while piece.written < piece.length:
            if not (moved := _move(connection, descriptor, piece.length - piece.written)):
                return None
            piece.written += moved


def _more(connection: Link, most: int) -> bytes:
    try:
        return receive(connection, most)
    except OSError:
        return b""


def _move(connection: Link, descriptor: int, most: int) -> int:
    """Returns how many bytes went from the daemon to the descriptor: 0 if it is gone."""
    if moved := splice(connection, descriptor, most):
        return moved
    write_all(descriptor, data := _more(connection, min(most, _CHUNK_BYTES)))
    return len(data)
