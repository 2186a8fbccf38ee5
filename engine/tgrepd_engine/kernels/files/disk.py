"""Kernels that open, stat and read files. A `path` has LONGEST_PATH bytes, then room for a `stat`."""

import errno
import os
import stat

from tgrepd_engine.kernels.files.layout import LONGEST_PATH, SLASH
from tgrepd_engine.kernels.files.opening import open_path
from tgrepd_engine.kernels.files.records import columns_at, names_at, status_at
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
    memcmp,
    memmove,
    pread,
    shorts_at,
    statx,
    words_at,
)
from tgrepd_platform.file_constants import (
    AT_EMPTY_PATH,
    AT_FDCWD,
    AT_SYMLINK_NOFOLLOW,
    HAS_LINUX_CALLS,
    PASS_THROUGH,
    STATX_BASIC_STATS,
)

OPEN_FLAGS = os.O_RDONLY | os.O_NONBLOCK | os.O_CLOEXEC
FILE_KIND, REGULAR = 0o170000, stat.S_IFREG
TOO_LONG, NOT_REGULAR = -errno.ENAMETOOLONG, -errno.EINVAL
SECOND = 10**9
# Two writes this close can share a timestamp: the kernel's clock ticks, and some disks keep whole seconds.
FINE_GRAIN, COARSE_GRAIN = 20 * 10**6, 2 * SECOND + 20 * 10**6
MIX = 0x2545F4914F6CDD1D
# Opening a directory repays itself if so many more of the names to examine lie in it.
NAMES_WORTH_OPENING = 3

if HAS_LINUX_CALLS:

    @kernel
    def _examine(descriptor: int, name: int, flags: int, answer: int) -> tuple[int, int, int, int, int, int]:
        """Mode (0 on failure), links, inode, size, mtime and ctime of a name in a directory.

        The empty name is the descriptor itself. `statx` has one layout on all CPUs.
        """
        if statx(descriptor, name, flags | AT_EMPTY_PATH, STATX_BASIC_STATS, answer):
            return 0, 0, 0, 0, 0, 0
        ints, words = ints_at(answer), words_at(answer)
        modified, changed = words[14] * SECOND + ints[30], words[12] * SECOND + ints[26]
        return shorts_at(answer)[14] & 0xFFFF, ints[4] + 0, words[4], words[5], modified, changed

else:

    @kernel
    def _examine(descriptor: int, name: int, flags: int, answer: int) -> tuple[int, int, int, int, int, int]:
        """The same from macOS's `struct stat`."""
        if fstatat(descriptor, name, answer, flags) if bytes_at(name)[0] else fstat(descriptor, answer):
            return 0, 0, 0, 0, 0, 0
        shorts, words = shorts_at(answer), words_at(answer)
        modified, changed = words[6] * SECOND + words[7], words[8] * SECOND + words[9]
        return shorts[2] & 0xFFFF, shorts[3] & 0xFFFF, words[1], words[12], modified, changed


@kernel
def _stat(descriptor: int, path: int, follow: bool) -> tuple[int, int, int, int, int, int]:
    """Examine an open file, or `path` if the descriptor is negative."""
    if descriptor >= 0:
        bytes_at(path)[0] = 0
    flags = 0 if follow else AT_SYMLINK_NOFOLLOW
    return _examine(descriptor if descriptor >= 0 else AT_FDCWD, path, flags, path + LONGEST_PATH)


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
    base_length = 0 if bytes_at(names.text)[starts[position]] == SLASH else names.base_length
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
    """A regular file's descriptor (or minus an `errno`), stamp and size."""
    if not _spell(names, position, path):
        return TOO_LONG, 0, 0
    descriptor = open_path(path, OPEN_FLAGS, names.follow_links != 0)
    if descriptor < 0:
        return descriptor, 0, 0
    mode, _, inode, size, modified, changed = _stat(descriptor, path, True)
    if mode & FILE_KIND != REGULAR:
        c_close(descriptor)
        return NOT_REGULAR, 0, 0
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


