"""Which directories `--index-path` may name. A daemon and a scan refuse the same ones."""

import os
import re
from contextlib import suppress

from tgrepd_protocol.errors import InvalidInput

IGNORE = ".gitignore"
IGNORE_EVERYTHING = b"*\n"
# What a directory can hold and still count as empty. The first is a daemon's first write, under way.
_NOBODYS = {f"{IGNORE}.new", ".DS_Store", "lost+found"}
# Every name that a daemon of any version makes there, however briefly.
_OURS = re.compile(
    r"(\.gitignore|index|markers|seal|serve\.(json|sock|log|log\.1)|\d{20}\.segment|marker-\d+|tmp\w{8})(\.new)?"
)
# Microsoft's tgrep keeps its index here, and its clients look here for a server's record.
_TGREPS = ".tgrep"


def require_dedicated(path: str) -> None:
    """Refuse an `index-path` that holds anything of the user's, since it would be hidden, or overwritten."""
    if os.path.basename(path) == _TGREPS:
        return
    try:
        names = set(os.listdir(path)) - _NOBODYS
    except (FileNotFoundError, PermissionError):
        return  # Nothing there can be harmed.
    except OSError as error:
        raise InvalidInput(f"--index-path {path}: {error.strerror}") from None
    foreign = [name for name in names if not _OURS.fullmatch(name)]
    # Users have files named `.gitignore` and `serve.json` too.
    if foreign or (names and not _ignores_everything(path)):
        raise InvalidInput(
            f"--index-path {path} holds other files, such as {min(foreign or names)!r}; "
            "name a new or empty directory"
        )


def _ignores_everything(directory: str) -> bool:
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    with suppress(OSError), open(os.open(f"{directory}/{IGNORE}", flags), "rb") as file:
        return file.read(100) == IGNORE_EVERYTHING
    return False
