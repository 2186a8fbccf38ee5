"""Removes what daemons that have gone left behind: state directories, start logs and logs."""

import fcntl
import os
import shutil
import time
from contextlib import closing, suppress
from pathlib import Path

from tgrepd_daemon.lifecycle.state import LockedDirectory
from tgrepd_platform.directories import cache_directory
from tgrepd_protocol.discovery import (
    LOG,
    RECORD,
    ROOT,
    WORKSPACES,
    log_directory,
    start_logs,
    state_directories,
)
from tgrepd_protocol.errors import TgrepdError
from tgrepd_protocol.framing import decode

_DAY = 86400
KEPT_SECONDS = 30 * _DAY


def _remove_state(directory: str) -> str | None:
    """Returns the root of its daemon instead, if one holds it."""
    try:
        with closing(LockedDirectory(directory)) as dead:
            dead.empty()
            os.rmdir(directory)
    except BlockingIOError:
        with suppress(OSError, TgrepdError):
            root: str = decode(Path(directory, RECORD).read_bytes())["root"]
            return root
    except OSError:
        pass
    return None


def _remove_start_log(log: Path, unused_seconds: float) -> None:
    with suppress(OSError), log.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if time.time() - log.stat().st_mtime >= unused_seconds:
            log.unlink()


def _remove_logs(directory: Path, unused_seconds: float) -> int:
    """While its root exists, a directory that was named to a daemon stays a workspace."""
    files = {path: path.stat() for path in directory.iterdir()}
    if not os.path.isdir((directory / ROOT).read_bytes()):
        shutil.rmtree(directory)
        return sum(found.st_size for found in files.values())
    if time.time() - max(found.st_mtime for found in files.values()) < unused_seconds:
        return 0
    logs = [path for path in files if path.name.startswith(LOG)]
    for path in logs:
        path.unlink()
    if len(files) == len(logs) + 1:
        shutil.rmtree(directory)
    return sum(files[path].st_size for path in logs)


def remove_leftovers(unused_seconds: float = KEPT_SECONDS) -> int:
    """A log goes with its workspace, or when unused for so long. Returns the bytes freed."""
    in_use = {log_directory(root) for root in map(_remove_state, state_directories()) if root}
    for log in map(Path, start_logs()):
        _remove_start_log(log, min(unused_seconds, _DAY))
    freed = 0
    for directory in Path(cache_directory(), WORKSPACES).glob("*"):
        if str(directory) not in in_use:
            with suppress(OSError):
                freed += _remove_logs(directory, unused_seconds)
    return freed
