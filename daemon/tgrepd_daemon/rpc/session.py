"""JSON-RPC on one connection: what is a request, batches, and the limits on work in flight."""

import re
from typing import Any

from tgrepd_daemon.rpc.call import Batch, Call, send_reply
from tgrepd_daemon.rpc.methods import METHODS
from tgrepd_daemon.rpc.peer import Peer
from tgrepd_protocol import framing
from tgrepd_protocol.errors import (
    Busy,
    InvalidInput,
    InvalidRequest,
    TgrepdError,
    Unauthorized,
    UnknownMethod,
)
from tgrepd_protocol.framing import MAX_IN_FLIGHT, MAX_IN_FLIGHT_OVERALL

# A web page can make a browser post to loopback, with a request of ours for a body.
_HTTP_REQUEST = re.compile(rb"[A-Za-z-]+ \S+ HTTP/")
# Parsing a longer request's patterns and globs is too slow for the event loop.
_QUICK_BYTES = 4096
_ID_TYPES, _PARAMS_TYPES = (int, float, str, type(None)), (dict, list, type(None))


class Session(Peer):
    def line_received(self, line: bytearray) -> None:
        if not line or line.isspace():
            return
        try:
            message = framing.decode_request(line)
        except TgrepdError as error:
            if _HTTP_REQUEST.match(line):
                self.hang_up()
            else:
                send_reply(self, framing.failure(None, error), None)
        else:
            if isinstance(message, list) and message:
                self._begin_batch(message)
            else:
                self._begin(message, None, may_be_quick=len(line) < _QUICK_BYTES)
        if self.needs_token:
            self.hang_up(Unauthorized("the connection is closed, since it did not begin with the token"))

    def _begin_batch(self, messages: list[Any]) -> None:
        if len(messages) > MAX_IN_FLIGHT:
            error = InvalidRequest(f"the batch has more than {MAX_IN_FLIGHT} requests")
            send_reply(self, framing.failure(None, error), None)
            return
        self.begin_batch()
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
            if not isinstance(params, _PARAMS_TYPES):
                raise InvalidRequest("params must be an object")
            wants_reply = "id" in message
            self._admit(name)
            if params and isinstance(params, list):
                raise InvalidInput("parameters go by name, in an object")
        except TgrepdError as error:
            send_reply(self, framing.failure(request_id, error) if wants_reply else None, batch)
            return
        call = Call(self, name, METHODS[name], request_id, wants_reply, batch)
        call.start(params if isinstance(params, dict) else {}, may_be_quick=may_be_quick)

    def _admit(self, name: str) -> None:
        if self.needs_token and name != "auth":
            raise Unauthorized("send `auth` first, with the content of the record's token_file")
        method = METHODS.get(name)
        if method is None:
            raise UnknownMethod(f"there is no method {name[:100]!r}; try {', '.join(METHODS)}")
        if method.is_use:
            self.require_same_view()
        if method.owner_only:
            self.require_owner(name)
        if method.runs != "loop":
            if len(self.in_flight) >= MAX_IN_FLIGHT:
                raise Busy(f"the connection has its limit of {MAX_IN_FLIGHT} requests in flight")
            if len(self.service.in_flight) >= MAX_IN_FLIGHT_OVERALL:
                raise Busy(f"the daemon has its limit of {MAX_IN_FLIGHT_OVERALL} requests in flight")
