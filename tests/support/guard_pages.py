"""Buffers that border on inaccessible memory, so that a kernel that strays by one byte faults.

def check():
    target = guarded(100)
    assert some_kernel(address(target), len(target)) <= 100

in_child(check)
"""

import ctypes
import faulthandler
import mmap
import os
import signal
import tempfile
import traceback
import warnings

import numpy as np
import pytest

from tgrepd_platform.memory import address

# Wider than a page, so that a long stride cannot step over it.
GUARD_BYTES = 1 << 20
PROT_NONE = 0


def guarded(content, *, at="end"):
    """An array of bytes whose "end" or "start" touches a guard. `content` is its bytes, or how many zeros."""
    content = np.frombuffer(bytes(content), np.uint8)
    room = -(-len(content) // mmap.PAGESIZE) * mmap.PAGESIZE
    whole = np.frombuffer(mmap.mmap(-1, room + 2 * GUARD_BYTES, flags=mmap.MAP_PRIVATE), np.uint8)
    for guard in (0, GUARD_BYTES + room):
        start = ctypes.c_void_p(address(whole) + guard)
        assert ctypes.CDLL(None).mprotect(start, ctypes.c_size_t(GUARD_BYTES), PROT_NONE) == 0
    first = GUARD_BYTES + {"start": 0, "end": room - len(content)}[at]
    # Slicing would give an empty array the address of the whole.
    buffer = np.ndarray(len(content), np.uint8, buffer=whole, offset=first)
    buffer[:] = content
    return buffer


def in_child(check, *arguments, seconds=120):
    """Call `check` in a forked process. An exception, a fault or a hang there fails this test alone.

    The child has none of this process's other threads, so call kernels directly, not through a thread pool.
    """
    with tempfile.TemporaryFile("w+") as report, warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        child = os.fork()
        if child == 0:
            _run_and_exit(check, arguments, report, seconds)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if code:
            report.seek(0)
            cause = signal.Signals(-code).name if code < 0 else "an exception"
            pytest.fail(f"the check ended with {cause}\n{report.read()}", pytrace=False)


def _run_and_exit(check, arguments, report, seconds):
    code = 1
    try:
        faulthandler.enable(report, all_threads=False)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(seconds)
        check(*arguments)
        code = 0
    except BaseException:
        traceback.print_exc(file=report)
        report.flush()
    finally:
        os._exit(code)
