"""Several checkouts of one tree, each with its own daemon: memory, disk, and the cost of one more.

The checkouts are copies in a temporary directory beside the tree, and each has a few edits of its own. Every
answer is checked against ripgrep's. Exits with 1 if any differs. Linux only.
"""

import argparse
import random
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.matrix import processes
from benchmarks.matrix.interfaces import by_socket
from benchmarks.matrix.queries import Query, Sampler, list_files
from benchmarks.matrix.reference import Ripgrep

MIB = 1 << 20
EDITS = 10
IDLE_SECONDS = 120
# Long enough for every daemon to notice the others, and take its share of the text cache.
SHARING_SECONDS = 5


class Checkout:
    def __init__(self, tree: Path, root: Path, *, crlf: bool) -> None:
        self.root, self.wrong, self.ripgrep_seconds = root, 0, []
        paths = list_files(tree)
        edited = set(random.Random(root.name).sample(paths, min(EDITS, len(paths))))
        for path in paths:
            text = (tree / path).read_bytes()
            if b"\0" not in text:
                text += b"only_in_%b\n" % root.name.encode() * (path in edited)
                text = text.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") if crlf else text
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(text)
        subprocess.run(["git", "init", "--quiet", root], check=True)

    def serve(self, stack: ExitStack) -> float:
        """Start its daemon, and return the seconds until that has its whole index."""
        # It is timed against scans of cached files, and the system may have dropped these by now.
        Ripgrep(self.root).reference(Query(("only_in_",)))
        started = time.perf_counter()
        self.daemon = stack.enter_context(processes.serving(self.root, settled=False))
        self.daemon.wait_indexed()
        seconds = time.perf_counter() - started
        self.daemon.settle()
        self._ask = stack.enter_context(by_socket(self.root))
        return seconds

    def search(self, query: Query) -> float:
        """One answer's seconds, just after ripgrep has given its own."""
        reference = Ripgrep(self.root).reference(query)
        self.ripgrep_seconds.append(reference.seconds)
        seconds, agrees = self._ask(query, reference)
        self.wrong += not agrees
        return seconds

    def keep_awake(self) -> None:
        self.daemon.client.search("only_in_")

    def proportional_mebibytes(self) -> float:
        rollup = Path(f"/proc/{self.daemon.pid}/smaps_rollup").read_text()
        return int(re.findall(r"^Pss:\s*(\d+)", rollup, re.MULTILINE)[0]) / 1024


def disk_mebibytes() -> float:
    return processes.disk_megabytes(processes.index_folder()) * 1e6 / MIB


def show(name: str, value: float, unit: str) -> None:
    print(f"{name}: {value:.2f} {unit}", flush=True)


def measure(checkouts: list[Checkout], queries: list[Query], options: argparse.Namespace) -> None:
    first, *others = checkouts
    with ExitStack() as stack:
        first.serve(stack)
        warm = [first.search(query) for query in queries]
        show("one checkout: PSS", first.proportional_mebibytes(), "MiB")
        show("one checkout: disk", alone := disk_mebibytes(), "MiB")
        starts = [checkout.serve(stack) for checkout in others]
        for checkout, query in zip(checkouts, queries, strict=True):
            checkout.search(query)
            checkout.search(Query(("only_in_",)))
        for checkout in checkouts:
            checkout.keep_awake()
        time.sleep(SHARING_SECONDS)
        for checkout in checkouts:
            checkout.daemon.settle()
        every = f"{len(checkouts)} checkouts"
        show(f"{every}: PSS in all", sum(each.proportional_mebibytes() for each in checkouts), "MiB")
        show(f"{every}: disk", disk_mebibytes(), "MiB")
        show(f"{every}: disk, against one", disk_mebibytes() / alone, "times")
        if not options.untimed:
            scans = median(starts) / median(first.ripgrep_seconds)
            show("from a further checkout's start to its whole index", scans, "scans")
        if options.idle:
            time.sleep(IDLE_SECONDS - SHARING_SECONDS)
            private = max(processes.private_megabytes(each.daemon.pid) for each in checkouts) * 1e6 / MIB
            show("private memory of a daemon idle for two minutes, at most", private, "MiB")
            woken = []
            for checkout, query in zip(checkouts, queries, strict=True):
                woken.append(checkout.search(query))
                checkout.daemon.settle()
            if not options.untimed:
                ratio = median(after / before for after, before in zip(woken, warm, strict=True))
                show("the first search after that, against one daemon's warm search", ratio, "times")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.checkouts", description=__doc__)
    parser.add_argument("tree", metavar="TREE", type=Path)
    parser.add_argument("--count", metavar="N", type=int, default=5, help="checkouts (default: 5)")
    parser.add_argument("--crlf", action="store_true", help="give every text file CRLF line ends")
    parser.add_argument("--idle", action="store_true", help="then leave the daemons idle for two minutes")
    parser.add_argument("--untimed", action="store_true", help="report only memory and disk")
    parser.add_argument("--seed", metavar="N", type=int, default=1)
    options = parser.parse_args()
    if options.count < 2:
        parser.error("--count must be at least 2")
    tree = options.tree.resolve()
    identifiers = Sampler(tree, options.seed).classes(options.count)["identifiers"]
    with (
        processes.scratch_cache(),
        tempfile.TemporaryDirectory(prefix="tgrepd-checkouts-", dir=tree.parent) as scratch,
    ):
        roots = [Path(scratch, f"checkout{number}") for number in range(options.count)]
        checkouts = [Checkout(tree, root, crlf=options.crlf) for root in roots]
        measure(checkouts, identifiers[: options.count], options)
    wrong = sum(checkout.wrong for checkout in checkouts)
    print(f"wrong answers: {wrong}")
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
