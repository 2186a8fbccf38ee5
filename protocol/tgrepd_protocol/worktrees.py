"""Which git worktree a path is in, and which repository that belongs to, read from git's own files."""

import os
from contextlib import suppress
from typing import NamedTuple


class Worktree(NamedTuple):
    top: str
    # The git directory that all the worktrees of the repository share.
    repository: str


def worktree_of(path: str) -> Worktree | None:
    """The nearest git checkout at or above an absolute path."""
    while not (os.path.isfile(marker := os.path.join(path, ".git")) or os.path.exists(f"{marker}/HEAD")):
        path, name = os.path.split(path)
        if not name:
            return None
    if os.path.isfile(marker):
        own = _named_in(marker, "gitdir: ")
        # A file that only claims to be a worktree is not named in return.
        if own and _named_in(os.path.join(own, "gitdir")) == os.path.realpath(marker):
            return Worktree(path, _named_in(os.path.join(own, "commondir")) or own)
    return Worktree(path, os.path.realpath(marker))


def worktree_among_others(path: str) -> str | None:
    """The top of the checkout around a path, if its repository has more than one."""
    if worktree := worktree_of(path):
        with suppress(OSError):
            return worktree.top if os.listdir(os.path.join(worktree.repository, "worktrees")) else None
    return None


def worktrees_beneath(directory: str) -> list[str]:
    """The other worktrees of a real directory's repository that lie in it, relative to it."""
    found = []
    if worktree := worktree_of(directory):
        with suppress(OSError), os.scandir(os.path.join(worktree.repository, "worktrees")) as entries:
            markers = filter(None, (_named_in(os.path.join(entry.path, "gitdir")) for entry in entries))
            found = [os.path.dirname(marker) for marker in markers]
    base = os.path.join(directory, "")
    return sorted(top.removeprefix(base) for top in found if top.startswith(base))


def _named_in(file: str, label: str = "") -> str | None:
    """The real path that a one-line file of git's points to."""
    with suppress(OSError, ValueError):
        if os.path.isfile(file):
            with open(file, "rb") as opened:
                path = os.fsdecode(opened.read(8192)).rstrip("\r\n").removeprefix(label)
            return os.path.realpath(os.path.join(os.path.dirname(file), path))
    return None
