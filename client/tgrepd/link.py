"""Connects to a workspace's daemon. `trg` loads this, so it uses only the C halves of socket and json."""

import _json
import _socket

from tgrepd_protocol import PROTOCOL, VERSION
from tgrepd_protocol.discovery import RECORD, SOCKET, trusted_sockets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_RECORD_BYTES = 1 << 16
_SHUTDOWN = b'{"jsonrpc":"2.0","id":0,"method":"shutdown"}\n'
_SHUTDOWN_SECONDS = 2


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


def connect(root: str, *, any_version: bool = False) -> _socket.socket | None:
    """A connection to the daemon that serves `root`, if one does.

    A daemon that a client of another version started is asked to leave, so that ours can take its place.
    """
    for path in trusted_sockets(root):
        connection = None
        try:
            connection = _socket.socket(_socket.AF_UNIX)
            connection.setblocking(False)  # A full backlog is a refusal, not a wait.
            connection.connect(path)
            connection.setblocking(True)
            record = _record_beside(path)
            if record.get("root", root) != root:
                pass  # The workspace was moved, socket and all.
            elif any_version or (record.get("version"), record.get("protocol")) == (VERSION, PROTOCOL):
                return connection
            elif record.get("automatic"):
                connection.settimeout(_SHUTDOWN_SECONDS)
                connection.sendall(_SHUTDOWN)
                connection.recv(_RECORD_BYTES)
            elif record.get("protocol", PROTOCOL) == PROTOCOL:
                return connection
        except OSError:
            pass
        if connection:
            connection.close()
    return None
