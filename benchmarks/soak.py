"""Long runs against real daemons on temporary trees. They count wrong answers.

    python benchmarks/soak.py [--only PART] [SIZES]

Expected answers come from a record of what was written. Exits with 1 if any part fails. Linux only.
"""

import argparse
import itertools
import os
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.daemons import TGREPD, Daemon, RpcError, connect
from support.fuzzing import fuzz_framing
from support.keepers import is_caught_up, private_memory, write
from support.workloads import NEEDLES, make_workspace, rows
from tgrepd_protocol.errors import Unavailable

FILLER = "".join(f"filler line {number}\n" for number in range(100))
# What the last quarter of the churn may use beyond the second quarter.
MEMORY_SLACK = 1.1
DESCRIPTOR_SLACK = 8
# How much longer an edit may take in a tree ten times the size.
EDIT_SLACK = 1.25


class Files:
    """Files in a directory of their own, each holding one word that no other file ever held."""

    def __init__(self, root, owner, count, seed):
        self._root, self._owner, self._count = root, owner, count
        self._rng = random.Random(f"{seed} {owner}")
        self._serial = itertools.count()
        self._folders = [f"{owner}/first{number}" for number in range(4)]
        self._words = {}
        for slot in range(count):
            self._put(slot, self._name(slot))

    def _name(self, slot):
        return f"{self._folders[slot % 4]}/{slot}.txt"

    def _put(self, slot, name):
        self._words[slot] = f"{self._owner}_{next(self._serial)}_"
        write(self._root, {name: f"{FILLER}{self._words[slot]}\n"})

    def change(self):
        """Change something. Returns a pattern for the slot's old and new word, and the rows it must give."""
        slot = self._rng.randrange(self._count)
        name, old, roll = self._name(slot), self._words.get(slot), self._rng.random()
        if old and roll < 0.1:
            (self._root / name).unlink()
            del self._words[slot]
        elif old and roll < 0.13:
            folder = f"{self._owner}/moved{next(self._serial)}"
            (self._root / self._folders[slot % 4]).rename(self._root / folder)
            self._folders[slot % 4] = folder
        elif roll < 0.4:
            self._put(slot, f"{name}.new")
            (self._root / f"{name}.new").replace(self._root / name)
        else:
            self._put(slot, name)
        return "|".join(filter(None, (old, self._words.get(slot)))), self._rows([slot])

    def everything(self):
        return rf"{self._owner}_\d+_", self._rows(range(self._count))

    def _rows(self, slots):
        line = FILLER.count("\n") + 1
        return sorted((self._name(slot), line, self._words[slot]) for slot in slots if slot in self._words)


def check(connection, tally, pattern, expected, **scope):
    result = connection.call("search", pattern=pattern, **scope)
    tally["searches"] += 1
    tally["used the index"] += result["source"] != "scan"
    tally["wrong"] += sorted(rows(result)) != expected or bool(result["errors"])


def write_then_search(root, options):
    files, tally = Files(root, "word", 400, options.seed), Counter()
    with Daemon(root, "--watch-mode", options.watch_mode) as daemon, daemon.connect() as connection:
        for turn in range(options.rounds):
            check(connection, tally, *files.change())
            if turn % 500 == 0:
                check(connection, tally, *files.everything())
        tally["segments at the end"] = connection.call("status")["num_segments"]
    return {"rounds": options.rounds, **tally}, not tally["wrong"]


def kills(root, options):
    """Kills land in the start, the build, the save, searches, and the save that a stop begins."""
    files, tally, rng = Files(root, "word", 3000, options.seed), Counter(), random.Random(options.seed)
    began = time.monotonic()
    Daemon(root).stop()
    start_seconds = time.monotonic() - began
    for _ in range(options.kills):
        for _ in range(rng.choice([1, 30, 1000])):
            files.change()
        with subprocess.Popen([*TGREPD, "serve", root, "--watch-mode", options.watch_mode]) as process:
            ending = (process, rng.choice([None, rng.uniform(0, 0.02)]))
            killer = threading.Timer(rng.uniform(0, 2 * start_seconds), kill, ending)
            killer.start()
            try:
                search_until_it_dies(root, process, files, tally)
            finally:
                killer.join()
        tally["exited before the kill"] += process.returncode >= 0
        tally["failed to start"] += process.returncode > 0
    with Daemon(root) as daemon:
        check(daemon, tally, *files.everything())
    return {"kills": options.kills, **tally}, not (tally["wrong"] or tally["failed to start"])


def kill(process, grace):
    if grace is not None:
        process.terminate()
        time.sleep(grace)
    process.kill()


def search_until_it_dies(root, process, files, tally):
    while not (connection := connect(root)):
        if process.poll() is not None:
            return
        time.sleep(0.01)
    with connection, suppress(ConnectionError):
        try:
            while True:
                check(connection, tally, *files.everything())
                for _ in range(10):
                    time.sleep(0.005)
                    check(connection, tally, *files.change())
        except RpcError as error:
            if error.code != Unavailable.code:
                raise


