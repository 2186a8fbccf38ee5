"""The asyncio client."""

import asyncio
import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Self, cast

from tgrepd.library.calls import FIRST_READ, LATER_READS, BaseClient, Result, Status
from tgrepd.library.link import QUIET_SECONDS, Link, require_alive
from tgrepd_protocol.search import FilesResult, SearchResult

if TYPE_CHECKING:
    from tgrepd_protocol.tools import ToolResult

# Each call in progress has a connection, so that a large answer delays no other. Further calls wait.
MAX_CALLS = 32


async def _until_readable(connection: Link) -> None:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(connection.fileno(), readable.set)
    try:
        while not readable.is_set():
            try:
                async with asyncio.timeout(QUIET_SECONDS):
                    await readable.wait()
            except TimeoutError:
                await asyncio.to_thread(require_alive, connection)
    finally:
        loop.remove_reader(connection.fileno())


class AsyncClient(BaseClient):
    """`Client` for asyncio. Cancelling a call stops its work, in the daemon or in the scan."""

    def __init__(self, root: str | os.PathLike[str] | None = None, *, autostart: bool | None = None) -> None:
        super().__init__(root, autostart=autostart)
        self._slots = asyncio.Semaphore(MAX_CALLS)

    async def search(self, pattern: str | None = None, **options: Any) -> SearchResult:
        result: SearchResult = await self.call("search", {"pattern": pattern, "env": self._env, **options})
        return result

    async def files(self, **options: Any) -> FilesResult:
        result: FilesResult = await self.call("files", {"env": self._env, **options})
        return result

    async def tool(
        self, name: str, arguments: object, cwd: str | None = None, **options: Any
    ) -> "ToolResult":
        params = {"name": name, "arguments": arguments, "cwd": cwd, "env": self._env, **options}
        result: ToolResult = await self.call("tool", params)
        return result

    async def status(self) -> Status:
        async with self._slots:
            return await self._status()

    async def call(self, method: str, params: Mapping[str, Any]) -> Any:
        async with self._slots:
            return await self._call(method, params)

    async def _wait_for(self, work: Callable[[], Result]) -> Result:
        return await asyncio.to_thread(work)

    def _connect(self, method: str) -> Link:
        connection = super()._connect(method)
        connection.setblocking(False)
        return connection

    async def _exchange(self, connection: Link, request: bytes) -> bytes:
        await asyncio.get_running_loop().sock_sendall(cast(Any, connection), request)
        parts: list[bytes] = []
        while not parts or not parts[-1].endswith(b"\n"):
            await _until_readable(connection)
            parts.append(connection.recv(LATER_READS if parts else FIRST_READ))
            if not parts[-1]:
                raise ConnectionResetError("the daemon closed the connection")
        return b"".join(parts)

    async def close(self) -> None:
        """The daemon stays, and the client can still be used."""
        self._close_idle()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
