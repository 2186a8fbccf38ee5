"""Kernels that open, stat and read files. A `path` has LONGEST_PATH bytes, then room for a `stat`."""

import os
import stat
import sys

from tgrepd_engine.kernels.files.layout import LONGEST_PATH
from tgrepd_engine.kernels.files.records import names_at, status_at
from tgrepd_engine.kernels.machine import (
    Record,
    bytes_at,
    c_close,
    c_open,
    entry_point,
    fstat,
    fstatat,
    ints_at,
    kernel,
    memmove,
    pread,
    shorts_at,
    statx,
    words_at,
)

OPEN_FLAGS = os.O_RDONLY | os.O_NONBLOCK | os.O_CLOEXEC
FILE_KIND, REGULAR = 0o170000, stat.S_IFREG
SECOND = 10**9
# Two writes this close can share a timestamp: the kernel's clock ticks, and some disks keep whole seconds.
FINE_GRAIN, COARSE_GRAIN = 20 * 10**6, 2 * SECOND + 20 * 10**6
MIX = 0x2545F4914F6CDD1D

if sys.platform == "linux":
    AT_FDCWD, AT_SYMLINK_NOFOLLOW, AT_EMPTY_PATH, BASIC_STATS = -100, 0x100, 0x1000, 0x7FF

    @kernel
    def _stat(descriptor: int, path: int, follow: bool) -> tuple[int, int, int, int, int, int]:
        """Mode (0 on failure), links, inode, size, mtime and ctime. `statx` has one layout on all CPUs."""
        answer = path + LONGEST_PATH
        flags = 0 if follow else AT_SYMLINK_NOFOLLOW
        if descriptor >= 0:
            bytes_at(path)[0] = 0
        if statx(
            descriptor if descriptor >= 0 else AT_FDCWD, path, flags | AT_EMPTY_PATH, BASIC_STATS, answer
        ):
            return 0, 0, 0, 0, 0, 0
        ints, words = ints_at(answer), words_at(answer)
        modified, changed = words[14] * SECOND + ints[30], words[12] * SECOND + ints[26]
        return shorts_at(answer)[14] & 0xFFFF, ints[4] + 0, words[4], words[5], modified, changed

else:
    AT_FDCWD, AT_SYMLINK_NOFOLLOW = -2, 0x20

    @kernel
    def _stat(descriptor: int, path: int, follow: bool) -> tuple[int, int, int, int, int, int]:
        """The same from macOS's `struct stat`."""
        answer = path + LONGEST_PATH
        flags = 0 if follow else AT_SYMLINK_NOFOLLOW
        if fstat(descriptor, answer) if descriptor >= 0 else fstatat(AT_FDCWD, path, answer, flags):
            return 0, 0, 0, 0, 0, 0
        shorts, words = shorts_at(answer), words_at(answer)
        modified, changed = words[6] * SECOND + words[7], words[8] * SECOND + words[9]
        return shorts[2] & 0xFFFF, shorts[3] & 0xFFFF, words[1], words[12], modified, changed


@kernel
def size_and_time(descriptor: int, path: int) -> tuple[int, int]:
    """An open file's size and modification time."""
    _, _, _, size, modified, _ = _stat(descriptor, path, True)
    return size, modified


@kernel
def _mixed(state: int, value: int) -> int:
    state = (state ^ value) * MIX
    return state ^ ((state >> 29) & 0x7FFFFFFFF)


@kernel
def _stamp(inode: int, size: int, modified: int, changed: int, now: int) -> int:
    """0 only if a time is so near `now` that the file could change again and keep its stamp."""
    grain = FINE_GRAIN if modified % SECOND or changed % SECOND else COARSE_GRAIN
    # Listing a tree takes a while after `now`, and what changes meanwhile is recent too.
    if now - grain < changed < now + 60 * SECOND or abs(now - modified) < grain:
        return 0
    return _mixed(_mixed(_mixed(_mixed(1, inode), size), modified), changed) | 1


@kernel
def _spell(names: Record, position: int, path: int) -> bool:
    starts = words_at(names.starts)
    length = starts[position + 1] - starts[position]
    base_length = 0 if bytes_at(names.text)[starts[position]] == 47 else names.base_length
    if base_length + length > LONGEST_PATH:
        return False
    memmove(path, names.base, base_length)
    memmove(path + base_length, names.text + starts[position], length)
    return True


@kernel
def name_hash(names: Record, position: int) -> int:
    starts, text = words_at(names.starts), bytes_at(names.text)
    state = 1
    for at in range(starts[position], starts[position + 1]):
        state = (state ^ text[at]) * MIX
    return _mixed(state, 0)


@kernel
def open_file(names: Record, position: int, path: int, now: int) -> tuple[int, int, int]:
    """A regular file's descriptor (or -1), stamp and size."""
    descriptor = c_open(path, OPEN_FLAGS) + 0 if _spell(names, position, path) else -1
    if descriptor < 0:
        return -1, 0, 0
    mode, _, inode, size, modified, changed = _stat(descriptor, path, True)
    if mode & FILE_KIND != REGULAR:
        c_close(descriptor)
        return -1, 0, 0
    return descriptor, _stamp(inode, size, modified, changed, now), size


@kernel
def read_fully(descriptor: int, target: int, length: int, offset: int) -> int:
    """Fewer bytes than `length` only at the end of the file; -1 on an error."""
    done = 0
    while done < length:
        got = pread(descriptor, target + done, length - done, offset + done)
        if got <= 0:
            return -1 if got else done
        done += got
    return done


@entry_point
def stat_files(
    names_address: int, first: int, count: int, follow: int, now: int, path: int, statuses: int
) -> int:
    """Fill `count` statuses for the names from `first` on. A missing file has mode 0 and stamp -2."""
    names = names_at(names_address, 0)
    for index in range(count):
        status = status_at(statuses, index)
        status.mode, status.links, status.inode, status.size, status.stamp = 0, 0, 0, 0, -2
        status.name_hash = name_hash(names, first + index)
        if _spell(names, first + index, path):
            status.mode, status.links, status.inode, status.size, modified, changed = _stat(
                -1, path, follow != 0
            )
            if status.mode:
                status.stamp = _stamp(status.inode, status.size, modified, changed, now)
    return count
