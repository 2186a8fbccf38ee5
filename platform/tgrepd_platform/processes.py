"""A process's limits, memory and state."""

import os
import resource
import sys

from tgrepd_platform.views import read_proc


def usable_cores() -> int:
    """Those that this process may run on, which can be fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def allow_descriptors(count: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < count:
        resource.setrlimit(resource.RLIMIT_NOFILE, (count if hard < 0 else min(hard, count), hard))


def private_bytes() -> int:
    """Private resident memory on Linux. macOS tells only the peak."""
    if sys.platform == "linux":
        _, resident, shared, *_ = read_proc("self", "statm").split()
        return (int(resident) - int(shared)) * resource.getpagesize()
    else:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def is_suspended(pid: int) -> bool:
    """As by Ctrl-Z. False where the system does not say."""
    try:
        return b"\nState:\tT" in read_proc(pid, "status")
    except OSError:
        return False
