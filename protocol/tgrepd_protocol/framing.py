"""JSON-RPC 2.0 messages, one to a line, and the limits on them."""

import json
import os
from collections.abc import Callable
from typing import Any, Generic, NoReturn, TypeVar

import msgspec
from msgspec import Struct

from tgrepd_protocol.errors import KINDS, InvalidInput, InvalidRequest, ParseError, TgrepdError

MAX_REQUEST_BYTES = 16 << 20
MAX_NESTING = 64
MAX_CONNECTIONS = 256  # for each listening socket
MAX_IN_FLIGHT = 128  # on one connection, and so in one batch
MAX_IN_FLIGHT_OVERALL = 512
MAX_BATCH_ROW_BYTES = 32 << 20  # a batch's answer is held whole, so it cannot stream

Id = int | float | str | None
Result = TypeVar("Result")

_decoder = msgspec.json.Decoder()


class ErrorData(Struct):
    kind: str = ""


class Error(Struct):
    code: int
    message: str
    data: ErrorData = msgspec.field(default_factory=ErrorData)

    def exception(self) -> TgrepdError:
        return KINDS.get(self.data.kind, TgrepdError)(self.message)


class Response(Struct, Generic[Result]):
    """A reply as a client reads it. A notification has `params` instead."""

    id: Id = None
    result: Result | None = None
    error: Error | None = None
    params: Any = None


def encode(value: object, convert: Callable[[Any], Any] = os.fspath) -> bytes:
    """`convert` is given each value that JSON has no type for."""
    try:
        return msgspec.json.encode(value, enc_hook=convert)
    except UnicodeEncodeError:
        # Bytes that are not UTF-8 travel as lone surrogates, which only the standard library will write.
        return json.dumps(msgspec.to_builtins(value, enc_hook=convert), separators=(",", ":")).encode()


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


def decode(line: bytes | bytearray) -> Any:
    try:
        try:
            return _decoder.decode(line)
        except msgspec.DecodeError:
            return json.loads(line.decode(), parse_constant=_refuse_constant)  # for lone surrogates
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise ParseError(f"the message is not JSON: {error}") from None


def _too_deep() -> InvalidRequest:
    return InvalidRequest(f"the message is nested more than {MAX_NESTING} deep")


def decode_request(line: bytes | bytearray) -> Any:
    message = decode(line)
    if line.count(b"[") + line.count(b"{") > MAX_NESTING and isinstance(message, dict | list):
        level = [message]
        for _ in range(MAX_NESTING):
            groups = (each.values() if isinstance(each, dict) else each for each in level)
            level = [item for group in groups for item in group if isinstance(item, dict | list)]
        if level:
            raise _too_deep()
    return message


def misplaced_surrogate(error: UnicodeEncodeError) -> InvalidInput:
    """JSON can carry any lone surrogate anywhere, but only a path or argument has a use for one."""
    return InvalidInput(f"invalid parameters: {error.object[error.start]!a} is not a character")


def request_line(method: str, params: object, request_id: Id = None) -> bytes:
    """Without an id, a notification."""
    message = {"jsonrpc": "2.0", "method": method, "params": params}
    if request_id is not None:
        message["id"] = request_id
    return encode(message) + b"\n"


def success(request_id: Id, result: object) -> bytes:
    return b'{"jsonrpc":"2.0","id":%b,"result":%b}' % (encode(request_id), encode(result))


def failure(request_id: Id, error: TgrepdError) -> bytes:
    body = Error(error.code, str(error), ErrorData(type(error).__name__))
    return encode({"jsonrpc": "2.0", "id": request_id, "error": body})
