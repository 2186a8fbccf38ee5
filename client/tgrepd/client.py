"""The blocking client."""

import os
from _socket import socket
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

from tgrepd.calls import USE_A_SCAN, BaseClient, Status, check_retry, decode_reply, encode_call
from tgrepd.link import receive
from tgrepd_engine.job import Job
from tgrepd_protocol.errors import Unavailable
from tgrepd_protocol.methods import SIGNATURES
from tgrepd_protocol.search import FilesResult, SearchResult

if TYPE_CHECKING:
    from tgrepd_protocol.tools import ToolResult

_FIRST_READ = 1 << 16
_LATER_READS = 1 << 20


def exchange(connection: socket, request: bytes) -> bytes:
    """Send one line and read one. Raises OSError if the daemon is gone or frozen."""
    connection.sendall(request)
    parts = [receive(connection, _FIRST_READ)]
    while not parts[-1].endswith(b"\n"):
        parts.append(receive(connection, _LATER_READS))
    return b"".join(parts)


class Client(BaseClient):
    """Searches a workspace through its daemon, and by scanning whenever that cannot answer.

    Threads may share one: each call in progress has a connection of its own.
    """

    def __init__(self, root: str | os.PathLike[str] | None = None, *, autostart: bool | None = None) -> None:
        super().__init__(root, autostart=autostart)
        self._idle: list[socket] = []
        self._pid = os.getpid()

    def search(self, pattern: str | None = None, **options: Any) -> SearchResult:
        result: SearchResult = self.call("search", {"pattern": pattern, "env": self._env, **options})
        return result

    def pages(
        self, pattern: str | None = None, *, max_results: int = 10_000, **options: Any
    ) -> Iterator[SearchResult]:
        """An answer of any size, a page at a time. A page that timed out is the last."""
        while True:
            page = self.search(pattern, max_results=max_results, **options)
            yield page
            if page.cursor is None or page.timed_out or not max_results:
                return
            options["cursor"] = page.cursor

    def files(self, **options: Any) -> FilesResult:
        result: FilesResult = self.call("files", {"env": self._env, **options})
        return result

    def tool(self, name: str, arguments: object, cwd: str | None = None, **options: Any) -> "ToolResult":
        params = {"name": name, "arguments": arguments, "cwd": cwd, "env": self._env, **options}
        result: ToolResult = self.call("tool", params)
        return result

    def status(self) -> Status:
        """Waits for a daemon to start, if one may. Otherwise `running` is false and `reason` says why."""
        try:
            return Status(self.call("status", {}))
        except Unavailable as error:
            return self._not_running(error)

    def call(self, method: str, params: Mapping[str, Any]) -> Any:
        """Any method that has a single reply. Returns its result's struct."""
        try:
            return self._ask(method, encode_call(method, params, 1))
        except USE_A_SCAN:
            if not SIGNATURES[method].has_fallback:
                raise
        return self._scan(method, params, Job())

    def _ask(self, method: str, request: bytes) -> Any:
        if self._pid != os.getpid():
            self.close()  # After a fork, the parent still uses these connections.
            self._pid = os.getpid()
        while True:
            try:
                connection, is_fresh = self._idle.pop(), False
            except IndexError:
                connection, is_fresh = self._connect(method), True
            try:
                result = decode_reply(method, exchange(connection, request))
            except BaseException as error:
                connection.close()  # Which also stops the work.
                check_retry(error, is_fresh=is_fresh)
            else:
                self._idle.append(connection)
                return result

    def close(self) -> None:
        """The daemon stays, and the client can still be used."""
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
