"""Sockets and pipes, below what is portable. `trg` loads this, so it uses only the C half of `socket`."""

import _socket
import os
import sys

# macOS gives a Unix socket 8 KiB each way unless asked. Linux's default is already this large.
_BUFFER_BYTES = 1 << 18
_PIPE_BYTES = 1 << 20
# macOS's, from <sys/un.h>.
SOL_LOCAL, LOCAL_PEERPID = 0, 2

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol

    class HasOptions(Protocol):
        def getsockopt(self, level: int, option: int, size: int, /) -> bytes: ...
        def setsockopt(self, level: int, option: int, value: int, /) -> None: ...


def widen_buffers(connection: "HasOptions") -> None:
    if sys.platform == "darwin":
        for option in (_socket.SO_SNDBUF, _socket.SO_RCVBUF):
            connection.setsockopt(_socket.SOL_SOCKET, option, _BUFFER_BYTES)


def widen_pipe(descriptor: int) -> None:
    """So that its writer and reader take fewer turns. What is no pipe stays as it is."""
    if sys.platform == "linux":
        import fcntl

        try:
            fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        except OSError:
            return


def splice(connection: _socket.socket, descriptor: int, most: int) -> int:
    """Moves bytes into a pipe without copying them, and returns how many: 0 if that cannot be done."""
    if sys.platform == "linux":
        try:
            return os.splice(connection.fileno(), descriptor, most)
        except OSError:
            return 0
    else:
        return 0


def limit_waits(connection: _socket.socket, *, receiving: int, sending: int) -> None:
    """In seconds. Unlike `settimeout`, this adds no system call to each read and write."""
    for option, seconds in ((_socket.SO_RCVTIMEO, receiving), (_socket.SO_SNDTIMEO, sending)):
        timeval = seconds.to_bytes(8, sys.byteorder) + bytes(8)
        connection.setsockopt(_socket.SOL_SOCKET, option, timeval)


def peer_pid(connection: "HasOptions") -> int:
    """The process at the other end, or 0 if it is in a PID namespace that ours cannot see."""
    if sys.platform == "darwin":
        return int.from_bytes(connection.getsockopt(SOL_LOCAL, LOCAL_PEERPID, 4), sys.byteorder)
    else:
        # A `struct ucred` is the pid, the user and the group.
        return int.from_bytes(
            connection.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)[:4], sys.byteorder
        )
