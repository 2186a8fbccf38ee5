"""An entry of ours in an agent's settings file: how it is found, added, brought up to date and removed."""

import json
import os
import shlex
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

from tgrepd.install import jsonc, toml
from tgrepd.install.files import blaming
from tgrepd.install.jsonc import Keys
from tgrepd.install.target import PYTHON, TGREPD
from tgrepd_protocol.errors import InvalidInput

SERVER_NAME = "tgrepd"
_HOOK_MODULE = "tgrepd.install.claude_hook"


@dataclass(frozen=True)
class Entry(ABC):
    path: Path
    parents: tuple[str, ...]  # the keys that lead to the object or list that holds the entry

    description: ClassVar[str]
    _container: ClassVar[type[Any]]

    @abstractmethod
    def _key(self, container: Any) -> str | int:
        """Where the entry is in its container, or where it goes."""

    @abstractmethod
    def fields(self, old: dict[str, Any]) -> dict[str, Any]:
        """The fields to set in the entry `old`, which is empty if there is none. Its others stay."""

    @property
    def _syntax(self) -> ModuleType:
        return toml if self.path.suffix == ".toml" else jsonc

    def containers(self, text: str) -> list[Any]:
        """Those around the entry, from the whole document inwards, as far as they exist."""
        with blaming(self.path):
            found = [] if self._syntax.is_blank(text) else [self._syntax.load(text)]
            for depth, container in enumerate(found):
                is_last = depth == len(self.parents)
                if not isinstance(container, self._container if is_last else dict):
                    name = ".".join(self.parents[:depth]) or "its top level"
                    raise InvalidInput(f"{name} cannot be {json.dumps(container, default=str):.40}")
                if not is_last and self.parents[depth] in found[depth]:
                    found.append(found[depth][self.parents[depth]])
        return found

    def _locate(self, text: str) -> tuple[Keys, Any]:
        """The entry's keys, and its value or None."""
        container = (self.containers(text)[len(self.parents) :] or [self._container()])[0]
        key = self._key(container)
        is_there = key < len(container) if isinstance(key, int) else key in container
        if is_there and not isinstance(container[key], dict):
            raise InvalidInput(f"{self.path} was left as it is: its entry {key} is not an object")
        return (*self.parents, key), container[key] if is_there else None

    def find(self, text: str) -> dict[str, Any] | None:
        found: dict[str, Any] | None = self._locate(text)[1]
        return found

    def added_to(self, text: str) -> str:
        (keys, old), depth = self._locate(text), len(self.containers(text))
        with blaming(self.path):
            fields = self.fields(old or {})
            if old is None:
                value: Any = fields
                for key in reversed(keys[depth:]):
                    value = [value] if isinstance(key, int) else {key: value}
                text = self._syntax.put(text, keys[:depth], value)
            else:
                for name in fields:
                    if old.get(name) != fields[name]:
                        text = self._syntax.put(text, (*keys, name), fields[name])
        return self._checked(text, {**(old or {}), **fields})

    def removed_from(self, text: str, containers_kept: int) -> str:
        """Of the containers that this leaves empty, only the outermost `containers_kept` stay."""
        keys, old = self._locate(text)
        while old is not None:
            with blaming(self.path):
                self.fields(old)  # It refuses an entry that is not ours.
                text = self._syntax.remove(text, keys)
            if isinstance(keys[-1], str):
                break
            keys, old = self._locate(text)
        for depth in reversed(range(containers_kept, len(self.containers(text)))):
            text = self._syntax.prune(text, self.parents[:depth])
        return self._checked(text, None)

    def _checked(self, text: str, expected: dict[str, Any] | None) -> str:
        if self.find(text) != expected:
            raise InvalidInput(f"{self.path} was left as it is: edit {self.description} in it by hand")
        return text


@dataclass(frozen=True)
class Server(Entry):
    """`tgrepd mcp`, as a member of the agent's MCP servers."""

    defaults: dict[str, Any] = field(default_factory=dict)  # fields that the user may change
    arguments: tuple[str, ...] = ()
    has_args: bool = True  # whether the command's arguments are in a field of their own

    description = f"the MCP server {SERVER_NAME}"
    _container = dict

    def _key(self, container: Any) -> str:
        return SERVER_NAME

    def fields(self, old: dict[str, Any]) -> dict[str, Any]:
        command = [*TGREPD, "mcp", *(self._options(old) if old else self.arguments)]
        launch = {"command": command[0], "args": command[1:]} if self.has_args else {"command": command}
        return {**launch, **{name: old.get(name, value) for name, value in self.defaults.items()}}

    @staticmethod
    def command(entry: dict[str, Any]) -> list[str]:
        parts = (entry.get(name, []) for name in ("command", "args"))
        return [str(word) for part in parts for word in (part if isinstance(part, list) else [part])]

    def _options(self, old: dict[str, Any]) -> list[str]:
        """The user's own, such as `--deny`. A command that runs us inside a container or a jail is theirs."""
        command = self.command(old)
        end = command.index("mcp") if "mcp" in command else 0
        match command[:end]:
            case [program] if os.path.basename(program) == "tgrepd":
                return command[end + 1 :]
            case [_, "-m", "tgrepd"] | [_, "-P", "-m", "tgrepd"]:
                return command[end + 1 :]
        raise InvalidInput(f"its server {SERVER_NAME} is not a plain `tgrepd mcp`; remove or rename that")


@dataclass(frozen=True)
class DirectoryHook(Entry):
    """Runs `claude_hook` before each call of our tools."""

    description = "the hook that makes searches follow an agent into its worktree"
    _container = list

    def _key(self, container: Any) -> int:
        return next((at for at, group in enumerate(container) if self._is_ours(group)), len(container))

    @staticmethod
    def _is_ours(group: Any) -> bool:
        match group:
            case {"hooks": [{"command": str(command)}]}:
                return command.endswith(_HOOK_MODULE)
        return False

    def fields(self, old: dict[str, Any]) -> dict[str, Any]:
        hook = {"type": "command", "command": shlex.join([*PYTHON, "-m", _HOOK_MODULE])}
        return {"matcher": f"mcp__{SERVER_NAME}__.*", "hooks": [hook]}
