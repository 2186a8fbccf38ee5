"""Checks of what a daemon needs, and of a real one on a scratch tree."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from tgrepd.doctor.finding import Finding, failure, ok, warning
from tgrepd.install.extras import install_command
from tgrepd.install.target import TGREPD
from tgrepd.library.client import ask
from tgrepd.library.link import connect
from tgrepd.library.spawn import runtime_problem
from tgrepd_platform import sandbox
from tgrepd_platform.directories import cache_directory, make_private, real_directory, runtime_directory
from tgrepd_platform.watching.limits import AMPLE, watch_limits
from tgrepd_protocol.discovery import find_workspace
from tgrepd_protocol.errors import TgrepdError, Unavailable
from tgrepd_protocol.settings import load_settings

PATIENCE_SECONDS = 60
WORD = "tgrepd_doctor_was_here"
_USE_MCP = "run tgrepd outside the sandbox. An agent's MCP server runs outside: see `tgrepd install`"


def check_settings() -> Finding:
    try:
        settings = load_settings()
    except TgrepdError as error:
        return failure(str(error), "correct or remove that setting")
    if not settings.autostart:
        return warning("autostart is off, so searches start no daemon", "unset it, or run `tgrepd start`")
    return ok("valid")


def check_kernels() -> Finding:
    try:
        from tgrepd_engine.kernels.loader import compile_kernels

        compile_kernels()
    except (TgrepdError, ImportError, OSError) as error:
        return failure(str(error), f"repair the installation: {install_command()}")
    return ok("compiled for this machine")


def check_cache() -> Finding:
    try:
        make_private(cache_directory())
        with tempfile.TemporaryFile(dir=cache_directory(), buffering=0) as file:
            file.write(WORD.encode())
    except OSError as error:
        cure = "make it yours and writable, or set XDG_CACHE_HOME to a directory that is"
        return failure(f"no index can be saved in {cache_directory()}: {error.strerror or error}", cure)
    return ok(f"indexes and logs go to {cache_directory()}")


def check_sandbox() -> Finding:
    if obstacle := sandbox.obstacle():
        return failure(f"{obstacle}, so every search scans", _USE_MCP)
    if problem := runtime_problem():
        return failure(problem, f"have its owner, or root, remove {runtime_directory()}")
    if sandbox.sandboxed_command():
        return warning("this is a sandbox, whose searches cannot use a daemon outside it", _USE_MCP)
    return ok("none is in the way")


def _status(root: str) -> dict[str, Any] | None:
    if (connection := connect(root, as_it_is=True)) is None:
        return None
    with closing(connection):
        status: dict[str, Any] = ask(connection, "status")
    return status


@contextmanager
def scratch_daemon() -> Iterator[dict[str, Any]]:
    """The status of a daemon that has indexed a scratch tree. Nothing of either is left afterwards."""
    with tempfile.TemporaryDirectory(prefix="tgrepd-doctor-") as scratch:
        yield from _serve(Path(real_directory(scratch)))


def _serve(scratch: Path) -> Iterator[dict[str, Any]]:
    tree = scratch / "tree"
    (tree / ".git").mkdir(parents=True)
    (tree / ".git/HEAD").write_text("ref: refs/heads/main\n")
    (tree / "indexed").write_text(f"{WORD}\n")
    # The idle timeout ends it even if this process is killed.
    command = [*TGREPD, "serve", str(tree), f"--index-path={scratch}/index", "--idle-timeout=300"]
    with (
        open(scratch / "errors", "w+", errors="replace") as errors,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=errors, stderr=errors) as daemon,
    ):
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not (status := _status(str(tree))) or status["indexing"]:
                if daemon.poll() is not None:
                    errors.seek(0)
                    raise Unavailable(
                        f"it ended with code {daemon.returncode}: {errors.read().strip()[-500:]}"
                    )
                if time.monotonic() > deadline:
                    raise Unavailable(f"it had no index after {PATIENCE_SECONDS} seconds")
                time.sleep(0.02)
            if status["index_error"]:
                raise Unavailable(status["index_error"])
            yield status
        finally:
            daemon.terminate()


def check_search(program: list[str], tree: str, cure: str) -> Finding:
    """`program` takes ripgrep's arguments."""
    line = f"{WORD} {time.monotonic_ns()}"
    Path(tree, "written").write_text(f"{line}\n")
    try:
        search = [*program, "--no-config", "--stats", WORD, "."]
        done = subprocess.run(search, cwd=tree, capture_output=True, timeout=PATIENCE_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        return failure(str(error), cure)
    lines = os.fsdecode(done.stdout).splitlines()
    if done.returncode > 1 or done.stderr:
        return failure(f"a search failed: {os.fsdecode(done.stderr).strip()[-500:]}", cure)
    if f"./written:{line}" not in lines:
        return failure("a search missed the write before it", "set watch-mode to auto or sweep")
    if not {"source: index", "source: mixed"} & set(lines):
        return failure("a search scanned, though a daemon was ready", cure)
    return ok("the daemon found a line that had just been written")


def check_trg() -> Finding:
    path = shutil.which("trg")
    if path is None:
        return warning("it is not on PATH", f"add {sysconfig.get_path('scripts')} to PATH")
    try:
        subprocess.run([path, "--version"], capture_output=True, timeout=PATIENCE_SECONDS, check=True)
    except (OSError, subprocess.SubprocessError) as error:
        return failure(f"it does not run: {error}", f"remove {path}, and install tgrepd again")
    if b"\nimport re\n" in Path(path).read_bytes():
        cure = f"run `{shlex.quote(sys.executable)} -m pip install --upgrade pip`, and install tgrepd again"
        return warning(f"an old pip wrote {path}, which therefore starts slowly", cure)
    return ok(f"{path} runs")


def check_watching(status: dict[str, Any]) -> Finding:
    mode, reason = status["watch_mode"], status["watch_reason"]
    limits = watch_limits()
    text = f"{mode} ({reason})" + "".join(f"; {name} is {limit}" for name, limit in limits.items())
    if mode not in ("inotify", "sweep"):
        return warning(f"{text}, so answers may lag", "remove the watch-mode or no-watch setting")
    if mode == "sweep" and "inotify" in reason:
        raised = " ".join(f"{name}={max(AMPLE[name], 2 * limit)}" for name, limit in limits.items())
        return warning(text, f"run `sudo sysctl {raised}`, then `tgrepd stop`")
    return ok(text)


def check_workspace() -> Finding:
    """The user's own tree may be larger than the limits allow, or on another filesystem."""
    try:
        root = find_workspace(real_directory("."))
        status = _status(root) if root else None
    except (TgrepdError, OSError) as error:
        return failure(f"its daemon does not answer: {error}", "run `tgrepd stop`")
    if status is None:
        return ok(f"no daemon runs for {root} yet" if root else "this directory is in none")
    if problem := status["index_error"] or status["save_error"]:
        return failure(f"{root}: {problem}", "see `tgrepd logs`, then run `tgrepd stop`")
    watching = check_watching(status)
    return watching._replace(text=f"{root} has {status['num_files']} files, watched by {watching.text}")
