"""Opens a path only if no part of it is a symbolic link, which the system checks as it opens."""

import ctypes
import errno
import os
import struct

from tgrepd_platform.file_constants import (
    AT_FDCWD,
    HAS_LINUX_CALLS,
    O_NOFOLLOW_ANY,
    PASS_THROUGH,
    RESOLVE_NO_SYMLINKS,
    SYS_OPENAT2,
)

_OPEN_HOW = struct.Struct("QQQ")
_openat2 = ctypes.CFUNCTYPE(ctypes.c_long, *[ctypes.c_void_p] * 5, use_errno=True)(
    ("syscall", ctypes.CDLL(None))
)


def open_without_links(path: bytes, flags: int) -> int:
    """`path` is absolute. A link gives ELOOP, or ENOTDIR in place of a directory."""
    if not HAS_LINUX_CALLS:
        return os.open(path, flags | O_NOFOLLOW_ANY)
    how = _OPEN_HOW.pack(flags | os.O_CLOEXEC, 0, RESOLVE_NO_SYMLINKS)
    descriptor: int = _openat2(SYS_OPENAT2, AT_FDCWD, path, how, len(how))
    if descriptor >= 0:
        return descriptor
    # Linux before 5.6 lacks the call, and some containers forbid it.
    if (code := ctypes.get_errno()) in (errno.ENOSYS, errno.EPERM):
        return _open_step_by_step(path, flags)
    raise OSError(code, os.strerror(code), path)


def _open_step_by_step(path: bytes, flags: int) -> int:
    *directories, name = [b"/", *filter(None, path.split(b"/"))]
    held = None
    for step, step_flags in [*((each, PASS_THROUGH) for each in directories), (name, flags)]:
        above = held
        try:
            held = os.open(step, step_flags | os.O_NOFOLLOW, dir_fd=above)
        finally:
            if above is not None:
                os.close(above)
    assert held is not None
    return held
