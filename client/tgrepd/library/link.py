"""Connects to a workspace's daemon. `trg` loads this, so it imports neither `socket` nor `json`."""

import _socket
import os

from tgrepd_platform import sockets
from tgrepd_platform.directories import is_private, runtime_directory
from tgrepd_platform.views import mounts_beneath
from tgrepd_protocol import PROTOCOL, VERSION, installed_at
from tgrepd_protocol.discovery import FROZEN, RECORD, SOCKET, activation_socket, state_directory
from tgrepd_protocol.plain_json import field, quote

_REPLY_BYTES = 1 << 16
_SHUTDOWN = b'{"jsonrpc":"2.0","id":0,"method":"shutdown"}\n'
_PING = b'{"jsonrpc":"2.0","id":0,"method":"cancel","params":{"id":0}}\n'
# A search may be long and silent, so after this much silence we ask whether the daemon is alive at all.
QUIET_SECONDS = 1
FROZEN_SECONDS = 8
# Above a root, these bear on what is ignored in it.
_IGNORE_SOURCES = (".ignore", ".rgignore", ".gitignore", ".git", ".jj")


class Link(_socket.socket):
    """A connection to a daemon. `root` is how that daemon spells the workspace's path."""

    root = ""


def open_link(path: str) -> Link:
    connection = Link(_socket.AF_UNIX)
    try:
        sockets.widen_buffers(connection)
        connection.setblocking(False)  # A full backlog is a refusal, not a wait.
        connection.connect(path)
        connection.setblocking(True)
        sockets.limit_waits(connection, receiving=QUIET_SECONDS, sending=FROZEN_SECONDS)
    except OSError:
        connection.close()
        raise
    return connection


def _tell(path: str, request: bytes) -> None:
    """Raises TimeoutError if the daemon is frozen, as by Ctrl-Z, and warns later clients of that."""
    from tgrepd_platform.processes import is_suspended

    connection = open_link(path)
    try:
        if is_suspended(sockets.peer_pid(connection)):
            raise TimeoutError("it is suspended")
        connection.settimeout(FROZEN_SECONDS)
        connection.sendall(request)
        connection.recv(_REPLY_BYTES)
    except TimeoutError:
        os.close(os.open(f"{os.path.dirname(path)}/{FROZEN}", os.O_CREAT, 0o600))
        raise
    finally:
        connection.close()


def require_alive(connection: _socket.socket) -> None:
    """Raises TimeoutError if the daemon is frozen."""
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


def _is_older(record: bytes) -> bool:
    """Versions, and then installations, have one order, so no two keep replacing each other's daemons."""

    def release(version: str) -> list[int]:
        return [int(part) for part in version.split(".") if part.isdigit()]

    theirs = release(field(record, "version").strip('"')), int(field(record, "installed_at") or 0)
    return theirs < (release(VERSION), installed_at())


def _ignore_sources_above(directory: str) -> list[str]:
    found: list[str] = []
    while directory != "/":
        directory = os.path.dirname(directory)
        found += filter(os.path.exists, (f"{directory}/{name}" for name in _IGNORE_SOURCES))
    return found


def _gives_same_answers(root: str, other: str) -> bool:
    """Whether another path to a workspace, such as a bind mount, has the same files and rules."""
    return (
        os.path.samefile(root, other)
        and mounts_beneath(root) == mounts_beneath(other)
        and not (_ignore_sources_above(root) or _ignore_sources_above(other))
    )


def _connect_by_record(root: str, *, as_it_is: bool) -> Link | None:
    directory = state_directory(root)
    with open(f"{directory}/{RECORD}", "rb", buffering=0) as file:
        record = file.read()
    path, its_root = f"{directory}/{SOCKET}", root
    if b'"root":' + quote(root) not in record:
        import json

        its_root = json.loads(record)["root"]
    if as_it_is:
        if not os.path.samefile(root, its_root):
            return None
    elif os.access(f"{directory}/{FROZEN}", os.F_OK):
        return None
    elif field(record, "automatic") == "true" and _is_older(record):
        _tell(path, _SHUTDOWN)
        return None
    else:
        is_same_place = its_root == root or _gives_same_answers(root, its_root)
        if field(record, "protocol") != str(PROTOCOL) or not is_same_place:
            return None
    connection = open_link(path)
    connection.root = its_root
    return connection


def connect(root: str, *, as_it_is: bool = False) -> Link | None:
    """A connection to the daemon that can answer for the workspace `root`, if there is one.

    An older daemon that a client started is asked to leave, so that ours can take its place. With
    `as_it_is`, any daemon of that workspace will do.
    """
    if not is_private(runtime_directory()):
        return None
    try:
        return _connect_by_record(root, as_it_is=as_it_is)
    except (OSError, ValueError):
        pass
    try:
        connection = open_link(activation_socket(root))
    except OSError:
        return None
    connection.root = root
    return connection
