"""The blocking client."""

from _socket import socket
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

from tgrepd.library.calls import (
    FIRST_READ,
    LATER_READS,
    USE_A_SCAN,
    BaseClient,
    Status,
    decode_reply,
    encode_call,
)
from tgrepd.library.link import receive
from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.errors import Unavailable
from tgrepd_protocol.methods import SIGNATURES
from tgrepd_protocol.search import FilesResult, SearchResult

if TYPE_CHECKING:
    from tgrepd_protocol.tools import ToolResult


def exchange(connection: socket, request: bytes) -> bytes:
    """Send one line and read one. Raises OSError if the daemon is gone or frozen."""
    connection.sendall(request)
    parts = [receive(connection, FIRST_READ)]
    while not parts[-1].endswith(b"\n"):
        parts.append(receive(connection, LATER_READS))
    return b"".join(parts)


class Client(BaseClient[socket]):
    """Searches a workspace through its daemon, and by scanning whenever that cannot answer.

    Threads may share one: each call in progress has a connection of its own.
    """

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
        while True:
            kept = self._kept_connection()
            connection = kept or self._connect(method)
            with self._attempt(connection, was_kept=kept is not None):
                return decode_reply(method, exchange(connection, request))

    def close(self) -> None:
        """The daemon stays, and the client can still be used."""
        self._close_idle()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
