"""Times grep as agents meet it: in DeepSeek Harness against the stock tool, and by MCP against the library.

    python benchmarks/agents.py TREE

Identifiers are drawn by occurrence, so common ones turn up. Every answer is checked before it counts.
"""

import argparse
import asyncio
import os
import random
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

import mcp

import tgrepd
from tgrepd.dsh.install import PLUGIN
from tgrepd.tools import Toolbox, structured

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.daemons import TGREPD, Daemon
from support.harness import Call, Harness, insert

TIMER = Path(__file__).resolve().with_name("tool_timer.mjs")
WARM_UP_CALLS = 3
HARNESS_TARGET = 30
MCP_TARGET_MS = 3


def sample_identifiers(root, count, seed, shortest):
    rng = random.Random(seed)
    with tgrepd.Client(root) as client:
        files = client.files().files
    identifier = re.compile(rb"\b[A-Za-z_][A-Za-z0-9_]{%d,}" % (shortest - 1))
    chosen = {}
    for name in rng.choices(files, k=count * 100):
        text = (root / name).read_bytes()
        if b"\0" not in text and (words := identifier.findall(text)):
            chosen[rng.choice(words).decode()] = None
        if len(chosen) == count:
            return list(chosen)
    sys.exit(f"{root} has too few identifiers for {count} samples")


def in_harness(root, patterns, rows):
    """Each call's result, its tool time, and the time from its call event to its result event."""
    with tempfile.TemporaryDirectory() as scratch:
        times = Path(scratch, "times")
        with Harness(root, scratch, [*rows, insert("timer", TIMER, {"file": str(times)})]) as harness:
            calls = [Call("grep", {"pattern": pattern}) for pattern in patterns[:WARM_UP_CALLS] + patterns]
            scripts = [harness.run(call) for call in calls][-len(patterns) :]
        tool_ms = list(map(float, times.read_text().split()))[-len(patterns) :]
    stamps = [{event["type"]: event["time"] for event in script.events} for script in scripts]
    event_ms = [stamp["tool/result"] - stamp["tool/call"] for stamp in stamps]
    return [script.results[0] for script in scripts], tool_ms, event_ms


def places(meta):
    return sorted((file["path"], match["lineNumber"]) for file in meta["files"] for match in file["matches"])


def check_against_stock(pattern, ours, stock):
    """Returns False if the stock tool gave no answer, as it does past 20 MB of matches."""
    if ours.is_error:
        sys.exit(f"{pattern}: {ours.text}")
    if stock.is_error:
        return False
    is_whole = not (ours.meta["truncated"] or stock.meta["truncated"])
    if ours.meta["total"] != stock.meta["total"] or (is_whole and places(ours.meta) != places(stock.meta)):
        sys.exit(
            f"{pattern}: the answers differ ({ours.meta['total']} against {stock.meta['total']} matches)"
        )
    return True


def tool_calls(daemon):
    daemon.call("status")
    return sum(entry["event"] == "tool" for entry in daemon.log())


def report(name, times):
    deciles = statistics.quantiles(times, n=10, method="inclusive")
    print(f"  {name:34} median {deciles[4]:8.2f}   p90 {deciles[8]:8.2f}   max {max(times):8.2f} ms")
    return deciles[4]


def compare_harnesses(daemon, patterns):
    stock, stock_ms, stock_event_ms = in_harness(daemon.root, patterns, [])
    before = tool_calls(daemon)
    plugin = insert("tgrepd", PLUGIN / "index.mjs", {"command": TGREPD})
    ours, our_ms, our_event_ms = in_harness(daemon.root, patterns, [plugin])
    if tool_calls(daemon) - before != len(patterns[:WARM_UP_CALLS] + patterns):
        sys.exit("the daemon did not serve every call")
    checked = sum(map(check_against_stock, patterns, ours, stock))
    totals = [result.meta["total"] for result in ours]
    print(f"{len(patterns)} identifiers; matches: median {statistics.median(totals):g}, most {max(totals)}")
    print(f"DeepSeek Harness ({checked} answers agree; the stock tool failed on {len(patterns) - checked})")
    ratio = report("stock, tool time", stock_ms) / report("tgrepd, tool time", our_ms)
    print(f"  ratio {ratio:.1f}x (target: at least {HARNESS_TARGET}x)")
    ratio = report("stock, with the session's sync", stock_event_ms)
    ratio /= report("tgrepd, with the session's sync", our_event_ms)
    print(f"  ratio {ratio:.1f}x")


async def compare_mcp(root, patterns):
    server = mcp.StdioServerParameters(
        command=TGREPD[0], args=[*TGREPD[1:], "mcp", str(root)], env=dict(os.environ)
    )
    library_ms, mcp_ms = [], []
    with Toolbox(root) as tools:
        async with mcp.Client(server) as client:
            for pattern in patterns[:WARM_UP_CALLS] + patterns:
                # Untimed, so that neither side is the one to warm the daemon's caches.
                tools.call("grep", {"pattern": pattern})
                began = time.perf_counter()
                expected = tools.call("grep", {"pattern": pattern})
                between = time.perf_counter()
                result = await client.call_tool("grep", {"pattern": pattern})
                mcp_ms.append((time.perf_counter() - between) * 1000)
                library_ms.append((between - began) * 1000)
                if result.is_error or result.structured_content["matches"] != structured(expected)["matches"]:
                    sys.exit(f"{pattern}: MCP and the library differ")
    print("MCP, by the SDK's client")
    extra = report("MCP", mcp_ms[-len(patterns) :]) - report("library", library_ms[-len(patterns) :])
    print(f"  MCP adds {extra:.2f} ms (target: at most {MCP_TARGET_MS} ms)")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tree", type=Path, help="a workspace whose daemon is not running")
    parser.add_argument("--samples", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--shortest", type=int, default=8, help="the least length of an identifier")
    parser.add_argument("--settle", type=float, default=10, help="seconds for the daemon to fill its cache")
    options = parser.parse_args()
    with Daemon(options.tree) as daemon:
        patterns = sample_identifiers(daemon.root, options.samples, options.seed, options.shortest)
        time.sleep(options.settle)
        compare_harnesses(daemon, patterns)
        asyncio.run(compare_mcp(daemon.root, patterns))


if __name__ == "__main__":
    main()
