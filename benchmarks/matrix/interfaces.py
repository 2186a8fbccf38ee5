"""The ways to ask. Each takes a query, times the answer, and says whether it agrees with ripgrep's."""

import base64
import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from benchmarks.matrix.processes import TGREPD, running
from benchmarks.matrix.queries import Query
from benchmarks.matrix.reference import PAGE, Answer, Reference, in_path_order, output_lines, timed_output
from tgrepd import Client
from tgrepd.calls import decode_reply, encode_call
from tgrepd.client import exchange
from tgrepd.link import connect
from tgrepd_protocol.search import FilesResult, SearchResult

Ask = Callable[[Query, Reference], tuple[float, bool]]


@contextmanager
def by_socket(root: Path) -> Iterator[Ask]:
    """Timed from the first byte sent to the last received."""
    connection = connect(str(root))
    assert connection, "the daemon is gone"

    def ask(query: Query, reference: Reference) -> tuple[float, bool]:
        method = "files" if query.mode == "listing" else "search"
        request = encode_call(method, query.options(PAGE), 1)
        started = time.perf_counter()
        reply = exchange(connection, request)
        seconds = time.perf_counter() - started
        return seconds, reference.agrees_with(_answer(seconds, decode_reply(method, reply), query))

    with closing(connection):
        yield ask


@contextmanager
def by_library(root: Path) -> Iterator[Ask]:
    def ask(query: Query, reference: Reference) -> tuple[float, bool]:
        call, options = client.files if query.mode == "listing" else client.search, query.options(PAGE)
        started = time.perf_counter()
        result = call(**options)
        seconds = time.perf_counter() - started
        return seconds, reference.agrees_with(_answer(seconds, result, query))

    with Client(root, autostart=False) as client:
        yield ask


def by_command(command: list[str], root: Path, *, sorts: bool = True) -> Ask:
    """A command with ripgrep's flags. Unless it `sorts`, its files may come in any order."""

    def ask(query: Query, reference: Reference) -> tuple[float, bool]:
        seconds, output = timed_output([*command, *query.arguments()], root)
        lines = output_lines(output, query)
        return seconds, reference.agrees_with(Answer(seconds, lines if sorts else in_path_order(lines)))

    return ask


@contextmanager
def by_mcp(root: Path) -> Iterator[Ask]:
    """The `grep` tool. It clips lines and may end a page early, so places and the total are checked."""

    def ask(query: Query, reference: Reference) -> tuple[float, bool]:
        arguments = {"pattern": query.patterns[0], "path": query.path, "include": query.glob}
        options = {**arguments, "context": query.context, "case_insensitive": "-i" in query.switches}
        params = {"name": "grep", "arguments": {name: value for name, value in options.items() if value}}
        seconds, reply = converse(
            server, {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        )
        value = reply["result"].get("structuredContent", {"matches": [], "total": -1})
        places = [b"%s\0%d:" % (os.fsencode(row["path"]), row["lineNumber"]) for row in value["matches"]]
        is_whole = value.get("total", len(places)) == reference.total and bool(places) == bool(
            reference.total
        )
        return seconds, is_whole and places == reference.matched_places()[: len(places)]

    with running([*TGREPD, "mcp", str(root)], root, subprocess.PIPE) as server:
        client = {"name": "benchmark", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        converse(server, {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello})
        initialized = {"jsonrpc": "2.0", "method": "notifications/initialized"}
        converse(server, initialized, {"jsonrpc": "2.0", "id": 0, "method": "tools/list"})
        yield ask


def converse(process: "subprocess.Popen[bytes]", *messages: object) -> tuple[float, Any]:
    """Send lines of JSON, and time one line back."""
    assert process.stdin and process.stdout
    request = b"".join(json.dumps(message).encode() + b"\n" for message in messages)
    started = time.perf_counter()
    process.stdin.write(request)
    process.stdin.flush()
    reply = process.stdout.readline()
    return time.perf_counter() - started, json.loads(reply)


def _answer(seconds: float, result: SearchResult | FilesResult, query: Query) -> Answer:
    if isinstance(result, FilesResult):
        names = [_bytes(name, result.files_b64.get(at)) for at, name in enumerate(result.files)]
        return Answer(seconds, names)
    if query.mode == "counts":
        return Answer(
            seconds, [b"%s\0%d" % (_bytes(row.file, row.file_b64), row.count) for row in result.counts]
        )
    if query.mode == "files":
        return Answer(seconds, [_bytes(row.file, row.file_b64) for row in result.matches])
    lines = [
        b"%s\0%d%s%s" % (_bytes(row.file, row.file_b64), number, b":" if row.type == "match" else b"-", line)
        for row in result.matches
        for number, line in enumerate(_bytes(row.content, row.content_b64).split(b"\n"), row.line)
    ]
    return Answer(seconds, lines, -1 if result.total is None else result.total)


def _bytes(text: str, encoded: str | None) -> bytes:
    return base64.b64decode(encoded) if encoded else text.encode()