def branch_switch(root, options):
    """git rewrites every file, and searches follow one another until the index has caught up."""
    branches, tally = ("left", "right"), Counter()

    def git(*arguments):
        identity = ["-c", "user.name=soak", "-c", "user.email=soak@example.invalid", "-c", "gc.auto=0"]
        subprocess.run(["git", *identity, *arguments], cwd=root, check=True, capture_output=True)

    git("init")
    for branch in branches:
        git("checkout", "-b", branch)
        write(root, {f"{number % 200}/{number}.txt": f"on_{branch}\n" for number in range(options.files)})
        git("add", ".")
        git("commit", "-m", branch)
    with Daemon(root, "--watch-mode", options.watch_mode) as daemon:
        for branch in branches * 2:
            git("checkout", branch)
            caught_up = False
            while not caught_up:
                for word in branches:
                    result = daemon.call("search", pattern=f"on_{word}", max_results=1)
                    tally["searches"] += 1
                    tally["wrong"] += result["total"] != (options.files if word == branch else 0)
                caught_up = is_caught_up(daemon.call("status"))
    return {"switches": 4, "files": options.files, **tally}, not tally["wrong"]


def edit_cost(root, options):
    """A write and a search of its small directory, by turns in two trees, one ten times the other's size."""
    sizes, tally = (options.files // 2, options.files * 5), Counter()
    with ExitStack() as stack:
        trees = []
        for size in sizes:
            write(root / str(size), {f"bulk/{number // 50}/{number}.txt": "" for number in range(size)})
            files = Files(root / str(size), "word", 8, options.seed)
            daemon = stack.enter_context(Daemon(root / str(size), "--watch-mode", options.watch_mode))
            trees.append((files, stack.enter_context(daemon.connect()), []))
        for _ in range(options.edits):
            for files, connection, seconds in trees:
                change = files.change()
                began = time.perf_counter()
                check(connection, tally, *change, paths=["word"])
                seconds.append(time.perf_counter() - began)
    small, large = (statistics.median(seconds) for _, _, seconds in trees)
    figures = {"files": sizes, **tally, "median ms": (round(small * 1000, 2), round(large * 1000, 2))}
    return figures, large <= small * EDIT_SLACK and not tally["wrong"]


def churn(root, options):
    owners = [Files(root, f"client{number}", 12, options.seed) for number in range(options.clients)]

    def client(files):
        tally = Counter()
        while time.monotonic() < deadline:
            with daemon.connect() as connection:
                for _ in range(20):
                    check(connection, tally, *files.change())
                    time.sleep(options.pause)
                check(connection, tally, *files.everything())
        return tally

    with Daemon(root, "--watch-mode", options.watch_mode) as daemon, ThreadPoolExecutor(len(owners)) as pool:
        deadline = time.monotonic() + options.seconds
        tallies, samples = pool.map(client, owners), []
        while time.monotonic() < deadline:
            samples.append((private_memory(daemon.pid) >> 20, len(os.listdir(f"/proc/{daemon.pid}/fd"))))
            time.sleep(options.seconds / 200)
        total = Counter()
        for tally in tallies:
            total.update(tally)
        total["errors logged"] = sum(entry["level"] == "error" or "error" in entry for entry in daemon.log())
    quarter = len(samples) // 4
    memory, descriptors = (
        [statistics.median_low(column[at * quarter : (at + 1) * quarter]) for at in range(4)]
        for column in zip(*samples, strict=True)
    )
    flat = memory[3] <= memory[1] * MEMORY_SLACK and descriptors[3] <= descriptors[1] + DESCRIPTOR_SLACK
    figures = {"clients": options.clients, **total, "MiB by quarter": memory, "descriptors": descriptors}
    return figures, flat and not (total["wrong"] or total["errors logged"])


def framing(root, options):
    with Daemon(make_workspace(root / "work")) as daemon:
        replies = fuzz_framing(daemon.connect, options.seed, options.fuzz)
        survived = rows(daemon.call("search", pattern="needle")) == NEEDLES
    return {"connections": options.fuzz, "well-formed replies": replies}, survived


PARTS = {
    "rounds": write_then_search,
    "kills": kills,
    "switch": branch_switch,
    "edits": edit_cost,
    "churn": churn,
    "framing": framing,
}
SIZES = {
    "rounds": 100_000,
    "kills": 200,
    "files": 20_000,
    "edits": 2000,
    "clients": 64,
    "seconds": 600,
    "fuzz": 10_000,
    "seed": 1,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--watch-mode", choices=("auto", "sweep", "events"), default="auto")
    parser.add_argument("--pause", type=float, default=0.2, help="seconds between a client's changes")
    for name, default in SIZES.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default: {default}")
    options = parser.parse_args()
    failed = False
    for name in options.only or PARTS:
        with tempfile.TemporaryDirectory(prefix="tgrepd-soak-") as directory:
            figures, passed = PARTS[name](Path(directory).resolve(), options)
        failed |= not passed
        summary = ", ".join(f"{what}: {value}" for what, value in figures.items())
        print(f"{'ok' if passed else 'FAILED'}  {name}  {summary}", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
