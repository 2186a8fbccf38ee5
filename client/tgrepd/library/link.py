"""Connects to a workspace's daemon. `trg` loads this, so it uses only the C halves of socket and json."""

import _json
import _socket
import sys

from tgrepd_protocol import PROTOCOL, VERSION
from tgrepd_protocol.discovery import RECORD, SOCKET, trusted_sockets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_RECORD_BYTES = 1 << 16
_SHUTDOWN = b'{"jsonrpc":"2.0","id":0,"method":"shutdown"}\n'
_PING = b'{"jsonrpc":"2.0","id":0,"method":"cancel","params":{"id":0}}\n'
# A search may be long and silent, so after this much silence we ask whether the daemon is alive at all.
QUIET_SECONDS = 2
FROZEN_SECONDS = 8


class _Options:
    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


_scan = _json.make_scanner(_Options)  # type: ignore[arg-type]


def parse_object(text: bytes) -> "dict[str, Any]":
    """Raises ValueError for anything but a JSON object."""
    try:
        value = _scan(text.decode().lstrip(), 0)[0]
    except (StopIteration, SystemError, RecursionError):
        # Without the `json` package, the scanner cannot make its usual error.
        value = None
    if not isinstance(value, dict):
        raise ValueError("not a JSON object")
    return value


def _record_beside(socket_path: str) -> "dict[str, Any]":
    """Empty while systemd holds the socket for a daemon that has not started."""
    try:
        with open(socket_path.removesuffix(SOCKET) + RECORD, "rb", buffering=0) as file:
            return parse_object(file.read(_RECORD_BYTES))
    except (OSError, ValueError):
        return {}


def _open(path: str) -> _socket.socket:
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.setblocking(False)  # A full backlog is a refusal, not a wait.
        connection.connect(path)
        connection.setblocking(True)
        # Unlike `settimeout`, these cost no further system call. The value is a `struct timeval`.
        for option, seconds in ((_socket.SO_RCVTIMEO, QUIET_SECONDS), (_socket.SO_SNDTIMEO, FROZEN_SECONDS)):
            connection.setsockopt(_socket.SOL_SOCKET, option, seconds.to_bytes(8, sys.byteorder) + bytes(8))
    except OSError:
        connection.close()
        raise
    return connection


def _tell(path: str, request: bytes) -> None:
    connection = _open(path)
    try:
        connection.settimeout(FROZEN_SECONDS)
        connection.sendall(request)
        connection.recv(_RECORD_BYTES)
    finally:
        connection.close()


def require_alive(connection: _socket.socket) -> None:
    """Raises TimeoutError if the daemon is frozen, as by Ctrl-Z."""
    try:
        _tell(connection.getpeername(), _PING)
    except (FileNotFoundError, ConnectionError):
        return  # It is stopping, or its socket was removed: it answers or hangs up soon.


def receive(connection: _socket.socket, size: int) -> bytes:
    """Some bytes. Raises OSError if the daemon is gone or frozen."""
    while True:
        try:
            data = connection.recv(size)
        except BlockingIOError:
            require_alive(connection)
            continue
        if not data:
            raise ConnectionResetError("the daemon closed the connection")
        return data


def connect(root: str, *, any_version: bool = False) -> _socket.socket | None:
    """A connection to the daemon that serves `root`, if one does.

    A daemon that a client of another version started is asked to leave, so that ours can take its place.
    """
    for path in trusted_sockets(root):
        record = _record_beside(path)
        # A workspace that was moved takes its socket along.
        if record.get("root", root) != root:
            continue
        try:
            if record.get("automatic") and record.get("version") != VERSION and not any_version:
                _tell(path, _SHUTDOWN)
            elif record.get("protocol", PROTOCOL) == PROTOCOL or any_version:
                return _open(path)
        except OSError:
            continue
    return None
