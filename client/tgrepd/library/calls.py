"""What the blocking and the asyncio client share: the workspace, the encoding of calls, and when to retry."""

import logging
import os
from _socket import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any, Generic, TypeVar

import msgspec

from tgrepd.library.link import connect
from tgrepd_engine.runtime.job import Job
from tgrepd_platform.directories import real_directory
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
# Most replies are short, and a larger buffer would be mapped and unmapped for each.
FIRST_READ = 1 << 16
LATER_READS = 1 << 20

Connection = TypeVar("Connection", bound=socket)


class Status(dict[str, Any]):
    """The `status` object, whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class BaseClient(Generic[Connection]):
    def __init__(self, root: str | os.PathLike[str] | None = None, *, autostart: bool | None = None) -> None:
        """Without a `root`, the workspace around the current directory. `autostart` overrides the setting."""
        if root is None and (root := find_workspace(os.getcwd())) is None:
            root, autostart = os.getcwd(), False
        self.root = real_directory(os.fspath(root))
        if not os.path.isdir(self.root):
            raise NotFound(f"{self.root} is not a directory")
        self._autostart = autostart
        self._env = {name: os.environ[name] for name in IGNORE_ENVIRONMENT if name in os.environ}
        self._idle: list[Connection] = []
        self._pid = os.getpid()

    def _kept_connection(self) -> Connection | None:
        if self._pid != os.getpid():
            self._close_idle()  # After a fork, the parent still uses these connections.
            self._pid = os.getpid()
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _close_idle(self) -> None:
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    @contextmanager
    def _attempt(self, connection: Connection, *, was_kept: bool) -> Iterator[None]:
        """Swallows the error of a kept connection that outlived its daemon, since another is worth a try."""
        try:
            yield
        except BaseException as error:
            connection.close()  # Which also stops the work.
            if not isinstance(error, OSError | Unavailable):
                raise
            if not was_kept or isinstance(error, TimeoutError):
                raise Unavailable(f"the daemon did not answer: {error}") from None
        else:
            self._idle.append(connection)

    def _may_start(self) -> bool:
        from tgrepd_protocol.settings import load_settings

        return load_settings().autostart if self._autostart is None else self._autostart

    def _connect(self, method: str) -> socket:
        """Raises Unavailable if there is no daemon yet, having started one for the next call."""
        if connection := connect(self.root):
            return connection
        if method != "shutdown" and self._may_start():
            from tgrepd.library import spawn

            if not SIGNATURES[method].has_fallback:
                return spawn.start_and_connect(self.root)[0]
            if problem := spawn.start_in_background(self.root):
                logging.getLogger("tgrepd").warning("%s", problem)
        raise Unavailable(f"no daemon serves {self.root}")

    def _scan(self, method: str, params: Mapping[str, Any], job: Job) -> Any:
        from tgrepd.library import fallback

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
