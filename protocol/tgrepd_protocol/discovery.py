"""Where a workspace and its daemon are. `trg` loads this, so it imports only what Python starts with.

Nothing of ours is in the workspace, so nothing that a repository ships is ever trusted.
"""

import os

from tgrepd_platform.directories import cache_directory, is_private, is_shared_place, runtime_directory
from tgrepd_platform.views import view_of

# In a daemon's state directory. A client leaves FROZEN to warn others, and a daemon that runs removes it.
SOCKET, RECORD, TOKEN, FROZEN = "serve.sock", "serve.json", "token", "frozen"
# In the cache directory: a folder for each workspace, which holds its log and the path of its root.
WORKSPACES, LOG, ROOT = "workspaces", "serve.log", "root"
_CHECKOUT_MARKERS = (".git", ".jj", ".hg")
_START_LOG = ".start"
_DIGITS = 16


def _digest(text: str) -> str:
    # A remainder stands in for a hash, since hashlib is slow to import. Clients also compare the root.
    return f"{int.from_bytes(os.fsencode(text)) % 0x9E3779B97F4A7C55:0{_DIGITS}x}"


_last_view: tuple[int, str | None] = (0, None)


def _our_view() -> str | None:
    """Looked up once a process. If it changes later, the daemon that it led to refuses us."""
    global _last_view
    if _last_view[0] != os.getpid():
        _last_view = os.getpid(), view_of()
    return _last_view[1]


def state_directory(root: str) -> str:
    """The same for every spelling of a directory, and another for each view of the files.

    Raises OSError if the root is missing.
    """
    found = os.stat(root)
    return f"{runtime_directory()}/{_digest(f'{found.st_dev} {found.st_ino} {_our_view()}')}"


def start_log(root: str) -> str:
    """Holds a starting daemon's standard error, and outlives the start only if that fails."""
    return state_directory(root) + _START_LOG


def activation_socket(root: str) -> str:
    """Where systemd listens for a workspace. A unit file can spell this path, but not the usual one."""
    return f"{runtime_directory()}/s{root}.sock"


def log_directory(root: str) -> str:
    return f"{cache_directory()}/{WORKSPACES}/{_digest(root)}"


def named_marker(root: str) -> str:
    """The name of the file that makes a workspace of a directory that is no checkout."""
    return f"named-{_digest(f'{os.stat(root).st_ino} {root}')}"


def is_checkout(directory: str) -> bool:
    """An empty marker does not count: sandboxes leave those behind as mount points."""
    for marker in _CHECKOUT_MARKERS:
        path = f"{directory}/{marker}"
        if os.access(path, os.R_OK) and (os.listdir(path) if os.path.isdir(path) else os.path.getsize(path)):
            return True
    return False


def _was_named(directory: str) -> bool:
    """The cache outlasts a reboot. The state directory is for clients with another environment."""
    marker = named_marker(directory)
    places = (state_directory(directory), log_directory(directory))
    return any(os.access(f"{place}/{marker}", os.F_OK) for place in places)


def find_workspace(path: str) -> str | None:
    """The nearest of a real path and its ancestors that is a checkout, or was named to a daemon."""
    while path != "/":
        try:
            if is_checkout(path) or _was_named(path):
                return path
        except OSError:
            pass
        path = path.rpartition("/")[0] or "/"
    return None


def serving_workspace(directory: str) -> str:
    """The workspace around a directory that a program asks about, or else the directory itself.

    A home directory that is a checkout of dotfiles gets no daemon, so it must not claim what lies beneath.
    """
    found = find_workspace(directory)
    return directory if found is None or (is_shared_place(found) and not _was_named(found)) else found


def _runtime_entries(suffix: str) -> list[str]:
    parent = runtime_directory()
    names = os.listdir(parent) if is_private(parent) else []
    return [f"{parent}/{name}" for name in names if name[_DIGITS:] == suffix and len(name) >= _DIGITS]


def state_directories() -> list[str]:
    """Those of all this user's daemons, and of any that were killed."""
    return _runtime_entries("")


def start_logs() -> list[str]:
    return _runtime_entries(_START_LOG)
