"""Who is at the other end of a connection, and what they may ask."""

import asyncio
import hmac
import os
import socket
from typing import Any

from tgrepd_daemon.rpc.connection import Connection
from tgrepd_daemon.rpc.service import Service
from tgrepd_engine.runtime.job import Job
from tgrepd_platform.sandbox import is_seatbelted
from tgrepd_platform.sockets import peer_pid, widen_buffers
from tgrepd_platform.views import view_of
from tgrepd_protocol.errors import Busy, InvalidRequest, OtherView, Unauthorized
from tgrepd_protocol.framing import MAX_BATCH_ROW_BYTES, MAX_CONNECTIONS, MAX_REQUEST_BYTES

_AUTH_SECONDS = 5.0
_AUTH_BYTES = 4096


class Peer(Connection):
    """`others` are the connections to the same listening socket."""

    def __init__(self, service: Service, others: set["Peer"], family: socket.AddressFamily) -> None:
        super().__init__(asyncio.get_running_loop())
        self.service = service
        # The id of each request in flight.
        self.in_flight: dict[Job, object] = {}
        self._others = others
        self.is_owner = family == socket.AF_UNIX
        self.needs_token = not self.is_owner and service.token is not None
        self._sees_other_files = False
        self._batch_bytes = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.service.connections += 1
        if len(self._others) >= MAX_CONNECTIONS:
            self.hang_up(Busy(f"the daemon has its limit of {MAX_CONNECTIONS} connections"))
            return
        self._others.add(self)
        if self.is_owner:
            self._check_view(transport.get_extra_info("socket"))
        elif self.needs_token:
            self.max_line_bytes = _AUTH_BYTES
            self.loop.call_later(_AUTH_SECONDS, self._drop_if_anonymous)

    def _check_view(self, connection: socket.socket) -> None:
        try:
            widen_buffers(connection)
            pid = peer_pid(connection)
        except OSError:
            pid = 0  # It has hung up already.
        view = view_of(pid)
        self._sees_other_files = view is None or view != self.service.view or is_seatbelted(pid)

    def _drop_if_anonymous(self) -> None:
        if self.needs_token:
            self.hang_up(Unauthorized(f"no token came within {_AUTH_SECONDS:g} seconds"))

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self.service.connections -= 1
        self._others.discard(self)
        for job in self.in_flight:
            job.cancel()

    def is_working(self) -> bool:
        return bool(self.in_flight)

    def begin_batch(self) -> None:
        if not self._owes_answers():
            self._batch_bytes = 0

    def hold_for_batch(self, size: int) -> None:
        """Any thread may call this. A batch's answer cannot stream, so all of them share one limit."""
        self._batch_bytes += size
        if self._batch_bytes > MAX_BATCH_ROW_BYTES:
            raise InvalidRequest(f"a batch's rows pass {MAX_BATCH_ROW_BYTES} bytes; send this one alone")
        if (
            sum(peer._batch_bytes for peer in list(self._others) if peer._owes_answers())
            > MAX_BATCH_ROW_BYTES
        ):
            raise Busy(
                f"the daemon holds its limit of {MAX_BATCH_ROW_BYTES} bytes of batches; send this one alone"
            )

    def _owes_answers(self) -> bool:
        return self.is_working() or self.has_unsent()

    def authenticate(self, token: str) -> None:
        expected = self.service.token
        if self.needs_token and expected:
            if not hmac.compare_digest(token.encode(errors="replace"), expected.encode()):
                raise Unauthorized("the token is wrong")
            self.needs_token, self.is_owner, self.max_line_bytes = False, True, MAX_REQUEST_BYTES

    def require_same_view(self) -> None:
        if self._sees_other_files:
            raise OtherView("this process may not see the files as the daemon does, as in a sandbox")

    def require_owner(self, what: str) -> None:
        if not self.is_owner:
            raise Unauthorized(f"`{what}` is not served over TCP without a token")

    def require_own_files(self, params: Any) -> None:
        """Without a token, anyone may read the workspace, but nothing else that its owner can."""
        if self.is_owner:
            return
        if getattr(params, "env", None):
            self.require_owner("env")
        root = self.service.root
        for name in getattr(params, "ignore_file", ()):
            path = os.path.join(root, params.cwd or "", name)
            if "\0" in path or os.path.commonpath([root, os.path.realpath(path)]) != root:
                raise Unauthorized("over TCP without a token, `ignore_file` must be in the workspace")
