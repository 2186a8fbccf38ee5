"""The MCP SDK's stdio transport, without the three hand-overs to a thread that it makes for each call."""

import asyncio
import os
import stat
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from typing import Any, cast

import anyio
from mcp.server.stdio import stdio_server


@asynccontextmanager
async def transport() -> AsyncIterator[tuple[Any, Any]]:
    """A file cannot be polled and a terminal is shared with a shell, so those keep the SDK's threads."""
    with ExitStack() as stack:
        stdin = stdout = None
        if _is_pipe(0):
            stdin = _lines(stack.enter_context(_claimed(0, os.open(os.devnull, os.O_RDONLY))))
        if _is_pipe(1):
            stdout = _Writer(stack.enter_context(_claimed(1, os.dup(2))))
        # The SDK only iterates over the one, and writes to and flushes the other.
        async with stdio_server(cast(Any, stdin), cast(Any, stdout)) as streams:
            yield streams


def _is_pipe(descriptor: int) -> bool:
    """Node gives its children sockets for pipes."""
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


@contextmanager
def _claimed(standard: int, stand_in: int) -> Iterator[int]:
    """A non-blocking copy of a standard descriptor. Stray reads and prints meet `stand_in` meanwhile."""
    wire, was_blocking = os.dup(standard), os.get_blocking(standard)
    os.dup2(stand_in, standard)
    os.close(stand_in)
    os.set_blocking(wire, False)
    try:
        yield wire
    finally:
        os.set_blocking(wire, was_blocking)
        os.dup2(wire, standard)
        os.close(wire)


async def _lines(descriptor: int) -> AsyncIterator[str]:
    reader = asyncio.StreamReader(limit=sys.maxsize)
    with open(os.dup(descriptor), "rb", buffering=0) as pipe:
        loop = asyncio.get_running_loop()
        reading, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), pipe)
        try:
            async for line in reader:
                yield line.decode(errors="replace")
        finally:
            reading.close()


class _Writer:
    """Unbuffered, so that a reply leaves at once and none is left behind at exit."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    async def write(self, text: str) -> None:
        rest = memoryview(text.encode())
        while rest:
            try:
                rest = rest[os.write(self._descriptor, rest) :]
            except BlockingIOError:
                await anyio.wait_writable(self._descriptor)

    async def flush(self) -> None:
        pass
