"""The `grep` tool as agents meet it: over MCP, and in DeepSeek Harness."""

import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import compress
from pathlib import Path
from statistics import median

from benchmarks.matrix.bench import Bench
from benchmarks.matrix.interfaces import Ask
from benchmarks.matrix.processes import TGREPD, Daemon, running, serving
from benchmarks.matrix.queries import Query
from benchmarks.matrix.reference import Reference
from benchmarks.symbols import servers
from tgrepd.dsh.install import PLUGIN
from tgrepd.tools import Toolbox
from tgrepd_protocol.discovery import LOG, log_directory

_TIMER = Path(__file__).resolve().with_name("tool_timer.mjs")
_WARM_UP_CALLS = 3
_TOTAL = re.compile(r"No matches|Found (?:\d+ of )?(\d+) match")
_LINE_MARK = re.compile(r"^Line \d+([:-]) ", re.MULTILINE)


def mcp(bench: Bench) -> None:
    if _lacks("mcp"):
        return
    with serving(bench.root):
        with _by_mcp(bench.root) as ask:
            bench.measure("MCP", ask, "identifiers", "agent mix")
        extra = asyncio.run(_beyond_the_library(bench))
    bench.figure("MCP by the SDK's client, beyond the library", extra * 1000, "ms")


def harness(bench: Bench) -> None:
    if _lacks("deepseek_harness", "pytest"):
        return
    with serving(bench.root) as daemon:
        before = _tool_calls(bench.root, daemon)
        with _by_harness(bench, with_plugin=True) as ask:
            ours = bench.measure("harness", ask, "identifiers", "agent mix")
        # A plugin that fails to load is silent, and the stock tool answers.
        if _tool_calls(bench.root, daemon) - before != _WARM_UP_CALLS + sum(len(cell.ours) for cell in ours):
            raise SystemExit("the daemon did not serve every call of the harness")
    with _by_harness(bench, with_plugin=False) as ask:
        [stock] = bench.measure("stock grep", ask, "identifiers", first=2 * bench.few, is_peer=True)
    ratio = median(stock.ours) / median(ours[0].ours[: len(stock.ours)])
    bench.figure("harness: identifiers, against its stock grep", ratio, "x")


def _lacks(*modules: str) -> bool:
    missing = [name for name in modules if find_spec(name) is None]
    if missing:
        print(f"  skipped: this needs {' and '.join(missing)}, from the dev extra", file=sys.stderr)
    return bool(missing)


def _agrees(text: str, reference: Reference) -> bool:
    """Checks the text that a model is shown."""
    total = _TOTAL.match(text)
    is_match = (mark == ":" for mark in _LINE_MARK.findall(text))
    places = [(path, number) for path, number, _ in compress(servers.shown_lines(text), is_match)]
    return total is not None and reference.includes(places, int(total[1] or 0))


@contextmanager
def _by_mcp(root: Path) -> Iterator[Ask]:
    def ask(query: Query, reference: Reference) -> tuple[float, bool]:
        reply = server.call("grep", **query.tool_arguments())
        return reply.seconds, _agrees(reply.text, reference)

    with running([*TGREPD, "mcp", str(root)], root, subprocess.PIPE) as process:
        server = servers.Server(process)
        yield ask


async def _beyond_the_library(bench: Bench) -> float:
    """The median call through the SDK's client, less the median of the same calls through a `Toolbox`."""
    from mcp import Client, StdioServerParameters

    program, *arguments = [*TGREPD, "mcp", str(bench.root)]
    server = StdioServerParameters(command=program, args=arguments, env=dict(os.environ))
    by_library, by_sdk = [], []
    with Toolbox(bench.root) as tools:
        async with Client(server) as client:
            for query in bench.classes["identifiers"]:
                reference, call = bench.ripgrep.reference(query), ("grep", query.tool_arguments())
                # Untimed, so that neither side is the one to warm the daemon's caches.
                tools.call(*call)
                started = time.perf_counter()
                direct = tools.call(*call)
                between = time.perf_counter()
                relayed = await client.call_tool(*call)
                by_sdk.append(time.perf_counter() - between)
                by_library.append(between - started)
                for text in (direct.text, relayed.content[0].text):
                    bench.require(_agrees(text, reference), f"the grep tool: {query.patterns[0]}")
    return median(by_sdk) - median(by_library)


@contextmanager
def _by_harness(bench: Bench, *, with_plugin: bool) -> Iterator[Ask]:
    """The real runtime. The time is the tool's, taken inside it; the answer is the search card's."""
    from tests.support.harness import Call, Harness, insert

    def ask(query: Query, reference: Reference) -> tuple[float, bool]:
        [result] = runtime.run(Call("grep", query.tool_arguments())).results
        seconds = float(times.read_text().split()[-1]) / 1000
        if result.is_error:
            return seconds, False
        card = result.meta
        if not with_plugin:  # The stock tool's files come in any order.
            return seconds, card["total"] == reference.total
        places = [(file["path"], row["lineNumber"]) for file in card["files"] for row in file["matches"]]
        return seconds, reference.includes(places, card["total"])

    with tempfile.TemporaryDirectory() as scratch:
        times = Path(scratch, "times")
        settings = {"command": TGREPD, "autoStartDaemon": False}
        rows = [insert("tgrepd", PLUGIN / "index.mjs", settings)] if with_plugin else []
        with Harness(bench.root, scratch, [*rows, insert("timer", _TIMER, {"file": str(times)})]) as runtime:
            for _ in range(_WARM_UP_CALLS):
                runtime.run(Call("grep", {"pattern": bench.sampler.rare_word()}))
            yield ask


def _tool_calls(root: Path, daemon: Daemon) -> int:
    daemon.client.status()  # A call is logged just after its reply.
    logs = Path(log_directory(str(root))).glob(f"{LOG}*")
    return sum(json.loads(line)["event"] == "tool" for log in logs for line in log.read_bytes().splitlines())
