"""The daemon under test, and what /proc says about it."""

import compileall
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

from tgrepd import Client
from tgrepd.install.stand_in import real_ripgreps
from tgrepd.library.link import connect
from tgrepd.library.spawn import wait_out_start
from tgrepd_platform.directories import cache_directory

TGREPD = [sys.executable, "-P", "-m", "tgrepd"]
TRG = [str(Path(sys.executable).with_name("trg"))]
POLL_SECONDS = 0.02
_SCRATCH = "tgrepd-benchmark-"
_QUIET_SECONDS = 0.25
_PATIENCE_SECONDS = 1800


@cache
def ripgrep() -> str:
    """The real one, even where the `rg` on PATH is tgrepd's."""
    if found := next(real_ripgreps(), None):
        return found
    raise SystemExit("the benchmark needs ripgrep on PATH")


def prepare_environment() -> None:
    """No search starts a daemon or reads a config file, and none has to compile our sources."""
    os.environ["TGREPD_AUTOSTART"] = "0"
    os.environ.pop("RIPGREP_CONFIG_PATH", None)
    for package in package_folders():
        compileall.compile_dir(package, quiet=2)


def private_megabytes(pid: int) -> float:
    """RssAnon and RssShmem, of the process and its children."""
    total = 0.0
    with suppress(OSError):
        status = Path(f"/proc/{pid}/status").read_text()
        total += sum(map(int, re.findall(r"Rss(?:Anon|Shmem):\s*(\d+)", status))) * 1024 / 1e6
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(private_megabytes(int(child)) for child in children.read_text().split())
    return total


def package_folders() -> list[Path]:
    names = ("tgrepd", "tgrepd_daemon", "tgrepd_engine", "tgrepd_platform", "tgrepd_protocol")
    return [Path(find_spec(name).origin).parent for name in names]


def cpu_seconds(pid: int) -> float:
    """From the process's own CPU clock, which is finer than the ticks in /proc."""
    return time.clock_gettime(~pid << 3 | 2)


def disk_megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def polling(what: str) -> Iterator[None]:
    """Yields until the caller leaves the loop, or patience runs out."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(POLL_SECONDS)
    raise SystemExit(f"gave up waiting for {what}")


@contextmanager
def borrowed(root: Path, *names: str) -> Iterator[None]:
    """Lets tools create `names` in `root`, and then puts it back as it was."""
    if taken := [name for name in names if os.path.lexists(root / name)]:
        raise SystemExit(f"{root / taken[0]} exists: stop whatever uses it, and remove it")
    before = root.stat()
    try:
        yield
    finally:
        for name in names:
            shutil.rmtree(root / name, ignore_errors=True)
        os.utime(root, ns=(before.st_atime_ns, before.st_mtime_ns))


@contextmanager
def scratch_cache() -> Iterator[None]:
    """Daemons that are started meanwhile keep their indexes apart from the user's, on the same disk."""
    parent = Path(cache_directory()).parent
    parent.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=parent) as scratch,
        patch.dict(os.environ, XDG_CACHE_HOME=scratch),
    ):
        yield


def index_folder() -> Path:
    folder = Path(cache_directory())
    if not folder.parent.name.startswith(_SCRATCH):
        raise SystemExit("the benchmark would touch the user's own index; use scratch_cache()")
    return folder


def forget_index() -> None:
    shutil.rmtree(index_folder(), ignore_errors=True)


@contextmanager
def running(
    command: list[str], root: Path, stdio: int = subprocess.DEVNULL
) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(command, cwd=root, stdin=stdio, stdout=stdio) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def left_to_autostart(root: Path) -> Iterator[None]:
    """Removes the index. Afterwards stops the daemon that a search has started, and outwaits its compiler."""
    forget_index()
    try:
        yield
    finally:
        wait_out_start(str(root))
        with Client(root, autostart=False) as client:
            status = client.status()
        subprocess.run([*TGREPD, "stop", str(root)], check=True, stdout=subprocess.DEVNULL)
        for _ in polling("the daemon to exit"):
            if not (status.running and _is_session_alive(status.pid)):
                break
    if not status.running:
        raise SystemExit("the search did not start a daemon")


def _is_session_alive(leader: int) -> bool:
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, _parent, _group, session, *_ = stat.read_bytes().rpartition(b")")[2].split()
            if int(session) == leader and state != b"Z":
                return True
    return False


class Daemon:
    def __init__(self, root: Path, process: "subprocess.Popen[bytes]", client: Client) -> None:
        self.pid = process.pid
        self.client = client
        self.peak_megabytes = 0.0
        for _ in polling("the daemon's socket"):
            if process.poll() is not None:
                raise SystemExit(f"the daemon exited with {process.returncode}")
            if connection := connect(str(root)):
                connection.close()
                break

    def wait_indexed(self) -> None:
        for _ in polling("the index"):
            self.peak_megabytes = max(self.peak_megabytes, private_megabytes(self.pid))
            if not self.client.status().indexing:
                return

    def settle(self) -> None:
        """Wait until the work in the background is done."""
        self.wait_indexed()
        for _ in polling("the daemon to rest"):
            before = cpu_seconds(self.pid)
            time.sleep(_QUIET_SECONDS)
            self.peak_megabytes = max(self.peak_megabytes, private_megabytes(self.pid))
            if cpu_seconds(self.pid) - before < _QUIET_SECONDS / 20:
                return


@contextmanager
def serving(root: Path, *flags: str, cores: int | None = None, settled: bool = True) -> Iterator[Daemon]:
    """A new daemon, which has seen no query. It starts from the saved index, if there is one."""
    chosen = sorted(os.sched_getaffinity(0))[:cores]
    pinned = ["taskset", "-c", ",".join(map(str, chosen))] if cores else []
    command = [*pinned, *TGREPD, "serve", str(root), *flags]
    with running(command, root) as process, Client(root, autostart=False) as client:
        daemon = Daemon(root, process, client)
        if settled:
            daemon.settle()
        yield daemon
