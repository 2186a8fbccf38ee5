"""Git worktrees on one store edit, switch branches, are killed and are removed, all at once.

Every answer is compared with ripgrep's. At the end the store must be no larger than for the main checkout
alone. It times nothing, and exits with 1 if either fails. Linux only.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from signal import SIGKILL

from benchmarks.matrix import processes
from benchmarks.matrix.interfaces import by_socket
from benchmarks.matrix.queries import Query
from benchmarks.matrix.reference import Ripgrep

# Each branch has its own text in this share of the files.
BRANCHES = {"main": 1.0, "near": 0.05, "far": 0.4, "farthest": 0.9}
# Worktrees are added and removed one at a time, since git itself races otherwise.
_changing_worktrees = threading.Lock()


def git(directory: Path, *arguments: str | Path) -> None:
    settings = ["-c", "user.name=soak", "-c", "user.email=soak@example.invalid", "-c", "gc.auto=0"]
    subprocess.run(["git", *settings, *arguments], cwd=directory, check=True, capture_output=True)


def write_file(root: Path, number: int, owner: str, rng: random.Random) -> None:
    """Some files have the same text as others, and some are in UTF-16."""
    filler = rng.randbytes(rng.choice([10, 1000, 6000])).hex("\n", 20)
    text = f"twin_{owner}\n" if number % 10 == 0 else f"{filler}\nword{number}_{owner}\n"
    path = root / str(number % 20) / f"{number}.txt"
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, "utf-16" if number % 25 == 1 else "utf-8")


def make_repository(root: Path, files: int, rng: random.Random) -> None:
    root.mkdir()
    git(root, "init", "--initial-branch", "main")
    for branch, share in BRANCHES.items():
        if branch != "main":
            git(root, "checkout", "-b", branch, "main")
        for number in rng.sample(range(files), int(share * files)):
            write_file(root, number, branch, rng)
        git(root, "add", ".")
        git(root, "commit", "-m", branch)
    git(root, "checkout", "main")


class Worktree:
    def __init__(self, main: Path, number: int, options: argparse.Namespace) -> None:
        self._main, self._root, self._options = main, main.with_name(f"worktree{number}"), options
        self._rng = random.Random(f"{options.seed} {number}")
        self.tally: Counter[str] = Counter()

    def live(self, deadline: float) -> Counter[str]:
        while time.monotonic() < deadline:
            with _changing_worktrees:
                git(self._main, "worktree", "add", "--detach", self._root, self._rng.choice([*BRANCHES]))
            is_removed = False
            while not is_removed:
                with ExitStack() as stack:
                    daemon = stack.enter_context(processes.serving(self._root, settled=False))
                    self._ask = stack.enter_context(by_socket(self._root))
                    for _ in range(self._rng.choice([0, 1, 10, 40])):
                        self._step()
                    if self._rng.random() < 0.6:
                        os.kill(daemon.pid, SIGKILL)
                        self.tally["kills"] += 1
                    if is_removed := self._rng.random() < 0.4 or time.monotonic() > deadline:
                        with _changing_worktrees:
                            git(self._main, "worktree", "remove", "--force", self._root)
                        self.tally["removals"] += 1
        return self.tally

    def _step(self) -> None:
        rng, number = self._rng, self._rng.randrange(self._options.files)
        if rng.random() < 0.15:
            git(self._root, "checkout", "--force", "--detach", rng.choice([*BRANCHES]))
            self.tally["switches"] += 1
        else:
            write_file(self._root, number, f"edit{rng.randrange(3)}", rng)
            self.tally["edits"] += 1
        for pattern in (f"word{number}_", f"_{rng.choice([*BRANCHES, 'edit'])}"):
            query = Query((pattern,))
            self.tally["searches"] += 1
            self.tally["wrong"] += not self._ask(query, Ripgrep(self._root).reference(query))[1]
            time.sleep(rng.choice([0, 0, 0.5]))


def stored_bytes(main: Path) -> int:
    """After a daemon for the main checkout has come and gone."""
    with processes.serving(main):
        pass
    return sum(path.stat().st_size for path in processes.index_folder().glob("index/*"))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.worktrees", description=__doc__)
    for name, default in {"worktrees": 8, "files": 2000, "seconds": 300, "seed": 1}.items():
        parser.add_argument(f"--{name}", metavar="N", type=int, default=default, help=f"default: {default}")
    options = parser.parse_args()
    with processes.scratch_cache(), tempfile.TemporaryDirectory(prefix="tgrepd-soak-") as scratch:
        root = Path(scratch).resolve() / "main"
        make_repository(root, options.files, random.Random(options.seed))
        before, deadline = stored_bytes(root), time.monotonic() + options.seconds
        with ThreadPoolExecutor(options.worktrees) as pool:
            worktrees = (Worktree(root, number, options) for number in range(options.worktrees))
            tallies = list(pool.map(lambda worktree: worktree.live(deadline), worktrees))
        logs = (path.read_text() for path in processes.index_folder().rglob("*.log"))
        errors = sum(text.count('"level":"error"') for text in logs)
        after = stored_bytes(root)
    total = sum(tallies, Counter())
    passed = not total["wrong"] and not errors and after <= before
    figures = {"wrong": 0, **total, "errors logged": errors, "stored bytes before": before, "after": after}
    print("ok" if passed else "FAILED", ", ".join(f"{name}: {value}" for name, value in figures.items()))
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
