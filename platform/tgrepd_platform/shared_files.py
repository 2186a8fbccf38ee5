"""Files that processes share: locks that end with their holder, and mappings that survive truncation."""

import ctypes
import fcntl
import mmap
import os
import signal
import sys
import weakref
from functools import cache
from typing import Any

from tgrepd_platform.memory import Array, address, map_pages

MAP_FIXED = 0x10
if sys.platform == "darwin":
    SA_SIGINFO, SIGSET_WORDS, SI_ADDR_OFFSET = 0x40, 1, 24
else:
    SA_SIGINFO, SIGSET_WORDS, SI_ADDR_OFFSET = 4, 32, 16

_Handler = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_size_t, ctypes.c_void_p)
_libc = ctypes.CDLL(None)
# The size of each live mapping, by where it starts.
_mappings: dict[int, int] = {}


class _SignalAction(ctypes.Structure):
    _fields_ = (
        ("handler", _Handler),
        ("mask", ctypes.c_uint32 * SIGSET_WORDS),
        ("flags", ctypes.c_int),
        ("restorer", ctypes.c_void_p),
    )


class SharedFile:
    """An open file, closed when this is freed. `flags` are added to those that make opening safe."""

    def __init__(self, path: bytes, flags: int = os.O_RDONLY) -> None:
        self.descriptor = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)
        self.close = weakref.finalize(self, os.close, self.descriptor)

    def __enter__(self) -> "SharedFile":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def hold(self) -> None:
        """Say that the file is in use, for as long as it is open. Fails while someone `take`s it."""
        fcntl.flock(self.descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)

    def let_go(self) -> None:
        fcntl.flock(self.descriptor, fcntl.LOCK_UN)

    def take(self) -> bool:
        """False if anyone holds it. Otherwise nobody can, until it is closed."""
        try:
            fcntl.flock(self.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def map(self, size: int) -> Array:
        """Its first bytes, in pages shared with other processes. What is cut off later reads as zeros."""
        _catch_bus_errors()
        data = map_pages(size, mmap.PROT_READ, mmap.MAP_SHARED, self.descriptor)
        _mappings[address(data)] = size
        weakref.finalize(data, _mappings.pop, address(data))
        return data


@cache
def _catch_bus_errors() -> Any:
    """Install the handler, and return it so that it lives for good.

    The signal is raised by a plain read of a mapping, never from within the interpreter's own work, so Python
    code may handle it. The read is then tried again.
    """
    earlier = _SignalAction()

    def handle(number: int, information: int, _context: object) -> None:
        fault = ctypes.c_size_t.from_address(information + SI_ADDR_OFFSET).value
        for start, size in _mappings.copy().items():
            if start <= fault < start + size:
                page = fault - fault % mmap.PAGESIZE
                place = ctypes.c_void_p(page), ctypes.c_size_t(start + size - page)
                flags = MAP_FIXED | mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
                _libc.mmap(*place, mmap.PROT_READ, flags, -1, ctypes.c_int64(0))
                return
        _libc.sigaction(number, ctypes.byref(earlier), None)

    action = _SignalAction(handler=_Handler(handle), flags=SA_SIGINFO)
    _libc.sigaction(signal.SIGBUS, ctypes.byref(action), ctypes.byref(earlier))
    return action
