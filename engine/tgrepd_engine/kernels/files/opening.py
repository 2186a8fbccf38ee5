"""Kernels that open a path without following a link in it. `tgrepd_platform.opening` is their twin."""

import os
from errno import ELOOP, ENOSYS, EPERM

from tgrepd_engine.kernels.files.layout import DOT, LONGEST_PATH, SLASH
from tgrepd_engine.kernels.machine import (
    bytes_at,
    c_close,
    c_open,
    errno_address,
    ints_at,
    kernel,
    openat,
    system_call,
    words_at,
)
from tgrepd_platform.file_constants import (
    AT_FDCWD,
    HAS_LINUX_CALLS,
    KEEP_ACCESS_TIME,
    O_NOFOLLOW_ANY,
    PASS_THROUGH,
    RESOLVE_NO_SYMLINKS,
    SYS_OPENAT2,
)

O_NOFOLLOW = os.O_NOFOLLOW
OPEN_HOW_BYTES = 24


@kernel
def _or_error(descriptor: int) -> int:
    result: int = descriptor + 0 if descriptor >= 0 else -ints_at(errno_address())[0]
    return result


@kernel
def _climbs(path: int) -> bool:
    """Whether a name is `..`, after which a path without links can still lead anywhere."""
    text, at = bytes_at(path), 0
    while text[at]:
        if text[at] == SLASH and text[at + 1] == DOT and text[at + 2] == DOT and text[at + 3] == SLASH:
            return True
        at += 1
    return False


if HAS_LINUX_CALLS:

    @kernel
    def _open_step_by_step(path: int, flags: int) -> int:
        text, held, start, at = bytes_at(path), AT_FDCWD, 0, 1
        while True:
            byte = text[at]
            if not byte or (byte == SLASH and text[at - 1] != SLASH):
                text[at] = 0
                opened = _or_error(openat(held, path + start, (PASS_THROUGH if byte else flags) | O_NOFOLLOW))
                text[at] = byte
                if held >= 0:
                    c_close(held)
                if opened < 0 or not byte:
                    return opened
                held = opened
            at += 1
            if byte == SLASH and held >= 0:
                start = at

    @kernel
    def _open_without_links(path: int, flags: int) -> int:
        how = words_at(path + LONGEST_PATH)
        how[0], how[1], how[2] = flags, 0, RESOLVE_NO_SYMLINKS
        opened = _or_error(system_call(SYS_OPENAT2, AT_FDCWD, path, path + LONGEST_PATH, OPEN_HOW_BYTES))
        # Linux before 5.6 lacks the call, and some containers forbid it.
        if opened == -ENOSYS or (opened == -EPERM and not flags & KEEP_ACCESS_TIME):
            return _open_step_by_step(path, flags)
        return opened

else:

    @kernel
    def _open_without_links(path: int, flags: int) -> int:
        return _or_error(c_open(path, flags | O_NOFOLLOW_ANY))


@kernel
def _open(path: int, flags: int, follow_links: bool) -> int:
    return _or_error(c_open(path, flags)) if follow_links else _open_without_links(path, flags)


@kernel
def open_path(path: int, flags: int, follow_links: bool) -> int:
    """A descriptor, or minus an `errno`."""
    if not follow_links and _climbs(path):
        return -ELOOP
    opened = _open(path, flags | KEEP_ACCESS_TIME, follow_links)
    # Only its owner may read a file and leave its access time alone.
    return _open(path, flags, follow_links) if opened == -EPERM else opened
