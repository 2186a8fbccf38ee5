"""Real sandboxes and containers to run a command in. Each function returns the command's prefix."""

import ctypes.util
import sys

from support.programs import lacking, program

# As Codex's sandbox does, this makes some system calls fail with EPERM. It then runs the command.
_SECCOMP = """
import ctypes, errno, os, sys
ALLOW, FAIL_WITH = 0x7FFF0000, 0x50000
library = ctypes.CDLL(sys.argv[1])
library.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(library.seccomp_init(ALLOW))
for name in sys.argv[2].split(","):
    number = library.seccomp_syscall_resolve_name(name.encode())
    assert library.seccomp_rule_add(rules, FAIL_WITH | errno.EPERM, number, 0) == 0
assert library.seccomp_load(rules) == 0
os.execv(sys.argv[3], sys.argv[3:])
"""


def refusing(*system_calls):
    library = ctypes.util.find_library("seccomp") or lacking("libseccomp")
    return [sys.executable, "-c", _SECCOMP, library, ",".join(system_calls)]


def bwrap(*options):
    return [program("bwrap"), "--dev-bind", "/", "/", *map(str, options)]


def private_tmp(*kept):
    """bwrap's options for an empty /tmp, in which the given directories are still there."""
    return ["--tmpfs", "/tmp", *(part for path in kept for part in ("--bind", path, path))]


def container(*kept):
    """A system of its own, whose first process is the command. All in it ends with that."""
    return bwrap("--unshare-pid", "--as-pid-1", "--proc", "/proc", *private_tmp(*kept))
