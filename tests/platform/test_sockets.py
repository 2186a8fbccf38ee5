"""The macOS branches run here on Linux's sockets, which take the same buffer options."""

import os
import socket

from tgrepd_platform import sockets


def test_a_macs_small_buffers_are_widened(monkeypatch):
    monkeypatch.setattr(sockets.sys, "platform", "darwin")
    with socket.socket(socket.AF_UNIX) as connection:
        options = (socket.SO_SNDBUF, socket.SO_RCVBUF)
        for option in options:
            connection.setsockopt(socket.SOL_SOCKET, option, 8192)
        sockets.widen_buffers(connection)
        assert min(connection.getsockopt(socket.SOL_SOCKET, option) for option in options) >= 1 << 18


def test_the_peer_is_known():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        assert sockets.peer_pid(ours) == os.getpid()
