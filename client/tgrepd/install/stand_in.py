"""`rg`: `trg` under ripgrep's name, which leaves to a real ripgrep whatever no daemon answers.

Like `trg`, it imports nothing that Python does not start with.
"""

import os
import sys

from tgrepd.trg import main as search
from tgrepd_protocol import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

RIPGREP_VERSION = "15.2.0"
MARK = b"# Written by `tgrepd install rg`.\n"
_HEAD_BYTES = 512
# The programs already handed over to. A version manager's shim looks `rg` up again, and may find us.
_TRIED = "TGREPD_RG_TRIED"


def is_stand_in(path: str) -> bool:
    try:
        with open(path, "rb", buffering=0) as file:
            return MARK in file.read(_HEAD_BYTES)
    except OSError:
        return False


def programs_named_rg() -> list[str]:
    """In the order of PATH, without its relative entries: those name a repository's own files."""
    paths = (f"{each}/rg" for each in os.environ.get("PATH", "").split(os.pathsep) if os.path.isabs(each))
    return [path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)]


def real_ripgreps() -> "Iterator[str]":
    return (path for path in programs_named_rg() if not is_stand_in(path))


def _hand_over() -> None:
    """Becomes a real ripgrep. Returns if there is none."""
    tried = os.environ.get(_TRIED, "").split(os.pathsep)
    for path in real_ripgreps():
        if path not in tried:
            try:
                os.execve(
                    path, ["rg", *sys.argv[1:]], {**os.environ, _TRIED: os.pathsep.join([*tried, path])}
                )
            except OSError:
                continue


def _asks_version(argv: list[str]) -> bool:
    return [word for word in argv if word != "--no-config"] in (["--version"], ["-V"])


def main() -> None:
    if _asks_version(sys.argv[1:]):
        print(f"ripgrep {RIPGREP_VERSION}\ntgrepd {VERSION}\n\nfeatures:+pcre2")
    else:
        search(program="rg", hand_over=_hand_over)
