"""Starts a detached daemon.

Its standard error goes to the start log, which it keeps locked while it starts and removes once it serves.
So a locked log means that a start is under way, and an unlocked one with text in it is a failure's reason.
"""

import fcntl
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import BinaryIO

from tgrepd.library.link import Link, connect
from tgrepd.library.start_rules import why_not_to_start
from tgrepd_platform import sandbox
from tgrepd_platform.directories import is_shared_place, make_private, runtime_directory
from tgrepd_protocol.discovery import start_log, start_logs
from tgrepd_protocol.errors import Unavailable

# After a failed start, no search tries again for this long.
RETRY_SECONDS = 300
_START_SECONDS = 60
_REPORTED = b"\0"

_KEPT_NAMES = {"HOME", "PATH", "LANG", "TZ", "TMPDIR", "LD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR"}
_KEPT_NAMES |= {"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"}
_KEPT_PREFIXES = ("TGREPD_", "XDG_", "LC_", "PYTHON")
_SECRET_WORDS = ("KEY", "TOKEN", "SECRET", "PASSWORD", "CREDENTIAL")


def daemon_environment(*also: str) -> dict[str, str]:
    """Only what a daemon needs: it outlives its starter, and must not keep the starter's secrets."""
    return {
        name: value
        for name, value in os.environ.items()
        if name in _KEPT_NAMES
        or name in also
        or (name.startswith(_KEPT_PREFIXES) and not any(word in name for word in _SECRET_WORDS))
    }


def daemon_command(root: str, options: Sequence[str], launcher: str) -> list[str]:
    if command := sandbox.sandboxed_command():
        options = [*options, "--ends-with", str(command.pid), str(command.started)]
    # -P keeps the current directory, which may be a stranger's repository, off the import path.
    python = [sys.executable, "-P", "-X", "faulthandler"]
    return [*python, "-m", "tgrepd", "serve", root, *options, "--launched-by", launcher]


def _try_lock(log: BinaryIO, kind: int) -> bool:
    try:
        fcntl.flock(log, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _lock_start_log(root: str) -> BinaryIO | None:
    """None while another start is under way."""
    make_private(runtime_directory())
    log = open(start_log(root), "a+b", buffering=0)  # noqa: SIM115
    if _try_lock(log, fcntl.LOCK_EX):
        return log
    log.close()
    return None


def wait_out_start(root: str | None = None) -> None:
    """If a client has just spawned a daemon, for `root` or else for any, wait until that serves or fails."""
    deadline = time.monotonic() + _START_SECONDS
    with suppress(OSError):
        for path in [start_log(root)] if root else start_logs():
            with suppress(FileNotFoundError), open(path, "rb") as log:
                while not _try_lock(log, fcntl.LOCK_SH) and time.monotonic() < deadline:
                    time.sleep(0.01)


def last_failure(root: str) -> str | None:
    with suppress(OSError), open(start_log(root), "rb") as log:
        if failure := log.read().removesuffix(_REPORTED):
            return _reason(failure)
    return None


def _content(log: BinaryIO) -> bytes:
    log.seek(0)
    return log.read()


def _reason(content: bytes) -> str:
    lines = content.decode(errors="replace").strip().splitlines()
    lines = lines or ["another holds its place; see `tgrepd status`"]
    crashed = next((line for line in lines if line.startswith("Fatal Python error")), None)
    return f"the daemon could not start: {crashed or lines[-1].removeprefix('tgrepd: ')}"


def _launch(root: str, options: Sequence[str], log: BinaryIO) -> int:
    """Through a shell that leaves at once: opencode, for one, ends every descendant of its MCP servers."""
    log.truncate(0)
    shell = subprocess.run(
        ["/bin/sh", "-c", '"$@" >/dev/null & echo $!', "sh", *daemon_command(root, options, "client")],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=log,
        cwd="/",
        env=daemon_environment(),
        start_new_session=True,
    )
    if not shell.stdout:
        raise OSError("no process can be made")
    return int(shell.stdout)


def runtime_problem() -> str | None:
    """Whether something that is not ours has taken the place of the directory for sockets."""
    try:
        make_private(runtime_directory())
    except OSError as error:
        if isinstance(error, FileExistsError) or error.errno is None:
            return str(error)
    return None


def start_in_background(root: str, options: Sequence[str] = ()) -> str | None:
    """Start a daemon without waiting for it. Returns the reason of an earlier failure, to one caller only."""
    if why_not_to_start(root):
        return None
    if unusable := connect(root, as_it_is=True):
        unusable.close()  # It is frozen, say, or speaks another protocol. It holds the lock all the same.
        return None
    if problem := runtime_problem():
        return f"no daemon can start: {problem}; scanning instead"
    try:
        if (log := _lock_start_log(root)) is None:
            return None
        with log:
            failure = _content(log)
            if failure and not failure.endswith(_REPORTED):
                log.write(_REPORTED)
                return f"{_reason(failure)}; scanning instead"
            if not failure or time.time() - os.fstat(log.fileno()).st_mtime > RETRY_SECONDS:
                _launch(root, options, log)
    except OSError:
        pass  # A sandbox that refuses writing or spawning is no fault: the scan answers.
    return None


def start_and_connect(
    root: str, options: Sequence[str] = (), *, named: bool = False
) -> tuple[Link, int | None]:
    """A connection to the daemon, and the pid of the process that this call started, if it did.

    A root that the user has `named` is served even where a search would start no daemon.
    """
    if connection := connect(root):
        return connection, None
    if reason := sandbox.obstacle() if named or not is_shared_place(root) else why_not_to_start(root):
        raise Unavailable(f"no daemon can start: {reason}")
    pid = None
    deadline = time.monotonic() + _START_SECONDS
    try:
        while time.monotonic() < deadline:
            if log := _lock_start_log(root):
                with log:
                    if connection := connect(root):
                        with suppress(FileNotFoundError):
                            os.unlink(log.name)
                        return connection, pid
                    if pid:
                        failure = _content(log)
                        log.write(_REPORTED)
                        raise Unavailable(_reason(failure))
                    pid = _launch(root, options, log)
            time.sleep(0.01)
    except OSError as error:
        raise Unavailable(f"the daemon could not start: {error}") from None
    raise Unavailable(f"the daemon did not start within {_START_SECONDS} seconds")