@kernel
def _position(positions: int, index: int) -> int:
    position: int = words_at(positions)[index] if positions else index
    return position


@kernel
def _starts_like(names: Record, position: int, prefix: int, length: int) -> bool:
    """Whether a name goes on after `length` bytes that are those at `prefix`."""
    starts = words_at(names.starts)
    longer = starts[position + 1] - starts[position] - 1 > length
    return bool(longer and memcmp(names.text + starts[position], prefix, length) == 0)


@kernel
def _directory_length(name: int, length: int) -> int:
    """With its final slash."""
    while length and bytes_at(name)[length - 1] != SLASH:
        length -= 1
    return length


@kernel
def _open_directory(names: Record, position: int, last_name_length: int, path: int) -> int:
    """The directory that holds a name, or -1."""
    if not _spell(names, position, path):
        return -1
    end = 0
    while bytes_at(path)[end]:
        end += 1
    bytes_at(path)[end - last_name_length] = 0
    descriptor: int = c_open(path, PASS_THROUGH) + 0
    return descriptor


@entry_point
def stat_files(
    names_address: int,
    positions: int,
    first: int,
    count: int,
    follow: int,
    now: int,
    path: int,
    statuses: int,
) -> int:
    """Fill `count` statuses for the names from `first` on. A missing file has mode 0 and stamp -2.

    With `positions`, in 64 bits each, it is those from `first` on that say which names.
    Neighbours are examined through their directory's descriptor, which spares the system the way down.
    """
    names = names_at(names_address, 0)
    starts, flags = words_at(names.starts), 0 if follow else AT_SYMLINK_NOFOLLOW
    directory, held, held_length = -1, 0, 0
    for index in range(first, first + count):
        position = _position(positions, index)
        name, length = names.text + starts[position], starts[position + 1] - starts[position] - 1
        beneath = directory >= 0 and _starts_like(names, position, held, held_length)
        cut = _directory_length(name, length)
        ahead = index + NAMES_WORTH_OPENING
        if (
            not (beneath and cut == held_length)
            and cut < length
            and ahead < first + count
            and _starts_like(names, _position(positions, ahead), name, cut)
        ):
            if directory >= 0:
                c_close(directory)
            directory, held, held_length = _open_directory(names, position, length - cut, path), name, cut
            beneath = directory >= 0
        answer = (0, 0, 0, 0, 0, 0)
        if beneath:
            answer = _examine(directory, name + held_length, flags, path + LONGEST_PATH)
        elif _spell(names, position, path):
            answer = _stat(-1, path, follow != 0)
        status = status_at(statuses, index - first)
        status.mode, status.links, status.inode, status.size, status.modified, changed = answer
        status.stamp = _stamp(status.inode, status.size, status.modified, changed, now) if status.mode else -2
    if directory >= 0:
        c_close(directory)
    return count


_stat_files = kernel(stat_files)


@entry_point
def compare_stamps(
    names: int,
    columns: int,
    positions: int,
    count: int,
    since: int,
    ticket: int,
    now: int,
    path: int,
    target: int,
) -> int:
    """List in `target` the entries that differ from the disk, and put `ticket` in the others' `checks`.

    Those that have been checked `since` are passed over. `target` has a word and a status for each position.
    """
    stamps, checks = words_at(columns_at(columns, 0).stamps), words_at(columns_at(columns, 0).checks)
    listed, statuses, due, changed = words_at(target), target + 8 * count, 0, 0
    for index in range(count):
        listed[due] = words_at(positions)[index]
        due += checks[listed[due]] < since
    _stat_files(names, target, 0, due, 0, now, path, statuses)
    for index in range(due):
        position, stamp = listed[index], status_at(statuses, index).stamp
        if stamp and stamp == stamps[position]:
            checks[position] = ticket
        else:
            listed[changed] = position
            changed += 1
    return changed
