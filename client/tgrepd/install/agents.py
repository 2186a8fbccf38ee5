"""The agents that take tgrepd as an MCP server: where each keeps its settings, and what we add to them."""

import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tgrepd.install.entries import DirectoryHook, Entry, Server
from tgrepd.install.files import TextFile, directory_from
from tgrepd.install.receipt import Receipt
from tgrepd.install.target import State
from tgrepd_protocol.errors import InvalidInput


@dataclass(frozen=True)
class Agent:
    title: str
    program: str
    directory: Path
    server: Server
    hooks: tuple[Entry, ...] = ()
    variable: str | None = None  # a regex for the text that this agent replaces in a server's command
    advice: str = ""

    def _files(self) -> list[tuple[Entry, TextFile]]:
        return [(entry, TextFile(entry.path)) for entry in (self.server, *self.hooks)]

    def is_found(self) -> bool:
        return self.directory.is_dir() or self.server.path.exists() or shutil.which(self.program) is not None

    def state(self) -> State:
        files = self._files()
        if all(entry.find(file.text) is None for entry, file in files):
            return State.ABSENT
        is_current = all(entry.added_to(file.text) == file.text for entry, file in files)
        return State.CURRENT if is_current else State.OUTDATED

    def install(self, receipt: Receipt) -> Iterator[str]:
        if self.variable and (found := re.search(self.variable, sys.executable)):
            raise InvalidInput(f"{self.title} would read {found[0]} in {sys.executable} as a variable")
        # No file is written before all are known to be sound.
        edits = [(entry, file, entry.added_to(file.text)) for entry, file in self._files()]
        changes = [(entry, file, text) for entry, file, text in edits if text != file.text]
        for entry, file, text in changes:
            try:
                receipt.save(file, text)
            except InvalidInput as error:
                # A tool such as Nix may own the file, and then the user needs the text.
                raise InvalidInput(f"{error}. Add this to it yourself:\n{entry.added_to('')}") from None
            is_new = entry.find(file.text) is None
            if is_new:
                receipt.containers[str(file.path)] = len(entry.containers(file.text))
            yield f"{'Added' if is_new else 'Updated'} {entry.description} in {file.path}."
        if changes:
            yield f"Restart {self.title} to load it. {self.advice}".strip()

    def uninstall(self, receipt: Receipt) -> Iterator[str]:
        edits = [
            (entry, file, entry.removed_from(file.text, receipt.containers.get(str(file.path), sys.maxsize)))
            for entry, file in self._files()
            if entry.find(file.text) is not None
        ]
        for entry, file, text in edits:
            receipt.save(file, text)
            receipt.containers.pop(str(file.path), None)
            yield f"Removed {entry.description} from {file.path}."


def claude() -> Agent:
    directory = directory_from("CLAUDE_CONFIG_DIR", "~/.claude")
    servers = directory_from("CLAUDE_CONFIG_DIR", "~") / ".claude.json"
    return Agent(
        "Claude Code",
        "claude",
        directory,
        # With `alwaysLoad`, a session waits for the server, and does not hide its tools behind tool search.
        Server(servers, ("mcpServers",), {"type": "stdio", "alwaysLoad": True}),
        hooks=(DirectoryHook(directory / "settings.json", ("hooks", "PreToolUse")),),
        variable=r"\$\{.*?\}",
    )


def codex() -> Agent:
    directory = directory_from("CODEX_HOME", "~/.codex")
    defaults = {
        # Otherwise Codex waits one second for a server, and takes its first step without it.
        "required": True,
        "startup_timeout_sec": 60,
        # Otherwise the model has to look the tools up, and write a script to call them.
        "omit_tools_from": ["deferred", "code_mode"],
        "supports_parallel_tool_calls": True,
    }
    return Agent(
        "Codex",
        "codex",
        directory,
        Server(directory / "config.toml", ("mcp_servers",), defaults),
        advice="It now needs tgrepd to start: run `tgrepd uninstall codex` before you remove tgrepd.",
    )


def gemini() -> Agent:
    directory = directory_from("GEMINI_CLI_HOME", "~") / ".gemini"
    return Agent(
        "Gemini CLI",
        "gemini",
        directory,
        Server(directory / "settings.json", ("mcpServers",)),
        variable=r"\$\{.*?\}|\$\w+",
        advice="It starts MCP servers only in folders that you trust.",
    )


def opencode() -> Agent:
    directory = directory_from("XDG_CONFIG_HOME", "~/.config") / "opencode"
    # opencode merges these files, and the first wins.
    servers = [
        Server(directory / name, ("mcp",), {"type": "local"}, has_args=False)
        for name in ("opencode.jsonc", "opencode.json", "config.json")
    ]
    present = [server for server in servers if server.path.exists()] or [servers[1]]
    return Agent(
        "opencode",
        "opencode",
        directory,
        next(filter(_is_listed, present), present[0]),
        variable=r"\{(env|file):.*?\}",
        advice="With `tgrepd install rg`, its own grep and glob use the index too.",
    )


def _is_listed(server: Server) -> bool:
    with suppress(InvalidInput):
        return server.find(TextFile(server.path).text) is not None
    return True  # It may be, so this file's fault is the one to report.


def cursor() -> Agent:
    directory = Path.home() / ".cursor"
    # Cursor does not start a server in the project's directory.
    server = Server(directory / "mcp.json", ("mcpServers",), {"type": "stdio"}, ("${workspaceFolder}",))
    return Agent("Cursor", "cursor", directory, server, variable=r"\$\{.*?\}")
