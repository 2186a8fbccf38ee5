"""The blocking client."""

from collections.abc import Coroutine, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self, cast

from tgrepd.library.calls import (
    FIRST_READ,
    LATER_READS,
    BaseClient,
    Result,
    Status,
    decode_reply,
    encode_call,
)
from tgrepd.library.link import Link, receive
from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.errors import Unavailable
from tgrepd_protocol.search import FilesResult, SearchResult

if TYPE_CHECKING:
    from tgrepd_protocol.tools import ToolResult


def exchange(connection: Link, request: bytes) -> bytes:
    """Send one line and read one. Raises OSError if the daemon is gone or frozen."""
    connection.sendall(request)
    parts = [receive(connection, FIRST_READ)]
    while not parts[-1].endswith(b"\n"):
        parts.append(receive(connection, LATER_READS))
    return b"".join(parts)


def ask(connection: Link, method: str) -> Any:
    """A method without parameters, of this very daemon."""
    try:
        return decode_reply(method, exchange(connection, encode_call(method, {}, 1)))
    except OSError as error:
        raise Unavailable(f"the daemon did not answer: {error}") from None


def _finished(call: Coroutine[Any, Any, Result]) -> Result:
    """Run a coroutine that never waits for an event loop."""
    try:
        call.send(None)
    except StopIteration as end:
        return cast(Result, end.value)
    raise AssertionError("a blocking call waited for an event loop")


class Client(BaseClient):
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
        return _finished(self._status())

    def call(self, method: str, params: Mapping[str, Any]) -> Any:
        """Any method that has a single reply. Returns its result's struct."""
        return _finished(self._call(method, params))

    def scan(self, method: str, params: Mapping[str, Any]) -> Any:
        """Like `call`, in this process. It neither uses nor starts a daemon."""
        return self._scan(method, params, Job())

    async def _exchange(self, connection: Link, request: bytes) -> bytes:
        return exchange(connection, request)

    def close(self) -> None:
        """The daemon stays, and the client can still be used."""
        self._close_idle()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
