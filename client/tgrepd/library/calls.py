"""What the blocking and the asyncio client share: the workspace, the encoding of calls, and when to retry."""

import logging
import os
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any, TypeVar

import msgspec

from tgrepd.library.link import Link, connect
from tgrepd_engine.runtime.job import Job
from tgrepd_platform.directories import real_directory
from tgrepd_protocol.discovery import find_workspace, serving_workspace
from tgrepd_protocol.errors import (
    InvalidInput,
    InvalidRequest,
    NotFound,
    OutsideRoot,
    Unavailable,
    UnknownMethod,
)
from tgrepd_protocol.framing import MAX_REQUEST_BYTES, Response, decode, encode, request_line
from tgrepd_protocol.methods import SIGNATURES, message_type
from tgrepd_protocol.search import IGNORE_ENVIRONMENT, SearchResult

# Most replies are short, and a larger buffer would be mapped and unmapped for each.
FIRST_READ = 1 << 16
LATER_READS = 1 << 20

Result = TypeVar("Result")


class Status(dict[str, Any]):
    """The `status` object, whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class BaseClient:
    """A call is a coroutine for both clients. The blocking one's never waits for an event loop."""

    def __init__(self, root: str | os.PathLike[str] | None = None, *, autostart: bool | None = None) -> None:
        """Without a `root`, the workspace around the current directory. `autostart` overrides the setting."""
        if root is None and (root := find_workspace(os.getcwd())) is None:
            root, autostart = os.getcwd(), False
        self.root = real_directory(os.fspath(root))
        if not os.path.isdir(self.root):
            raise NotFound(f"{self.root} is not a directory")
        # Its daemon serves `root`, which may be a subdirectory.
        self.workspace = serving_workspace(self.root)
        self._autostart = autostart
        self._env = {name: os.environ[name] for name in IGNORE_ENVIRONMENT if name in os.environ}
        self._idle: list[Link] = []
        self._pid = os.getpid()

    async def _exchange(self, connection: Link, request: bytes) -> bytes:
        """Send one line and read one. Raises OSError if the daemon is gone or frozen."""
        raise NotImplementedError

    async def _wait_for(self, work: Callable[[], Result]) -> Result:
        """Do something that blocks."""
        return work()

    async def _call(self, method: str, params: Mapping[str, Any]) -> Any:
        try:
            return await self._ask(method, self._with_root(method, params))
        except (Unavailable, OutsideRoot):
            if not SIGNATURES[method].has_fallback:
                raise
        job = Job()
        try:
            return await self._wait_for(partial(self._scan, method, params, job))
        finally:
            job.cancel()

    def _with_root(self, method: str, params: Mapping[str, Any]) -> Mapping[str, Any]:
        if self.root != self.workspace and method in SIGNATURES and SIGNATURES[method].takes_root:
            return {"root": self.root.removeprefix(f"{self.workspace}/"), **params}
        return params

    async def _ask(self, method: str, params: Mapping[str, Any]) -> Any:
        request = encode_call(method, params, 1)
        while True:
            kept = self._kept_connection()
            connection = kept or await self._wait_for(partial(self._connect, method))
            try:
                if connection.root != self.workspace:
                    request = self._for_another_spelling(method, params)
                result = decode_reply(method, await self._exchange(connection, request))
            except BaseException as error:
                connection.close()  # Which also stops the work.
                if not isinstance(error, OSError | Unavailable):
                    raise
                # A kept connection may have outlived its daemon, and then another is worth a try.
                if not kept or isinstance(error, TimeoutError):
                    raise Unavailable(f"the daemon did not answer: {error}") from None
            else:
                self._idle.append(connection)
                return result

    def _for_another_spelling(self, method: str, params: Mapping[str, Any]) -> bytes:
        """A daemon that reached the workspace by another path, such as a bind mount, takes relative ones."""
        if isinstance(cwd := params.get("cwd"), str | os.PathLike) and os.path.isabs(cwd):
            params = {**params, "cwd": os.path.relpath(cwd, self.root)}
        request = encode_call(method, params, 1)
        if encode(self.workspace)[:-1] in request or b'"../' in request:
            raise OutsideRoot("the daemon knows the workspace by another path")
        return request

    async def _status(self) -> Status:
        try:
            return Status(await self._call("status", {}))
        except Unavailable as error:
            return Status(running=False, indexing=False, root=self.workspace, reason=str(error))

    def _kept_connection(self) -> Link | None:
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

    def _may_start(self) -> bool:
        from tgrepd_protocol.settings import load_settings

        return load_settings().autostart if self._autostart is None else self._autostart

    def _connect(self, method: str) -> Link:
        """Raises Unavailable if there is no daemon yet, having started one for the next call."""
        if connection := connect(self.workspace):
            return connection
        if method != "shutdown" and self._may_start():
            from tgrepd.library import spawn
            from tgrepd.library.start_rules import why_not_to_start

            if not SIGNATURES[method].has_fallback:
                if reason := why_not_to_start(self.workspace):
                    raise Unavailable(f"no daemon is started: {reason}")
                return spawn.start_and_connect(self.workspace)[0]
            if problem := spawn.start_in_background(self.workspace):
                logging.getLogger("tgrepd").warning("%s", problem)
        raise Unavailable(f"no daemon serves {self.workspace}")

    def _scan(self, method: str, params: Mapping[str, Any], job: Job) -> Any:
        from tgrepd.library import fallback

        return fallback.answer(self.workspace, method, self._with_root(method, params), job)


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
    lacks_total = isinstance(result, SearchResult) and result.total is None and not result.timed_out
    # A first page without `count_total` lacks one too, but has a cursor.
    if lacks_total and result.errors and not result.cursor:
        raise Unavailable(f"the daemon gave up in mid-answer: {result.errors}")
    return result
