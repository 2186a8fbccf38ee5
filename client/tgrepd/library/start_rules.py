"""Where a search starts no daemon. `trg` asks this before it imports what a start needs."""

from tgrepd_platform import sandbox
from tgrepd_platform.directories import is_shared_place

# A sandbox that has lasted this long, as an editor's or a service's does, is worth a daemon of its own.
_LASTING_SANDBOX_SECONDS = 60


def why_not_to_start(root: str) -> str | None:
    """Why a search starts no daemon for `root`."""
    if is_shared_place(root):
        return f"{root} is a home directory or a temporary one, or above one, so it is indexed only if named"
    command = sandbox.sandboxed_command()
    is_brief = command and command.age_seconds() < _LASTING_SANDBOX_SECONDS
    return sandbox.obstacle() or ("this is a sandbox, which may see other files" if is_brief else None)
