"""The toolboxes of the workspaces that one MCP server has been asked about."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from tgrepd.mcp.places import Place, Places
from tgrepd.tools import AsyncToolbox, Budget, Log, Registry, ToolParams, ToolResult
from tgrepd_engine.files.deny import Deny
from tgrepd_protocol.discovery import find_workspace
from tgrepd_protocol.errors import InvalidInput, NotFound, TgrepdError
from tgrepd_protocol.tool_arguments import as_meant
from tgrepd_protocol.tools import failure, listed


class Tools:
    def __init__(
        self, root: str | None, *, deny: Sequence[str], confined: bool, budget: Budget, log: Log | None
    ) -> None:
        self._root = root and os.path.realpath(root)
        if self._root and not os.path.isdir(self._root):
            raise NotFound(f"{self._root} is not a directory")
        self.registry = Registry()
        self._places = Places(self._root, os.getcwd(), confined=confined)
        self._deny, self._confined, self._budget, self._log = tuple(deny), confined, budget, log
        self._toolboxes: dict[str, AsyncToolbox] = {}

    async def call(self, name: str, arguments: dict[str, Any], roots: Sequence[str]) -> ToolResult:
        """`cwd` among the arguments is the agent's directory, which a client's hook can add."""
        arguments = dict(arguments)
        agent_in = arguments.pop("cwd", None)
        is_a_path = isinstance(agent_in, str) and os.path.isabs(agent_in) and "\0" not in agent_in
        path, is_from_a_glob = self._first_path(name, arguments)
        try:
            place, notes = self._place(roots, os.path.realpath(agent_in) if is_a_path else None, path)
            toolbox = self._toolbox(place.workspace)
        except TgrepdError as error:
            result = failure(error, self._budget)
            if self._log:
                self._log(ToolParams(name=name, arguments=arguments), result, 0.0)
            return result
        if is_from_a_glob and os.path.commonpath(place) != place.workspace:
            arguments["path"] = place.workspace
        return await toolbox.call(name, arguments, place.directory, notes)

    async def close(self) -> None:
        for toolbox in self._toolboxes.values():
            await toolbox.close()

    def _first_path(self, name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        """What the call is about, and whether that is the start of a glob. The toolbox reports errors."""
        with suppress(InvalidInput, TypeError):
            meant = as_meant(arguments, self.registry[name].arguments)
            globs = meant.get("pattern" if name == "glob" else "include", [])
            paths = listed(meant.get("path", []))
            for text in (paths or listed(globs))[:1]:
                path = os.path.expanduser(text.strip(" \"'").removeprefix("file://").partition("\0")[0])
                return (path, False) if paths else (re.sub(r"[^/]*[*?\[{].*", "", path), True)
        return "", False

    def _place(self, roots: Sequence[str], agent_in: str | None, path: str) -> tuple[Place, list[str]]:
        place, notes = self._places.choose(roots, agent_in, path)
        if self._deny and path:
            # A worktree inside a denied directory is left to the workspace that denies it.
            with suppress(TgrepdError):
                usual = self._places.choose(roots, agent_in, "")[0]
                inner = os.path.relpath(place.workspace, usual.workspace)
                is_nested = inner.partition("/")[0] not in (".", "..")
                base, real = os.fsencode(os.path.join(usual.workspace, "")), os.fsencode(place.workspace)
                if is_nested and Deny(tuple(self._deny)).covers(base, real, True):
                    return usual, notes
        return place, notes

    def _toolbox(self, workspace: str) -> AsyncToolbox:
        if workspace not in self._toolboxes:
            # A directory that is no checkout is indexed only if the user has named it.
            may_index = workspace == self._root or find_workspace(workspace) == workspace
            self._toolboxes[workspace] = AsyncToolbox(
                workspace,
                registry=self.registry,
                deny=self._deny,
                confined=self._confined,
                budget=self._budget,
                log=self._log,
                autostart=None if may_index else False,
            )
        return self._toolboxes[workspace]
