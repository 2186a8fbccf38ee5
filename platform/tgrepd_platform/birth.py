"""When a file was created, which Python's `stat` does not tell on Linux."""

import ctypes
import os
import struct
import sys

from tgrepd_platform.file_constants import AT_FDCWD

STATX_BTIME = 0x800
STATX_BTIME_OFFSET = 80
_libc = ctypes.CDLL(None)


def birth_time(path: bytes) -> int:
    if sys.platform != "linux":
        return int(os.stat(path).st_birthtime * 10**9)
    answer = ctypes.create_string_buffer(256)
    if (
        _libc.statx(AT_FDCWD, path, 0, STATX_BTIME, answer)
        or not struct.unpack_from("I", answer)[0] & STATX_BTIME
    ):
        raise OSError("the file system keeps no creation time")
    seconds, nanoseconds = struct.unpack_from("qI", answer, STATX_BTIME_OFFSET)
    return int(seconds * 10**9 + nanoseconds)


class DirectoryIdentity:
    """Tells whether a path still leads to the directory that it led to, without keeping that open.

    A new directory can be given the inode number of one that was removed, but not its time of birth.
    """

    def __init__(self, path: bytes) -> None:
        self._path, self._seen = path, os.lstat(path)
        self._born = self._birth()

    def is_in_place(self) -> bool:
        try:
            now = os.lstat(self._path)
        except OSError:
            return False
        if not os.path.samestat(now, self._seen):
            return False
        if now.st_ctime_ns != self._seen.st_ctime_ns and self._birth() != self._born:
            return False
        self._seen = now
        return True

    def _birth(self) -> int | None:
        try:
            return birth_time(self._path)
        except OSError:
            return None
