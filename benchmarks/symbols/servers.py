"""Our MCP server and xgrep's, and what their answers show."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.matrix.interfaces import converse
from benchmarks.matrix.processes import TGREPD, running, serving

_OUR_LINE = re.compile(r"Line (\d+)[:-] ")
_OUR_CURSOR = re.compile(r'repeat with cursor "([^"]+)"')
_XGREP_PLACE = re.compile(r"^## (.+?):\d+", re.MULTILINE)


class Reply(NamedTuple):
    seconds: float
    text: str


class Server:
    """Speaks the protocol directly, so that no client's time is counted."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self._process = process
        client = {"name": "benchmark", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        converse(process, {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello})
        initialized = {"jsonrpc": "2.0", "method": "notifications/initialized"}
        converse(process, initialized, {"jsonrpc": "2.0", "id": 0, "method": "tools/list"})

    def call(self, tool: str, **arguments: Any) -> Reply:
        params = {"name": tool, "arguments": arguments}
        seconds, reply = converse(
            self._process, {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        )
        text = reply["result"]["content"][0]["text"]
        if reply["result"].get("isError"):
            raise SystemExit(f"{tool} {arguments} failed: {text}")
        return Reply(seconds, text)


@contextmanager
def tgrepd(root: Path) -> Iterator[Server]:
    with serving(root), running([*TGREPD, "mcp", str(root)], root, subprocess.PIPE) as process:
        yield Server(process)


@contextmanager
def xgrep(root: Path) -> Iterator[Server | None]:
    """None unless `xg` is on PATH."""
    if not shutil.which("xg"):
        yield None
        return
    with running(["xg", "serve", "--root", str(root)], root, subprocess.PIPE) as process:
        server = Server(process)
        server.call("build_index")
        yield server


def ask_xgrep(server: Server, tool: str, name: str) -> Reply:
    """With exact case, as ours is, and without its memory of what it has shown."""
    arguments = {"pattern": name, "case_insensitive": False} if tool == "search" else {"symbol": name}
    return server.call(tool, include_seen=True, **arguments)


def first_file_of_xgrep(text: str) -> str | None:
    place = _XGREP_PLACE.search(text)
    return place[1] if place else None


def shown_lines(text: str) -> Iterator[tuple[str, int, int]]:
    """The path and number of each line in one of our answers, and the bytes that come before it."""
    path, before = "", 0
    for line in text.split("\n"):
        if numbered := _OUR_LINE.match(line):
            yield path, int(numbered[1]), before
        elif line and not (line[0] == "[" and line[-1] == "]"):
            path = line
        before += len(line.encode()) + 1


def next_cursor(text: str) -> str | None:
    cursor = _OUR_CURSOR.search(text.rpartition("\n\n")[2])
    return cursor[1] if cursor else None
