"""What the C headers say of opening and examining files, where Python's `os` does not."""

import os
import sys

# Linux opens with `openat2` and examines with `statx`. macOS has `open` and `fstatat`.
HAS_LINUX_CALLS = sys.platform == "linux"

SYS_OPENAT2, RESOLVE_NO_SYMLINKS = 437, 0x04
AT_EMPTY_PATH, STATX_BASIC_STATS = 0x1000, 0x7FF
# Of macOS 11 and later.
O_NOFOLLOW_ANY = 0x20000000

if sys.platform == "linux":
    AT_FDCWD = -100
    AT_SYMLINK_NOFOLLOW = 0x100
    ERRNO_FUNCTION = "__errno_location"
    KEEP_ACCESS_TIME = os.O_NOATIME
    # For a directory that is only a way to its entries.
    PASS_THROUGH = os.O_PATH | os.O_DIRECTORY | os.O_CLOEXEC
else:
    AT_FDCWD = -2
    AT_SYMLINK_NOFOLLOW = 0x20
    ERRNO_FUNCTION = "__error"
    KEEP_ACCESS_TIME = 0
    PASS_THROUGH = os.O_RDONLY | os.O_DIRECTORY | os.O_CLOEXEC
