"""Lets Linux run kernels that were compiled for a Mac, by replacing two functions of `kernels.target`.

The stand-ins take Darwin's flags and fill Darwin's `struct stat`, as its headers give them. So a kernel that
has a wrong offset or flag gives wrong answers here, as it would there.
"""

import ctypes
import errno
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tgrepd_platform.opening import open_without_links

FACTS = json.loads(Path(__file__).with_name("facts.json").read_text())
# Their arguments and results mean the same on both systems. None may take a variable number of arguments,
# which Apple's arm64 passes on the stack.
SAME_ON_LINUX = {"bzero", "close", "memchr", "memcmp", "memcpy", "memmove", "memset", "pread", "strlen"}
OF_OTHER_LIBRARIES = {"LZ4_compress_default", "LZ4_decompress_safe"}

_FLAGS = FACTS["open_flags"]
_ON_LINUX = {
    _FLAGS[name]: getattr(os, name) for name in ("O_NONBLOCK", "O_CLOEXEC", "O_DIRECTORY", "O_NOFOLLOW")
}
_libc = ctypes.CDLL(None)
_errno_address = ctypes.CFUNCTYPE(ctypes.c_void_p)(("__errno_location", _libc))
STAND_INS: dict[str, Any] = {"__error": _errno_address}


def _stand_in(name: str, *kinds: Any) -> Callable[[Callable[..., int]], None]:
    def register(function: Callable[..., int]) -> None:
        def call(*arguments: object) -> int:
            try:
                return function(*arguments)
            except OSError as error:
                ctypes.c_int.from_address(_errno_address()).value = error.errno or 0
                return -1

        STAND_INS[name] = ctypes.CFUNCTYPE(ctypes.c_int, *kinds)(call)

    return register


def _require_only(flags: int, known: int) -> None:
    if flags & ~known:
        raise OSError(errno.EINVAL, "a flag that Darwin lacks, or that has no stand-in")


@_stand_in("open", ctypes.c_char_p, ctypes.c_int)
def _open(path: bytes, flags: int) -> int:
    _require_only(flags, sum(_ON_LINUX) | _FLAGS["O_NOFOLLOW_ANY"])
    opener = open_without_links if flags & _FLAGS["O_NOFOLLOW_ANY"] else os.open
    return opener(path, sum(ours for theirs, ours in _ON_LINUX.items() if flags & theirs))


def _fill(answer: int, found: os.stat_result) -> int:
    values = {name: getattr(found, name) for name in ("st_mode", "st_nlink", "st_ino", "st_size")}
    for clock in "mc":
        seconds, nanoseconds = divmod(getattr(found, f"st_{clock}time_ns"), 10**9)
        values |= {f"st_{clock}timespec.tv_sec": seconds, f"st_{clock}timespec.tv_nsec": nanoseconds}
    # Whatever else is read is plainly wrong.
    ctypes.memset(answer, 0xA5, FACTS["stat_size"])
    for field, (offset, size) in FACTS["stat"].items():
        ctypes.memmove(answer + offset, (values[field] % (1 << 8 * size)).to_bytes(size, "little"), size)
    return 0


@_stand_in("fstat", ctypes.c_int, ctypes.c_void_p)
def _fstat(descriptor: int, answer: int) -> int:
    return _fill(answer, os.fstat(descriptor))


@_stand_in("fstatat", ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_int)
def _fstatat(directory: int, path: bytes, answer: int, flags: int) -> int:
    _require_only(flags, FACTS["AT_SYMLINK_NOFOLLOW"])
    base = None if directory == FACTS["AT_FDCWD"] else directory
    return _fill(answer, os.stat(path, dir_fd=base, follow_symlinks=not flags))


def host() -> tuple[str, str, str]:
    return FACTS["triple"], FACTS["cpu"], ""


def declare_library_functions() -> None:
    import llvmlite.binding as llvm
    from lz4.block import _block

    lz4 = ctypes.CDLL(_block.__file__)
    functions = {name: _libc[name] for name in SAME_ON_LINUX} | {
        name: lz4[name] for name in OF_OTHER_LIBRARIES
    }
    for name, function in (functions | STAND_INS).items():
        llvm.add_symbol(f"_{name}", ctypes.cast(function, ctypes.c_void_p).value)
