"""Where a workspace and its daemon are. `trg` loads this, so it imports only what Python starts with.

A repository can ship any file, link or `serve.json` in `.tgrepd/`, but not a listening socket. So a client
never goes where a record points: it computes the socket's path, and checks who owns it.
"""

import os
import stat

from tgrepd_protocol import STATE_DIRECTORY

SOCKET = "serve.sock"
RECORD = "serve.json"
LOG = "serve.log"


def find_workspace(directory: str) -> str | None:
    """The nearest ancestor of a resolved path that holds `.tgrepd` or `.git`."""
    while directory != "/":
        for marker in (STATE_DIRECTORY, ".git"):
            if os.access(f"{directory}/{marker}", os.F_OK):
                return directory
        directory = directory.rpartition("/")[0] or "/"
    return None


def is_too_broad(root: str) -> bool:
    """Whether `root` is the home directory or above it, where nobody wants an index unasked."""
    home = os.path.realpath(os.path.expanduser("~"))
    return os.path.commonpath([root, home]) == root


def spare_directory(root: str) -> str:
    """A place outside the workspace for what cannot live in it.

    It ignores the environment, so that all of a user's clients agree on it, and is short enough for a socket.
    """
    # A remainder stands in for a hash, since hashlib is slow to import. Clients also compare the root.
    digest = int.from_bytes(os.fsencode(root)) % 0x9E3779B97F4A7C55
    return f"/tmp/tgrepd-{os.geteuid()}/{digest:016x}"


def start_log(root: str) -> str:
    """Holds a starting daemon's standard error, and outlives the start only if that fails."""
    return spare_directory(root) + ".start"


def is_private(directory: str) -> bool:
    """Whether this is a real directory that only we can enter. Raises OSError if it is missing."""
    found = os.lstat(directory)
    return stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid() and not found.st_mode & 0o077


def make_spare_parent(root: str) -> None:
    parent = os.path.dirname(spare_directory(root))
    os.makedirs(parent, 0o700, exist_ok=True)
    if not is_private(parent):
        raise PermissionError(f"{parent} is not a private directory of this user")


def trusted_sockets(root: str) -> list[str]:
    """The sockets at which this user's daemon for `root` may be listening."""
    state, spare = f"{root}/{STATE_DIRECTORY}", spare_directory(root)
    sockets = []
    for directory, guard in ((state, state), (spare, spare.rpartition("/")[0])):
        path = f"{directory}/{SOCKET}"
        try:
            found = os.lstat(path)
            if stat.S_ISSOCK(found.st_mode) and found.st_uid == os.geteuid() and is_private(guard):
                sockets.append(path)
        except OSError:
            continue
    return sockets
