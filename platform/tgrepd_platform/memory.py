"""Memory that comes straight from the system, so that freeing it gives it back."""

import ctypes
import mmap
import sys
import tempfile
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
HUGE_PAGE = 2 << 20
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
MAP_FIXED = 0x10
# On macOS, MADV_DONTNEED is a hint that frees nothing.
ADVICE_FREES = sys.platform == "linux"
_WRITABLE, _UNSHARED = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_ssize_t
_libc.mmap.argtypes = [
    ctypes.c_void_p,
    ctypes.c_size_t,
    ctypes.c_int,
    ctypes.c_int,
    ctypes.c_int,
    ctypes.c_int64,
]
_libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
_libc.madvise.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]


def address(data: Array | bytes) -> int:
    """Valid only while the caller keeps `data` alive."""
    if isinstance(data, bytes):
        return ctypes.c_void_p.from_buffer(ctypes.c_char_p(data)).value or 0
    pointer: int = data.__array_interface__["data"][0]
    return pointer


def map_pages(size: int, protection: int, flags: int, descriptor: int = -1) -> Array:
    # Python's own mmap would keep a descriptor open for each mapped file.
    start = _libc.mmap(None, size, protection, flags, descriptor, 0)
    if start == -1:
        raise OSError(ctypes.get_errno(), f"cannot map {size} bytes")
    owner = (ctypes.c_uint8 * size).from_address(start)
    weakref.finalize(owner, _libc.munmap, start, size).atexit = False
    return np.frombuffer(memoryview(owner), np.uint8)


def allocate(size: int, *, huge: bool = False) -> Array:
    """Zeroed bytes that cost nothing until touched. `huge` pages suit memory that will all be used."""
    # The system aligns a mapping to huge pages only if its size is a multiple of theirs.
    rounded = -(-max(size, 1) // HUGE_PAGE) * HUGE_PAGE
    data = map_pages(rounded, _WRITABLE, _UNSHARED)
    if sys.platform == "linux":
        whole = size // HUGE_PAGE * HUGE_PAGE if huge else 0
        _libc.madvise(address(data), whole, mmap.MADV_HUGEPAGE)
        _libc.madvise(address(data) + whole, rounded - whole, mmap.MADV_NOHUGEPAGE)
    return data[:size]


def release_after(data: Array, keep: int) -> Array:
    """Give back the pages of an allocation that lie past its first `keep` bytes. They then read as zeros."""
    start = -(-keep // mmap.PAGESIZE) * mmap.PAGESIZE
    if start < len(data):
        if sys.platform == "linux":
            # Or the system would soon fill the last huge page up again.
            whole = keep // HUGE_PAGE * HUGE_PAGE
            _libc.madvise(address(data) + whole, len(data) - whole, mmap.MADV_NOHUGEPAGE)
        if ADVICE_FREES:
            _libc.madvise(address(data) + start, len(data) - start, mmap.MADV_DONTNEED)
        else:
            _libc.mmap(address(data) + start, len(data) - start, _WRITABLE, _UNSHARED | MAP_FIXED, -1, 0)
    return data[:keep]


def trim_heap() -> None:
    """Give back what the C library keeps of freed memory."""
    if sys.platform == "darwin":
        _libc.malloc_zone_pressure_relief(None, ctypes.c_size_t(0))
    elif hasattr(_libc, "malloc_trim"):
        _libc.malloc_trim(0)


def bound_heap_slack() -> None:
    """Left alone, glibc comes to keep up to 64 MB at the top of each thread's heap, which no trim reaches."""
    if hasattr(_libc, "malloc_trim"):
        _libc.mallopt(M_MMAP_THRESHOLD, 4 << 20)
        _libc.mallopt(M_TRIM_THRESHOLD, 6 << 20)


def spill(data: Array, directory: bytes) -> Array:
    """A copy that the system can page out. Its file has no name, so nobody can truncate it under us."""
    with tempfile.TemporaryFile(dir=directory) as file:
        file.write(data.data)
        file.flush()
        return (
            map_pages(data.nbytes, mmap.PROT_READ, mmap.MAP_SHARED, file.fileno())
            .view(data.dtype)
            .reshape(data.shape)
        )
