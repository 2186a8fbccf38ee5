"""Other indexed search tools, on the same queries. A wrong answer of theirs is counted, not fatal."""

import re
import shutil
import subprocess
import time
from pathlib import Path

from benchmarks.matrix.bench import Bench
from benchmarks.matrix.interfaces import Ask, by_command, converse
from benchmarks.matrix.processes import (
    borrowed,
    disk_megabytes,
    index_folder,
    polling,
    private_megabytes,
    running,
)
from benchmarks.matrix.queries import Query
from benchmarks.matrix.reference import PAGE, Reference, timed_output
from benchmarks.symbols.servers import Server

_CLASSES = ("identifiers", "list", "alternations", "a.*b", "broad")


def peers(bench: Bench) -> None:
    if shutil.which("glep"):
        with borrowed(bench.root, ".glep"):
            _index(bench, "glep")
            _measure(bench, "glep", by_command(["glep"], bench.root, sorts=False))
    if shutil.which("tgrep"):
        _tgrep(bench)
    if shutil.which("xg"):
        _xgrep(bench)
    if bench.fff:
        _fff(bench, bench.fff)


def _measure(bench: Bench, tool: str, ask: Ask) -> None:
    bench.measure(tool, ask, *_CLASSES, first=bench.few, is_peer=True)


def _index(bench: Bench, tool: str) -> None:
    bench.duration(f"{tool}: build", timed_output([tool, "index"], bench.root)[0])
    bench.figure(f"{tool}: index on disk", disk_megabytes(bench.root / f".{tool}"), "MB")


def _tgrep(bench: Bench) -> None:
    with borrowed(bench.root, ".tgrep"):
        _index(bench, "tgrep")
        with running(["tgrep", "serve", "."], bench.root) as server:
            for _ in polling("tgrep's server"):
                if (bench.root / ".tgrep/serve.json").exists() or server.poll() is not None:
                    break
            _measure(bench, "tgrep", by_command(["tgrep"], bench.root, sorts=False))
            bench.figure("tgrep: private memory", private_megabytes(server.pid), "MB")


def _xgrep(bench: Bench) -> None:
    """By command it prints every line, and by MCP a ranked page with the total. Their number is checked."""

    def command(query: Query, reference: Reference) -> tuple[float, bool]:
        flags = ["--no-hints", "--case-sensitive", *["-e"] * _is_regex(query)]
        seconds, output = timed_output(["xg", *flags, "--", query.patterns[0]], bench.root)
        return seconds, output.count(b"\n") == reference.total

    def mcp(query: Query, reference: Reference) -> tuple[float, bool]:
        settings = {"regex": _is_regex(query), "case_insensitive": False, "include_seen": True}
        reply = server.call("search", pattern=query.patterns[0], max_results=PAGE, **settings)
        total = re.match(r"Found (\d+) match", reply.text)
        return reply.seconds, (int(total[1]) if total else 0) == reference.total

    bench.duration("xgrep: build", timed_output(["xg", "init"], bench.root)[0])
    bench.figure("xgrep: index on disk", disk_megabytes(index_folder().with_name("xgrep")), "MB")
    _measure(bench, "xgrep", command)
    with running(["xg", "serve", "--root", str(bench.root)], bench.root, subprocess.PIPE) as process:
        server = Server(process)
        _measure(bench, "xgrep by MCP", mcp)
        bench.figure("xgrep: private memory", private_megabytes(process.pid), "MB")


def _is_regex(query: Query) -> bool:
    return bool(re.search(r"[\\.*+?|()[\]{}^$]", query.patterns[0]))


def _fff(bench: Bench, prefix: str) -> None:
    """Timed inside Node. Its page has its own order and no total, so only the size is checked."""

    def ask(query: Query, reference: Reference) -> tuple[float, bool]:
        reply = converse(node, query.patterns[0])[1]
        return reply["seconds"], min(reply["rows"], PAGE) == min(reference.total, PAGE)

    command = ["node", str(Path(__file__).with_name("fff.mjs")), prefix, str(bench.root), str(PAGE)]
    started = time.perf_counter()
    with running(command, bench.root, subprocess.PIPE) as node:
        converse(node)
        bench.duration("fff: build", time.perf_counter() - started)
        _measure(bench, "fff", ask)
        bench.figure("fff: private memory", private_megabytes(node.pid), "MB")
