"""What the blocking and the asyncio client share: the workspace, the encoding of calls, and when to scan."""

import logging
import os
from _socket import socket
from collections.abc import Mapping
from functools import cache
from typing import Any

import msgspec

from tgrepd.link import connect
from tgrepd_engine.job import Job
from tgrepd_protocol.discovery import find_workspace
from tgrepd_protocol.errors import (
    InvalidInput,
    InvalidRequest,
    NotFound,
    OutsideRoot,
    Unavailable,
    UnknownMethod,
)
from tgrepd_protocol.framing import MAX_REQUEST_BYTES, Response, decode, request_line
from tgrepd_protocol.methods import SIGNATURES, message_type
from tgrepd_protocol.search import IGNORE_ENVIRONMENT, SearchResult

# After these, the daemon's answer is replaced by a scan.
USE_A_SCAN = (Unavailable, OutsideRoot)


class Status(dict[str, Any]):
    """The `status` object, whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class BaseClient:
    def __init__(self, root: str | os.PathLike[str] | None = None, *, autostart: bool | None = None) -> None:
        """Without a `root`, the workspace around the current directory. `autostart` overrides the setting."""
        if root is None and (root := find_workspace(os.getcwd())) is None:
            root, autostart = os.getcwd(), False
        self.root = os.path.realpath(root)
        if not os.path.isdir(self.root):
            raise NotFound(f"{self.root} is not a directory")
        self._autostart = autostart
        self._env = {name: os.environ[name] for name in IGNORE_ENVIRONMENT if name in os.environ}

    def _may_start(self) -> bool:
        from tgrepd_protocol.settings import load_settings

        return load_settings().autostart if self._autostart is None else self._autostart

    def _connect(self, method: str) -> socket:
        """Raises Unavailable if there is no daemon yet, having started one for the next call."""
        if connection := connect(self.root):
            return connection
        if method != "shutdown" and self._may_start():
            from tgrepd import spawn

            if not SIGNATURES[method].has_fallback:
                return spawn.start_and_connect(self.root)[0]
            if problem := spawn.start_in_background(self.root):
                logging.getLogger("tgrepd").warning("%s", problem)
        raise Unavailable(f"no daemon serves {self.root}")

    def _scan(self, method: str, params: Mapping[str, Any], job: Job) -> Any:
        from tgrepd import fallback

        return fallback.answer(self.root, method, params, job)

    def _not_running(self, error: Unavailable) -> Status:
        return Status(running=False, indexing=False, root=self.root, reason=str(error))


def encode_call(method: str, params: Mapping[str, Any], request_id: int) -> bytes:
    if method not in SIGNATURES or method in ("run", "stream"):
        raise UnknownMethod(f"there is no method {method!r} with a single reply")
    for name, value in params.items():
        # They would be sent as base64, and that text searched for.
        if bytes in (map(type, value) if isinstance(value, list | tuple) else (type(value),)):
            raise InvalidInput(f"invalid parameters: `{name}` takes text, not bytes; see os.fsdecode")
    try:
        line = request_line(method, params, request_id)
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise InvalidInput(f"invalid parameters: {error}") from None
    if len(line) > MAX_REQUEST_BYTES:
        raise InvalidRequest(f"the request is longer than {MAX_REQUEST_BYTES} bytes")
    return line


def check_retry(error: BaseException, *, is_fresh: bool) -> None:
    """Raise, unless a kept connection outlived its daemon and another is worth a try."""
    if not isinstance(error, OSError | Unavailable):
        raise error
    if is_fresh or isinstance(error, TimeoutError):
        raise Unavailable(f"the daemon did not answer: {error}") from None


@cache
def _decoder(method: str) -> "msgspec.json.Decoder[Any]":
    return msgspec.json.Decoder(Response[message_type(SIGNATURES[method].result)])  # type: ignore[misc]


def decode_reply(method: str, line: bytes | bytearray) -> Any:
    decoder = _decoder(method)
    try:
        response = decoder.decode(line)
    except msgspec.DecodeError:
        response = msgspec.convert(decode(line), decoder.type)  # It has lone surrogates.
    if response.error:
        raise response.error.exception()
    result = response.result
    if isinstance(result, SearchResult) and result.total is None and not result.timed_out:
        raise Unavailable(f"the daemon gave up in mid-answer: {result.errors}")
    return result
