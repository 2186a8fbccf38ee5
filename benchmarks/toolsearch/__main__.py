"""Measure tool search: python -m benchmarks.toolsearch --servers FOLDER [--only PART]

Exits with 1 if a figure misses its target.
"""

import argparse
import csv
import itertools
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import msgspec

import tgrepd
from benchmarks.toolsearch.catalogue import read_catalogue, server_rows, start_harness
from benchmarks.toolsearch.embedder import MODEL, serve_embeddings
from support.harness import Call, insert
from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.toolsearch import ToolSearchParams
from tgrepd_toolsearch import ToolIndex, service

RECALL_TARGETS = {"bm25": 0.8, "hybrid": 0.9}
LATENCY_TARGET_MS = 2
LATENCY_TOOLS = 1000
PLUGIN = Path(tgrepd.__file__).parent / "dsh/plugin/tool-search.mjs"

with Path(__file__).with_name("queries.tsv").open() as file:
    QUERIES = list(csv.DictReader(file, delimiter="\t"))


class Setup(NamedTuple):
    scratch: Path
    rows: list[dict]
    tools: list[dict]


def recall(setup: Setup) -> bool:
    """The share of queries with a right tool among the first three."""
    labelled = {name for row in QUERIES for name in row["right_tools"].split()}
    if unknown := labelled - {tool["name"] for tool in setup.tools}:
        sys.exit(f"the labels name tools that are not in the catalogue: {sorted(unknown)}")
    index = ToolIndex(setup.tools, cache=setup.scratch / "vectors.sqlite")
    print(f"Embeddings: {MODEL}")
    met = True
    with serve_embeddings() as embeddings:
        for half, mode in itertools.product(("tuning", "held-out"), RECALL_TARGETS):
            places = []
            for row in (row for row in QUERIES if row["half"] == half):
                result = index.search(row["query"], limit=5, mode=mode, embeddings=embeddings)
                if result.degraded:
                    sys.exit(result.reason)
                right = [match.name in row["right_tools"].split() for match in result.matches]
                places.append([*right, *[False] * 5, True].index(True) + 1)
            hits = {limit: sum(place <= limit for place in places) for limit in (1, 3, 5)}
            shares = (f"at {limit}: {count / len(places):.3f} ({count})" for limit, count in hits.items())
            print(f"{half}, {mode}, {len(places)} queries, recall", ", ".join(shares))
            met &= half == "tuning" or hits[3] / len(places) >= RECALL_TARGETS[mode]
    return met


def schema_bytes(setup: Setup) -> bool:
    """The size of `tools` in the model's request, as compact JSON."""
    row = insert("tool-search", PLUGIN, {"command": [sys.executable, "-m", "tgrepd"]})
    searches = [Call("tool_search", {"query": row["query"]}) for row in QUERIES if row["half"] == "held-out"]
    with start_harness(setup.scratch, setup.rows) as harness:
        stock = harness.run()
    with start_harness(setup.scratch, [*setup.rows, row]) as harness:
        turn = harness.run(*searches)
    if failures := [result.text for result in turn.results if result.is_error]:
        sys.exit(failures[0])
    whole = len(msgspec.json.encode(stock.requests[0]["tools"]))
    sizes = [len(msgspec.json.encode(request["tools"])) for request in turn.requests]
    full = [
        sizes[step]
        for step, result in enumerate(turn.results, 1)
        if len(json.loads(result.text)["loaded"]) == 16
    ]
    print(f"Without tool search: {len(stock.tools())} tools, {whole:,} bytes a step")
    for label, size in {
        f"Before any search ({len(turn.tools())} tools)": sizes[0],
        f"With 16 tools loaded, median of {len(full)} steps": statistics.median_low(full),
        "With 16 tools loaded, largest": max(full),
    }.items():
        print(f"{label}: {size:,} bytes, saving {whole - size:,} ({1 - size / whole:.0%})")
    return True


def latency(setup: Setup) -> bool:
    """The real catalogue is repeated, under new names, up to `LATENCY_TOOLS`."""
    copies = zip(range(LATENCY_TOOLS), itertools.cycle(setup.tools))
    tools = [tool | {"name": f"{tool['name']}_{number}"} for number, tool in copies]
    queries = [row["query"] for row in QUERIES]
    index = ToolIndex(tools)
    requests = [msgspec.json.encode({"query": query, "mode": "bm25", "tools": tools}) for query in queries]
    print(f"{len(tools):,} tools; a request is {len(requests[0]):,} bytes")
    median = _time("BM25 search", lambda query: index.search(query, mode="bm25"), queries * 5)
    _time(
        "Decoding a request, recognising its catalogue and searching",
        lambda request: service.handle(msgspec.json.decode(request, type=ToolSearchParams), Job()),
        requests,
    )
    _time("Indexing a new catalogue", ToolIndex, [tools] * 10)
    return median < LATENCY_TARGET_MS


def _time(label: str, action: Callable, inputs: list) -> float:
    action(inputs[0])
    samples = []
    for value in inputs:
        start = time.perf_counter()
        action(value)
        samples.append((time.perf_counter() - start) * 1000)
    median, tail = statistics.median(samples), statistics.quantiles(samples, n=100, method="inclusive")[-1]
    print(f"{label}: median {median:.2f} ms, 99th percentile {tail:.2f} ms, {len(samples)} runs")
    return median


PARTS = {"recall": recall, "bytes": schema_bytes, "latency": latency}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.toolsearch")
    parser.add_argument("--servers", type=Path, required=True, help="a folder to install the MCP servers in")
    parser.add_argument("--only", choices=PARTS, action="append", help="default: every part")
    options = parser.parse_args()
    rows = server_rows(options.servers.absolute())
    with tempfile.TemporaryDirectory() as scratch:
        setup = Setup(Path(scratch), rows, read_catalogue(Path(scratch), rows))
        print(f"Catalogue: {len(setup.tools)} tools")
        missed = [part for part in options.only or PARTS if not PARTS[part](setup)]
    print(f"Missed: {', '.join(missed)}" if missed else "No target was missed")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
