"""Socket activation and readiness notification. See sd_listen_fds(3) and sd_notify(3)."""

import os
import socket
from contextlib import suppress

from tgrepd_protocol.errors import InvalidInput

_FIRST_DESCRIPTOR = 3


def inherited_socket() -> socket.socket | None:
    if os.environ.get("LISTEN_PID") != str(os.getpid()):
        return None
    listener = socket.socket(fileno=_FIRST_DESCRIPTOR)
    is_unix_stream = (listener.family, listener.type) == (socket.AF_UNIX, socket.SOCK_STREAM)
    # An abstract socket's name is bytes. It has no permissions, so any user could connect.
    if os.environ.get("LISTEN_FDS") != "1" or not is_unix_stream or isinstance(listener.getsockname(), bytes):
        raise InvalidInput("socket activation needs exactly one Unix stream socket with a path")
    listener.set_inheritable(False)
    os.chmod(listener.getsockname(), 0o600)
    return listener


def notify(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.sendto(state.encode(), "\0" + address[1:] if address[0] == "@" else address)
