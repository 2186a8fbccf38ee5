"""Whether this process is in a sandbox, and what that allows.

A sandbox confines one command more than the rest of the system. A container is a system of its own: its
first process is confined just as the others are. `trg` loads this, so it imports only built-in modules.
"""

import _socket
import errno
import os
import sys
import time

from tgrepd_platform.views import has_no_new_privileges, read_proc, view_of

# Programs that stay as a sandbox's first process until every other has ended.
_SUPERVISORS = (b"bwrap\n", b"firejail\n")
# Positions in /proc/PID/stat, after the program's name.
_STATE, _PARENT, _STARTED = 0, 1, 19


def _stat(pid: int) -> list[bytes]:
    return read_proc(pid, "stat").rpartition(b")")[2].split()


class Command:
    """The process for which a sandbox was made. `started` is in clock ticks since the boot."""

    def __init__(self, pid: int, started: int) -> None:
        self.pid, self.started = pid, started

    def age_seconds(self) -> float:
        if sys.platform != "linux":
            return 0.0
        return time.clock_gettime(time.CLOCK_BOOTTIME) - self.started / os.sysconf("SC_CLK_TCK")

    def is_running(self) -> bool:
        try:
            fields = _stat(self.pid)
        except OSError:
            return False
        return int(fields[_STARTED]) == self.started and fields[_STATE] != b"Z"


def is_seatbelted(pid: int) -> bool:
    """Whether macOS has put a process in a sandbox, or cannot tell."""
    if sys.platform != "darwin":
        return False
    import ctypes

    return bool(ctypes.CDLL(None).sandbox_check(pid, None, 0))


def _is_supervisor(pid: int) -> bool:
    return read_proc(pid, "comm") in _SUPERVISORS


def _confinement(pid: int | str) -> tuple[bytes, bool]:
    """Unlike a view, this can be read of another user's process. No two namespaces share a mount's number."""
    return read_proc(pid, "mountinfo").partition(b" ")[0], has_no_new_privileges(pid)


def sandboxed_command() -> Command | None:
    """Our oldest ancestor inside the sandbox. None if there is no sandbox, or /proc hides the signs."""
    if sys.platform != "linux":
        return None
    try:
        ours = _confinement("self")
        if ours == _confinement(1) and not _is_supervisor(1):
            return None
        pid = int(os.readlink("/proc/self"))
    except OSError:
        return None
    try:
        while (parent := int(_stat(pid)[_PARENT])) > 1 and _confinement(parent) == ours:
            if _is_supervisor(parent):
                break
            pid = parent
    except OSError:
        pass  # An ancestor that we may not inspect is outside.
    return Command(pid, int(_stat(pid)[_STARTED]))


def refuses_sockets() -> bool:
    """Tried on a path that cannot exist, so that nothing is reached or created."""
    for attempt in (_socket.socket.connect, _socket.socket.bind):
        try:
            probe = _socket.socket(_socket.AF_UNIX)
            try:
                attempt(probe, f"{os.devnull}/socket")
            finally:
                probe.close()
        except OSError as error:
            if error.errno not in (errno.ENOTDIR, errno.ENOENT):
                return True
    return False


def obstacle() -> str | None:
    """Why no daemon can be used or started from this process."""
    if refuses_sockets():
        return "a sandbox refuses Unix sockets here"
    if is_seatbelted(os.getpid()):
        return "a sandbox may hide files here"
    if sys.platform == "linux" and not (view_of() and os.readlink("/proc/self") == str(os.getpid())):
        return "this sandbox has no /proc of its own, by which a daemon checks its clients"
    return None
