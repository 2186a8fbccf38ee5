"""JSON-RPC on one connection: who may ask, what is a request, batches, and the limits on work in flight."""

import asyncio
import hmac
import re
import socket
from typing import TYPE_CHECKING, Any

from tgrepd_daemon.rpc.call import Batch, Call
from tgrepd_daemon.rpc.connection import Connection, Piece
from tgrepd_daemon.rpc.methods import METHODS
from tgrepd_platform.sandbox import is_seatbelted
from tgrepd_platform.sockets import peer_pid, widen_buffers
from tgrepd_platform.views import view_of
from tgrepd_protocol import framing
from tgrepd_protocol.errors import (
    Busy,
    InvalidInput,
    InvalidRequest,
    OtherView,
    TgrepdError,
    Unauthorized,
    UnknownMethod,
)
from tgrepd_protocol.framing import MAX_CONNECTIONS, MAX_IN_FLIGHT, MAX_IN_FLIGHT_OVERALL, MAX_REQUEST_BYTES

if TYPE_CHECKING:
    from tgrepd_daemon.lifecycle.server import Server

# A web page can make a browser post to loopback, with a request of ours for a body.
_HTTP_REQUEST = re.compile(rb"[A-Za-z-]+ \S+ HTTP/")
_AUTH_SECONDS = 5.0
_AUTH_BYTES = 4096
# Parsing a longer request's patterns and globs is too slow for the event loop.
_QUICK_BYTES = 4096
_ID_TYPES = (int, float, str, type(None))


class Session(Connection):
    def __init__(self, server: "Server", peers: set["Session"], family: socket.AddressFamily) -> None:
        super().__init__(server.loop)
        self.server = server
        self.calls: set[Call] = set()
        self._peers = peers
        self._sees_other_files = False
        self._is_owner = family == socket.AF_UNIX
        self._needs_token = not self._is_owner and server.endpoint.token is not None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        if len(self._peers) >= MAX_CONNECTIONS:
            self.hang_up(Busy(f"the daemon has its limit of {MAX_CONNECTIONS} connections"))
            return
        self._peers.add(self)
        if self._is_owner:
            self._check_view(transport.get_extra_info("socket"))
        if self._needs_token:
            self.max_line_bytes = _AUTH_BYTES
            self.loop.call_later(_AUTH_SECONDS, self._drop_if_anonymous)

    def _check_view(self, connection: socket.socket) -> None:
        try:
            widen_buffers(connection)
            pid = peer_pid(connection)
        except OSError:
            pid = 0  # It has hung up already.
        view = view_of(pid)
        self._sees_other_files = view is None or view != self.server.view or is_seatbelted(pid)

    def _drop_if_anonymous(self) -> None:
        if self._needs_token:
            self.hang_up(Unauthorized(f"no token came within {_AUTH_SECONDS:g} seconds"))

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._peers.discard(self)
        for call in self.calls:
            call.job.cancel()

    def is_working(self) -> bool:
        return bool(self.calls)

    def authenticate(self, token: str) -> None:
        expected = self.server.endpoint.token
        if self._needs_token and expected:
            if not hmac.compare_digest(token.encode(errors="replace"), expected.encode()):
                raise Unauthorized("the token is wrong")
            self._needs_token, self._is_owner, self.max_line_bytes = False, True, MAX_REQUEST_BYTES

    def line_received(self, line: bytearray) -> None:
        if not line or line.isspace():
            return
        try:
            message = framing.decode_request(line)
        except TgrepdError as error:
            if _HTTP_REQUEST.match(line):
                self.hang_up()
            else:
                self.reply(framing.failure(None, error), None)
        else:
            if isinstance(message, list) and message:
                self._begin_batch(message)
            else:
                self._begin(message, None, may_be_quick=len(line) < _QUICK_BYTES)
        if self._needs_token:
            self.hang_up(Unauthorized("the connection is closed, since it did not begin with the token"))

    def reply(self, message: bytes | None, batch: Batch | None) -> None:
        """`message` is None for a notification."""
        if batch:
            message = batch.add(message)
        if message:
            self.send(Piece(message + b"\n"))

    def _begin_batch(self, messages: list[Any]) -> None:
        if len(messages) > MAX_IN_FLIGHT:
            error = InvalidRequest(f"the batch has more than {MAX_IN_FLIGHT} requests")
            self.reply(framing.failure(None, error), None)
            return
        batch = Batch(len(messages))
        for message in messages:
            self._begin(message, batch, may_be_quick=False)

    def _begin(self, message: Any, batch: Batch | None, *, may_be_quick: bool) -> None:
        request_id, wants_reply = None, True
        try:
            if not isinstance(message, dict) or type(message.get("id")) not in _ID_TYPES:
                raise InvalidRequest("a request is an object, and its id a string or a number")
            request_id, name, params = message.get("id"), message.get("method"), message.get("params")
            if message.get("jsonrpc") != "2.0" or not isinstance(name, str):
                raise InvalidRequest('a request needs "jsonrpc": "2.0" and the name of a method')
            if not isinstance(params, dict | list | None):
                raise InvalidRequest("params must be an object")
            wants_reply = "id" in message
            self._admit(name)
            if params and isinstance(params, list):
                raise InvalidInput("parameters go by name, in an object")
        except TgrepdError as error:
            self.reply(framing.failure(request_id, error) if wants_reply else None, batch)
            return
        call = Call(self, name, METHODS[name], request_id, wants_reply, batch)
        call.start(params if isinstance(params, dict) else {}, may_be_quick=may_be_quick)

    def _admit(self, name: str) -> None:
        if self._needs_token and name != "auth":
            raise Unauthorized("send `auth` first, with the content of the record's token_file")
        method = METHODS.get(name)
        if method is None:
            raise UnknownMethod(f"there is no method {name[:100]!r}; try {', '.join(METHODS)}")
        if method.is_use and self._sees_other_files:
            raise OtherView("the daemon serves only processes that see the files as it does: no sandbox")
        if method.owner_only and not self._is_owner:
            raise Unauthorized(f"{name} is not served over TCP without a token")
        if method.runs != "loop":
            if len(self.calls) >= MAX_IN_FLIGHT:
                raise Busy(f"the connection has its limit of {MAX_IN_FLIGHT} requests in flight")
            if len(self.server.calls) >= MAX_IN_FLIGHT_OVERALL:
                raise Busy(f"the daemon has its limit of {MAX_IN_FLIGHT_OVERALL} requests in flight")
