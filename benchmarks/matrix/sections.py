"""The sections of the matrix. Each starts its own daemons, so that every query is new to them."""

import os
import shutil
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path
from statistics import median, quantiles

from benchmarks.matrix import processes
from benchmarks.matrix.agents import harness, mcp
from benchmarks.matrix.bench import Bench
from benchmarks.matrix.command_lines import callers, formats, million, others, startup
from benchmarks.matrix.first_searches import cold, installed
from benchmarks.matrix.interfaces import by_command, by_library, by_socket
from benchmarks.matrix.odd_trees import logs, saved
from benchmarks.matrix.peers import peers
from benchmarks.matrix.processes import TRG, polling, serving
from benchmarks.matrix.queries import Query
from benchmarks.matrix.reference import PAGE, timed_output
from tgrepd import Client
from tgrepd.tools import Toolbox

_EDITS = "tgrepd-benchmark-edits"
_CLIENTS = 8
_DRAWS_OF_RARE_WORDS = 3


def build(bench: Bench) -> None:
    """From nothing to a whole index, then from the saved index to an indexed answer."""
    processes.forget_index()
    started = time.perf_counter()
    with serving(bench.root, settled=False) as daemon:
        daemon.wait_indexed()
        seconds = time.perf_counter() - started
        daemon.settle()
    bench.duration("build", seconds)
    bench.figure("private memory at the build's peak", daemon.peak_megabytes, "MB")
    bench.figure("index on disk", processes.disk_megabytes(processes.index_folder()), "MB")

    query = bench.classes["rare"][0]
    total = bench.ripgrep.reference(query).total
    started = time.perf_counter()
    with serving(bench.root, settled=False) as daemon:
        # The saved index answers while the text cache is still being filled.
        for _ in polling("the saved index to load"):
            if (status := daemon.client.status()).index_progress == status.index_total > 0:
                break
        result = daemon.client.search(**query.options(1))
        seconds = time.perf_counter() - started
    bench.require(result.total == total and result.source == "index", "the first answer after a restart")
    bench.duration("restart to an indexed answer", seconds)


def socket(bench: Bench) -> None:
    with serving(bench.root) as daemon, by_socket(bench.root) as ask:
        bench.measure("socket", ask)
        bench.figure("private memory after the matrix", processes.private_megabytes(daemon.pid), "MB")


def first_page(bench: Bench) -> None:
    """As an editor asks while one types: without the total."""
    with serving(bench.root), by_socket(bench.root, count_total=False) as ask:
        bench.measure(
            "first page", ask, "identifiers", "common", "alternations", "a.*b", "-i", "broad", first=bench.few
        )


def library(bench: Bench) -> None:
    with serving(bench.root), by_library(bench.root) as ask:
        bench.measure("library", ask, "identifiers", "agent mix", "alternations", "a.*b", "-i", "list")


def trg(bench: Bench) -> None:
    with serving(bench.root) as daemon:
        ask = by_command(TRG, bench.root)
        bench.measure("trg", ask)
        bench.figure("private memory after the matrix by trg", processes.private_megabytes(daemon.pid), "MB")
        extra = [
            bench.time(ask, query) - timed_output([sys.executable, "-c", "pass"], bench.root)[0]
            for query in _rare_queries(bench, 10 * bench.samples)
        ]
    bench.figure("trg beyond Python's start", median(extra) * 1000, "ms")


def sweep(bench: Bench) -> None:
    with serving(bench.root, "--watch-mode", "sweep") as daemon, by_socket(bench.root) as ask:
        bench.measure("sweep mode", ask, "identifiers", "subdirectory", first=bench.few)
        bench.measure("sweep mode", ask, "agent mix")
        # Finding nothing makes the tool look for hints, which must share the search's sweep.
        searches, calls = [], []
        with Toolbox(bench.root) as tools:
            for _ in range(bench.few):
                searches.append(_timed_total(daemon.client, f"absent_{os.urandom(6).hex()}")[0])
                started = time.perf_counter()
                result = tools.call("grep", {"pattern": f"absent_{os.urandom(6).hex()}"})
                calls.append(time.perf_counter() - started)
                bench.require(result.text.startswith("No matches"), "the grep tool, for an absent word")
    bench.figure("sweep mode: a tool call that finds nothing", median(calls) / median(searches), "searches")


