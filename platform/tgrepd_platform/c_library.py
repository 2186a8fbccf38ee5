"""Functions of the C library whose symbols differ from their names in C."""

import ctypes
import os
import sys

# On an Intel Mac, the plain symbols fill an older `struct stat`, with 32-bit inodes.
INODE64_FUNCTIONS = ("stat", "lstat", "fstat", "fstatat", "statfs", "fstatfs")


def renamed_functions() -> dict[str, int]:
    """The address that a C compiler would give each of those names."""
    if (sys.platform, os.uname().machine) != ("darwin", "x86_64"):
        return {}
    library = ctypes.CDLL(None)
    return {name: ctypes.c_size_t.from_buffer(library[f"{name}$INODE64"]).value for name in INODE64_FUNCTIONS}
