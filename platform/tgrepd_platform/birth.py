"""When a file was created, which Python's `stat` does not tell on Linux."""

import ctypes
import os
import struct
import sys

AT_FDCWD = -100
STATX_BTIME = 0x800
STATX_BTIME_OFFSET = 80
_libc = ctypes.CDLL(None)


def birth_time(path: bytes) -> float:
    if sys.platform != "linux":
        return os.stat(path).st_birthtime
    answer = ctypes.create_string_buffer(256)
    if (
        _libc.statx(AT_FDCWD, path, 0, STATX_BTIME, answer)
        or not struct.unpack_from("I", answer)[0] & STATX_BTIME
    ):
        raise OSError("the file system keeps no creation time")
    seconds, nanoseconds = struct.unpack_from("qI", answer, STATX_BTIME_OFFSET)
    return int(seconds * 10**9 + nanoseconds)
