"""Which workspace answers a call: agents move between worktrees, and their servers do not move with them."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from tgrepd_protocol.discovery import find_workspace
from tgrepd_protocol.tools import Denied
from tgrepd_protocol.worktrees import worktree_of

NO_WORKSPACE = (
    "no project is open: this server was started in {}, which it does not search unasked. "
    "Start the agent in a project, or run the server as `tgrepd mcp ROOT`"
)


class Place(NamedTuple):
    # What the call is confined to.
    workspace: str
    # What its relative paths start from.
    directory: str


class Places:
    """The directories that may be served: `root` if it is given, else the client's roots, else the one that
    the server started in; and every worktree of their repositories. All paths here are real."""

    def __init__(self, root: str | None, started_in: str, *, confined: bool = True) -> None:
        self._root, self._started_in, self._confined = root, started_in, confined

    def choose(self, roots: Sequence[str], agent_in: str | None, path: str) -> tuple[Place, list[str]]:
        """For a call from an agent in `agent_in`, if that is known, about `path`; with any notes for it."""
        granted = [self._root] if self._root else list(roots) or [self._started_in]
        usual, notes = self._usual_place(roots, granted), []
        if agent_in:
            workspace = self._workspace_of(agent_in, granted, roots)
            if workspace and not (usual and usual.workspace == workspace):
                usual = Place(workspace, workspace)
            elif usual and not workspace and not _holds(agent_in, usual.workspace):
                notes.append(f"Searched {usual.workspace}, since this server may not serve {agent_in}.")
        directory = usual.directory if usual else granted[0]
        location = os.path.realpath(os.path.join(directory, path))
        if path and (workspace := self._workspace_of(location, granted, roots)):
            return Place(workspace, directory), notes
        if usual is None:
            raise Denied(NO_WORKSPACE.format(directory))
        return usual, notes

    def _usual_place(self, roots: Sequence[str], granted: list[str]) -> Place | None:
        """Where a call without a path searches."""
        here = self._root or self._started_in
        if roots and _is_other_worktree(roots[0], here):
            candidates = [roots[0], here]
        elif self._root or any(_holds(root, here) for root in granted):
            candidates = [here, *granted]
        else:
            candidates = granted
        for directory in candidates:
            if workspace := self._workspace_of(directory, granted, roots):
                return Place(workspace, directory)
        return None

    def _workspace_of(self, path: str, granted: list[str], roots: Sequence[str]) -> str | None:
        """None if the path may not be served."""
        worktree = worktree_of(path)
        for directory in granted:
            around = self._root or _workspace_around(directory)
            if worktree and around and around == _top(around) and _is_other_worktree(worktree.top, around):
                return worktree.top
            if around and _holds(around, path):
                return around
        # A client that offers a home directory has offered the projects in it.
        is_offered = not self._root and any(_holds(root, path) for root in roots)
        if is_offered or not self._confined:
            return _workspace_around(path if os.path.isdir(path) else os.path.dirname(path), is_offered)
        return None


def _workspace_around(directory: str, only_a_checkout: bool = False) -> str | None:
    workspace = find_workspace(directory)
    if workspace and not _is_too_wide(workspace):
        return workspace
    return None if only_a_checkout or _is_too_wide(directory) or not os.path.isdir(directory) else directory


def _is_too_wide(directory: str) -> bool:
    """The root, anyone's home directory, or what holds this user's."""
    home = os.path.realpath(os.path.expanduser("~"))
    return _holds(directory, home) or os.path.dirname(directory) in ("/home", "/Users")


def _holds(directory: str, path: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(directory, ""))


def _top(path: str) -> str | None:
    worktree = worktree_of(path)
    return worktree.top if worktree else None


def _is_other_worktree(path: str, other: str) -> bool:
    one, two = worktree_of(path), worktree_of(other)
    return bool(one and two and one.repository == two.repository and one.top != two.top)
