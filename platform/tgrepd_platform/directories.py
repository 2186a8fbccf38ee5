"""The user's own directories. `trg` loads this, so it imports only what Python starts with."""

import os
import stat
import sys

_LONGEST_PATH = 1024


def _base(variable: str, default: str) -> str:
    """A relative XDG variable would name a place in whatever directory we run in, so it does not count."""
    given = os.environ.get(variable, "")
    return os.path.join(given if os.path.isabs(given) else os.path.expanduser(default), "tgrepd")


def config_directory() -> str:
    return _base("XDG_CONFIG_HOME", "~/.config")


def cache_directory() -> str:
    """Where indexes and logs go. Call `make_private` before use."""
    return _base("XDG_CACHE_HOME", "~/Library/Caches" if sys.platform == "darwin" else "~/.cache")


def runtime_directory() -> str:
    """Where sockets go. It ignores the environment, which clients strip, and is short enough for a socket."""
    return f"/tmp/tgrepd-{os.geteuid()}"


def is_private(directory: str) -> bool:
    """Whether this is a real directory that only we can enter."""
    try:
        found = os.lstat(directory)
    except OSError:
        return False
    return stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid() and not found.st_mode & 0o077


def make_private(directory: str) -> None:
    """Create a directory, or close one of ours to other users. Raises OSError if it is not ours."""
    os.makedirs(directory, 0o700, exist_ok=True)
    found = os.lstat(directory)
    if stat.S_ISLNK(found.st_mode):
        raise PermissionError(f"{directory} is a link")
    if found.st_uid != os.geteuid():
        raise PermissionError(f"{directory} belongs to another user (uid {found.st_uid})")
    if found.st_mode & 0o077:
        os.chmod(directory, 0o700)
        if not is_private(directory):
            raise PermissionError(f"{directory} cannot be made private")


def is_shared_place(directory: str) -> bool:
    """Whether a real path is the home directory, a temporary directory, or above one."""
    places = (os.path.expanduser("~"), "/tmp", "/var/tmp", os.environ.get("TMPDIR") or "/tmp")
    return any(os.path.commonpath([directory, os.path.realpath(place)]) == directory for place in places)


def real_directory(path: str) -> str:
    """Like `realpath`, and with the letters' case as it is on disk."""
    path = os.path.realpath(path)
    if sys.platform == "darwin" and os.path.isdir(path):
        import fcntl

        descriptor = os.open(path, os.O_RDONLY)
        try:
            return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(_LONGEST_PATH)).rstrip(b"\0"))
        finally:
            os.close(descriptor)
    return path