def edits(bench: Bench) -> None:
    """Append to a copy of one of the tree's files and search for the addition; then ordinary searches."""
    queries = _rare_queries(bench, 20 * bench.samples)
    original = bench.root / (bench.classes["one file"][0].path or "")
    edited, ordinary = [], []
    with processes.borrowed(bench.root, _EDITS):
        (bench.root / _EDITS).mkdir()
        copy = Path(shutil.copyfile(original, bench.root / _EDITS / "edited"))
        with serving(bench.root) as daemon:
            for query in queries:
                word = f"edit_{os.urandom(6).hex()}"
                with open(copy, "a") as file:
                    file.write(f"\n{word}\n")
                seconds, total = _timed_total(daemon.client, word)
                bench.require(total == 1, "a search for an edit")
                edited.append(seconds)
                ordinary.append(_timed_total(daemon.client, query.patterns[0])[0])
            shutil.rmtree(copy.parent)
            with by_socket(bench.root) as ask:
                bench.measure("after edits", ask, "identifiers")
    bench.figure(
        "a search for an edit, beyond an ordinary one", (median(edited) - median(ordinary)) * 1000, "ms"
    )


def idle(bench: Bench) -> None:
    seconds = 3 * bench.samples
    with serving(bench.root) as daemon:
        before = processes.cpu_seconds(daemon.pid)
        time.sleep(seconds)
        bench.figure(
            "CPU when idle", (processes.cpu_seconds(daemon.pid) - before) / seconds * 100, "% of a core"
        )
        bench.figure("private memory when idle", processes.private_megabytes(daemon.pid), "MB")


def load(bench: Bench) -> None:
    """Rare queries from one client, from eight, and from one while another runs full scans."""
    queries = _rare_queries(bench, 3 * 170 * bench.samples)
    alone, together, beside = queries[0::3], queries[1::3], queries[2::3]
    scans = bench.classes["no literal"]
    for query in scans:
        bench.ripgrep.reference(query)
    finished = threading.Event()

    def client(share: list[Query], pause: float = 0.0) -> list[float]:
        seconds = []
        with by_socket(bench.root) as ask:
            for query in share:
                seconds.append(bench.time(ask, query))
                time.sleep(pause)
        return seconds

    def scanner() -> None:
        with by_socket(bench.root) as ask:
            for query in cycle(scans):
                if finished.is_set():
                    return
                bench.time(ask, query)

    def record(name: str, seconds: list[float]) -> None:
        bench.figure(f"rare queries {name}, median", median(seconds) * 1000, "ms")
        bench.figure(
            f"rare queries {name}, p99", quantiles(seconds, n=100, method="inclusive")[-1] * 1000, "ms"
        )

    with serving(bench.root), ThreadPoolExecutor(_CLIENTS) as pool:
        record("from one client", client(alone))
        shares = pool.map(client, [together[first::_CLIENTS] for first in range(_CLIENTS)])
        record("from eight clients", [seconds for share in shares for seconds in share])
        scanning = pool.submit(scanner)
        try:
            record("beside full scans", client(beside, pause=0.01))
        finally:
            finished.set()
        scanning.result()
    bench.figure("rare queries behind each of those", len(beside), "")


def cores(bench: Bench) -> None:
    if len(os.sched_getaffinity(0)) < 2:
        print("  skipped: this needs two cores", file=sys.stderr)
        return
    # The two alternate, so that a slow spell of the machine falls on both.
    pairs = [(_on_cores(bench, 1), _on_cores(bench, 2)) for _ in range(bench.samples)]
    for name in ("build", "broad queries"):
        bench.figure(
            f"two cores against one: {name}", median(one[name] / two[name] for one, two in pairs), "x"
        )


def _on_cores(bench: Bench, count: int) -> dict[str, float]:
    processes.forget_index()
    started = time.perf_counter()
    with serving(bench.root, cores=count, settled=False) as daemon, by_socket(bench.root) as ask:
        daemon.wait_indexed()
        seconds = time.perf_counter() - started
        daemon.settle()
        searches = sum(bench.time(ask, query) for query in bench.classes["broad"])
    return {"build": seconds, "broad queries": searches}


def _rare_queries(bench: Bench, count: int) -> list[Query]:
    """Each matches a page of lines at most. A small tree may have fewer than `count`."""
    rare: dict[Query, None] = {}
    for _ in range(_DRAWS_OF_RARE_WORDS):
        # A word that is rare in the sample may be common in the tree.
        drawn = bench.ripgrep.literals(bench.sampler.rare_words(count * 3 // 2))
        rare |= dict.fromkeys(query for query in drawn if bench.ripgrep.reference(query).total <= PAGE)
        if len(rare) >= count:
            break
    return list(rare)[:count]


def _timed_total(client: Client, pattern: str) -> tuple[float, int | None]:
    started = time.perf_counter()
    total = client.search(pattern, max_results=250).total
    return time.perf_counter() - started, total


_BY_INTERFACE = (socket, first_page, library, trg, mcp, harness)
_COMMAND_LINES = (callers, formats, million, others, saved, logs, startup)
_OPERATION = (sweep, edits, idle, load, cores, cold, installed)
SECTIONS: dict[str, Callable[[Bench], None]] = {
    section.__name__: section for section in (build, *_BY_INTERFACE, *_COMMAND_LINES, *_OPERATION, peers)
}
