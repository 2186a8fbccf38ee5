"""The ways to ask. Each takes a query, times the answer, and says whether it agrees with ripgrep's."""

import base64
import json
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from benchmarks.matrix.queries import Query
from benchmarks.matrix.reference import PAGE, Answer, Reference, in_path_order, output_lines, timed_output
from tgrepd import Client
from tgrepd.library.calls import decode_reply, encode_call
from tgrepd.library.client import exchange
from tgrepd.library.link import connect
from tgrepd_protocol.search import FilesResult, SearchResult

Ask = Callable[[Query, Reference], tuple[float, bool]]


@contextmanager
def by_socket(root: Path, *, count_total: bool = True) -> Iterator[Ask]:
    """Timed from the first byte sent to the last received."""
    connection = connect(str(root))
    assert connection, "the daemon is gone"

    def ask(query: Query, reference: Reference) -> tuple[float, bool]:
        method = "files" if query.mode == "listing" else "search"
        request = encode_call(
            method, query.options(PAGE) | ({} if count_total else {"count_total": False}), 1
        )
        started = time.perf_counter()
        reply = exchange(connection, request)
        seconds = time.perf_counter() - started
        answer = _answer(seconds, decode_reply(method, reply), query)
        return seconds, reference.agrees_with(
            answer if count_total else answer._replace(total=reference.total)
        )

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
