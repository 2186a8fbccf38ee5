"""Checks that no input makes the daemon's memory, or another client's wait, grow without bound.

    python -m benchmarks.bounds [--scales 1 10] [--cases NAME...] [--scratch DIR]

Each case makes its own tree and daemon. The exit code is 1 if a figure is past its limit.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.matrix import processes
from benchmarks.matrix.processes import TRG, Daemon, polling, private_megabytes, serving
from tgrepd import Client
from tgrepd.library.link import connect
from tgrepd_protocol.framing import request_line

MB = 1_000_000
MOST_WAIT_MS = 50
MOST_STOP_MS = 1000
# Beyond ripgrep's time, and that of a search that finds nothing, which pays for Python's start too.
MOST_HEAD_MS = 100
_SAMPLE_SECONDS = 0.005
_LOG_LINE = b"2024-01-01 12:00:00 INFO the request was served in the usual time\n"


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    limit: float | None = None

    @property
    def is_past_limit(self) -> bool:
        return self.limit is not None and self.value > self.limit


def _milliseconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


@contextmanager
def _watching(daemon: Daemon, figures: list[Figure], what: str, longest_line: int = 0) -> Iterator[None]:
    """Notes the daemon's peak memory, and the longest wait of a client that asks for little."""
    other = Client(daemon.client.root, autostart=False)
    cap = other.status().max_memory_bytes
    memory, waits, done = [private_megabytes(daemon.pid)], [0.0], threading.Event()

    def sample_memory() -> None:
        while not done.wait(_SAMPLE_SECONDS):
            memory.append(private_megabytes(daemon.pid))

    def ask_little() -> None:
        with other:
            while not done.wait(_SAMPLE_SECONDS):
                waits.append(_milliseconds(other.status))
                waits.append(_milliseconds(lambda: other.search("small", paths=["small.txt"])))

    threads = [threading.Thread(target=each) for each in (sample_memory, ask_little)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        done.set()
        for thread in threads:
            thread.join()
    figures.append(Figure(f"{what}: peak memory", max(memory), "MB", (1.1 * cap + 2 * longest_line) / MB))
    figures.append(Figure(f"{what}: another client's wait", max(waits), "ms", MOST_WAIT_MS))


def _trg(root: Path, *arguments: str, first_line_only: bool = False, command: list[str] = TRG) -> None:
    options = {"cwd": root, "stdin": subprocess.DEVNULL}
    if first_line_only:
        with subprocess.Popen([*command, *arguments], stdout=subprocess.PIPE, **options) as process:
            process.stdout.readline()
        code = process.returncode
    else:
        code = subprocess.run([*command, *arguments], stdout=subprocess.DEVNULL, **options).returncode
    if code > 1:
        raise SystemExit(f"trg {' '.join(arguments)} exited with {code}")


def _head(root: Path, *arguments: str) -> Figure:
    idle = min(_milliseconds(lambda: _trg(root, "absent", "small.txt")) for _ in range(3))
    head = _milliseconds(lambda: _trg(root, *arguments, first_line_only=True))
    theirs = _milliseconds(
        lambda: _trg(root, *arguments, first_line_only=True, command=[processes.ripgrep()])
    )
    return Figure("| head -1, beyond an empty search", head - idle, "ms", MOST_HEAD_MS + theirs)


def _stopping(daemon: Daemon, **params: object) -> list[Figure]:
    """How long a search outlasts its deadline, and its client. A search that ends sooner counts as 0."""
    late = _milliseconds(lambda: daemon.client.search(**params, timeout_ms=100)) - 100
    with closing(connect(daemon.client.root)) as leaving:
        leaving.sendall(request_line("search", params, 1))
        time.sleep(0.05)

    def await_rest() -> None:
        for _ in polling("the search to stop"):
            if not daemon.client.status().requests_in_flight:
                return

    return [
        Figure("past a deadline", max(late, 0), "ms", MOST_STOP_MS),
        Figure("after a disconnect", _milliseconds(await_rest), "ms", MOST_STOP_MS),
    ]


def _write(path: Path, unit: bytes, size: int, end: bytes = b"") -> None:
    path.parent.mkdir(exist_ok=True)
    block = unit * (MB // len(unit))
    with path.open("wb") as file:
        file.writelines([block] * (size // MB))
        file.write(end)


def ignored_logs(root: Path, scale: int, figures: list[Figure]) -> None:
    """10 ignored logs of 21 MB, in which every line matches."""
    (root / ".gitignore").write_text("logs/\n")
    for number in range(10 * scale):
        _write(root / f"logs/{number}.log", _LOG_LINE, 21 * MB)
    with serving(root) as daemon:
        with _watching(daemon, figures, "trg -u INFO"):
            _trg(root, "-u", "INFO")
        figures.append(_head(root, "-u", "INFO"))
        figures += _stopping(daemon, pattern=r"\w", count_matches=True, no_ignore=True)


def long_line(root: Path, scale: int, figures: list[Figure]) -> None:
    """One line of 50 MB."""
    _write(root / "line.txt", b"hay ", size := 50 * MB * scale, b"needle\n")
    with serving(root) as daemon:
        with _watching(daemon, figures, "trg --json", size):
            _trg(root, "--json", "needle")
        with _watching(daemon, figures, "the grep tool", size):
            daemon.client.tool("grep", {"pattern": "needle"})


def stalled_clients(root: Path, scale: int, figures: list[Figure]) -> None:
    """20 clients that ask for 60 MB of rows and read none."""
    for number in range(20):
        _write(root / f"{number}.txt", _LOG_LINE, MB)
    with serving(root) as daemon, ExitStack() as stack:
        before = private_megabytes(daemon.pid)
        with _watching(daemon, figures, "while they stall"):
            for _ in range(20 * scale):
                stalled = stack.enter_context(closing(connect(str(root))))
                stalled.sendall(request_line("search", {"pattern": "INFO"}, 1))
            with Client(root, autostart=False) as newcomer:
                connecting = _milliseconds(newcomer.status)
            time.sleep(10)
        figures.append(Figure("connecting just after all of them", connecting, "ms"))
        tenth = daemon.client.status().max_memory_bytes / 10 / MB
        figures.append(Figure("memory that they add", figures[0].value - before, "MB", tenth))
        figures.append(Figure("threads", len(list(Path(f"/proc/{daemon.pid}/task").iterdir())), ""))


def small_cap(root: Path, scale: int, figures: list[Figure]) -> None:
    """40 MB of text that does not compress, under --max-memory 200."""
    rng = random.Random(scale)
    for number in range(400 * scale):
        (root / f"{number}.txt").write_text(rng.randbytes(MB // 20).hex("\n", 40))
    with serving(root, "--max-memory", "200", settled=False) as daemon:
        with _watching(daemon, figures, "the build"):
            daemon.wait_indexed()
        daemon.settle()
        with _watching(daemon, figures, "a broad search"):
            _trg(root, "-n", "a.b")


def one_line_files(root: Path, scale: int, figures: list[Figure]) -> None:
    """8 files of one 24 MB line."""
    for number in range(8 * scale):
        _write(root / f"{number}.txt", b"foo hay ", 24 * MB, b"needle\n")
    with serving(root) as daemon:
        with _watching(daemon, figures, "foo.*needle", 24 * MB):
            _trg(root, "foo.*needle")
        figures.append(_head(root, "-o", "foo"))


def hard_pattern(root: Path, scale: int, figures: list[Figure]) -> None:
    """`a.*a.{90}[^ab]` on a 3 MB line of those two letters."""
    letters = bytes(b"ab"[value & 1] for value in range(256))
    (root / "line.txt").write_bytes(random.Random(scale).randbytes(3 * MB * scale).translate(letters) + b"\n")
    with serving(root) as daemon, _watching(daemon, figures, "meanwhile", 3 * MB * scale):
        figures += _stopping(daemon, pattern="a.*a.{90}[^ab]")


def edits(root: Path, scale: int, figures: list[Figure]) -> None:
    """78,000 small files. The figures should not grow with the scale."""
    for directory in range(780 * scale):
        (root / f"d{directory}").mkdir()
        for number in range(100):
            (root / f"d{directory}/f{number}.c").write_text(f"int name_{directory}_{number};\n")
    for mode in ("auto", "sweep"):
        with serving(root, "--watch-mode", mode) as daemon:
            for what, name in (("an edit", "f0.c"), ("a new file", f"{mode}.c")):
                times = []
                for folder in (f"d{turn}" for turn in range(30)):
                    (root / folder / name).write_text(f"changed_{mode}\n")
                    times.append(_milliseconds(partial(daemon.client.search, "changed", paths=[folder])))
                figures.append(Figure(f"the search after {what}, in {mode} mode", median(times), "ms"))
    with serving(root) as daemon:
        client = daemon.client
        tenth = client.status().max_memory_bytes / 10 / MB
        for what, listing in {
            "trg --files": partial(_trg, root, "--files"),
            "files with a deadline": partial(client.files, timeout_ms=60_000),
            "the glob tool": partial(client.tool, "glob", {"pattern": "**/*.c"}),
            "the grep tool": partial(client.tool, "grep", {"pattern": "int"}),
            "trg --files --sort modified": partial(_trg, root, "--files", "--sort=modified"),
        }.items():
            before = private_megabytes(daemon.pid)
            with _watching(daemon, figures, what):
                listing()
            figures.append(Figure(f"{what}: memory that it adds", figures[-2].value - before, "MB", tenth))


CASES = {
    case.__name__: case
    for case in (ignored_logs, long_line, stalled_clients, small_cap, one_line_files, hard_pattern, edits)
}


def measure(case: str, scale: int, scratch: str | None) -> list[Figure]:
    figures: list[Figure] = []
    with tempfile.TemporaryDirectory(dir=scratch) as directory, processes.scratch_cache():
        root = Path(directory).resolve()
        (root / ".git").mkdir()
        (root / ".git/HEAD").write_text("ref: refs/heads/main\n")
        (root / "small.txt").write_text("small\n")
        CASES[case](root, scale, figures)
    return figures


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.bounds", description=__doc__.partition("\n")[0])
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10], help="multiples of the usual size")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--scratch", help="where to make the trees; the largest takes 3.2 GB")
    options = parser.parse_args()
    processes.prepare_environment()
    missed = False
    print("| Case | Scale | Figure | Measured | Limit | |\n|---|---|---|---|---|---|")
    for case in options.cases:
        for scale in options.scales:
            for figure in measure(case, scale, options.scratch):
                missed |= figure.is_past_limit
                name, value = figure.name.replace("|", "\\|"), f"{figure.value:,.1f} {figure.unit}"
                limit = "" if figure.limit is None else f"{figure.limit:,.0f}"
                print(
                    f"| {case} | {scale} | {name} | {value} | {limit} | {'past' * figure.is_past_limit} |",
                    flush=True,
                )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
