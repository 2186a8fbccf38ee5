"""Which processes see the same files. `trg` loads this, so it imports only what Python starts with."""

import os
import sys


def read_proc(pid: int | str, name: str) -> bytes:
    with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
        return file.read()


def has_no_new_privileges(pid: int | str) -> bool:
    """Landlock and seccomp need this flag, and Landlock leaves no other trace."""
    return b"\nNoNewPrivs:\t1" in read_proc(pid, "status")


def view_of(pid: int | str = "self") -> str | None:
    """Equal for two processes that have the same mounts, root directory and sign of a sandbox.

    None if the process cannot be inspected. macOS has one view, since it has no mount namespaces.
    """
    if sys.platform != "linux":
        return ""
    try:
        mounts, top = os.readlink(f"/proc/{pid}/ns/mnt"), os.stat(f"/proc/{pid}/root")
        return f"{mounts} {top.st_dev} {top.st_ino} {has_no_new_privileges(pid)}"
    except OSError:
        return None


def mounts_beneath(directory: str) -> list[bytes]:
    """What is mounted inside a directory, in a form that is equal for two mounts of the same tree."""
    if sys.platform != "linux":
        return []
    prefix = os.fsencode(directory) + b"/"
    for special in b"\\ \t\n":
        prefix = prefix.replace(bytes([special]), b"\\%03o" % special)
    rows = (line.split(b" ") for line in read_proc("self", "mountinfo").splitlines())
    return sorted(
        b" ".join((place.removeprefix(prefix), device, source))
        for _, _, device, source, place, *_ in rows
        if place.startswith(prefix)
    )
