"""The real Claude Code, Codex, Gemini CLI and opencode, after `tgrepd install`.

`scripts/test-agents` runs this file. Its name keeps it out of an ordinary run of the tests.
"""

import json
import os
import socket
import subprocess
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from support.agents import AGENTS
from support.daemons import TGREPD, status_of, stop_daemon, wait_indexed
from support.harness import Call
from support.scripted_model import ScriptedModel

WORKTREE = ".claude/worktrees/feature"


class User:
    """A home directory, and a repository in which `common` has more matches than an answer holds."""

    def __init__(self, scratch):
        self.home, self.root = scratch / "home", scratch / "my project"
        (self.root / "src").mkdir(parents=True)
        for number in range(40):
            lines = (f"common_{number}_{line} = '{'text ' * 20}'\n" for line in range(40))
            (self.root / f"src/module{number}.py").write_text("".join(lines))
        (self.root / "notes.txt").write_text("one needle\n")
        for command in (
            "init -q",
            "add .",
            "-c user.name=test -c user.email=test@localhost commit -qm start",
        ):
            subprocess.run(["git", *command.split()], cwd=self.root, check=True)
        for agent in AGENTS.values():
            (self.home / agent.settings_file).parent.mkdir(parents=True)
            (self.home / agent.settings_file).write_text(agent.settings)
        (scratch / "tmp").mkdir()
        path = os.pathsep.join([str(self.home / ".local/bin"), os.environ["PATH"]])
        self.env = {"HOME": str(self.home), "TMPDIR": str(scratch / "tmp"), "PATH": path}

    def tgrepd(self, *arguments):
        subprocess.run([*TGREPD, *arguments], cwd=self.root, env=self.env, check=True)

    def turn(self, name, *steps, flags=()):
        with ScriptedModel(steps) as model:
            command, env = AGENTS[name].launch(model.url)
            options = {"cwd": self.root, "env": self.env | env, "stdin": subprocess.DEVNULL}
            subprocess.run([*command, *flags], **options, timeout=300, check=True)
        assert len(model.results) == len(steps)
        return model

    def once_indexed(self, call):
        """A step that waits for the daemon that an earlier step must have started."""
        return lambda _: wait_indexed(self.root) and call

    def served(self, method):
        """Where the daemon found each answer of a method."""
        log = Path(wait_indexed(self.root)["log_file"]).read_text()
        return [entry["source"] for entry in map(json.loads, log.splitlines()) if entry["event"] == method]


@pytest.fixture
def user(tmp_path):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this through scripts/test-agents"
    user = User(tmp_path)
    yield user
    for root in [user.root, *user.root.glob(".claude/worktrees/*")]:
        stop_daemon(root)


@pytest.mark.parametrize("name", AGENTS)
async def test_the_model_gets_our_tools_and_our_whole_text(user, name):
    agent, flags = AGENTS[name], ["--allowedTools", "mcp__tgrepd"] * (name == "claude")
    user.tgrepd("install", name)
    broad = Call(f"{agent.prefix}grep", {"pattern": "common"})
    model = user.turn(name, broad, user.once_indexed(broad), flags=flags)
    assert status_of(user.root), "the daemon must outlive the agent, since others may be using it"
    assert user.served("tool")[-1] == "index"

    server = StdioServerParameters(command=TGREPD[0], args=[*TGREPD[1:], "mcp"], cwd=user.root, env=user.env)
    async with Client(server) as client:
        tools = {agent.prefix + tool.name for tool in (await client.list_tools()).tools}
        [ours] = (await client.call_tool("grep", broad.arguments)).content
        instructions = client.instructions
    assert broad.name in tools <= set(model.first_tools)
    assert json.dumps(instructions.splitlines()[0])[1:-1] in json.dumps(model.requests[0])
    assert len(ours.text) > 10_000
    assert ours.text in model.results[-1]

    user.tgrepd("uninstall", name)
    assert (user.home / agent.settings_file).read_text() == agent.settings
    if name == "claude":
        assert "mcpServers" not in json.loads((user.home / ".claude.json").read_text())


def test_searches_follow_claude_code_into_worktrees(user):
    user.tgrepd("install", "claude")
    grep = Call("mcp__tgrepd__grep", {"pattern": "written_by_\\w+"})
    isolated = {"description": "work", "prompt": "work", "isolation": "worktree", "run_in_background": False}
    model = user.turn(
        "claude",
        Call("Agent", isolated),
        Call("Bash", {"command": "echo written_by_subagent > its.txt"}),
        grep,
        None,
        Call("EnterWorktree", {"name": "feature"}),
        Call("Write", {"file_path": str(user.root / WORKTREE / "new.txt"), "content": "written_by_agent\n"}),
        grep,
        Call("ExitWorktree", {"action": "keep"}),
        Call("mcp__tgrepd__glob", {"pattern": "*.txt"}),
        flags=["--allowedTools", "mcp__tgrepd,Agent,Bash,EnterWorktree,ExitWorktree,Write"],
    )
    in_subagent, in_worktree, back = (model.results[step] for step in (2, 6, 8))
    assert "written_by_subagent" in in_subagent
    assert "written_by_agent" in in_worktree and "written_by_subagent" not in in_worktree
    assert "notes.txt" in back and "\nnew.txt" not in f"\n{back}"


def test_claude_code_still_asks_for_permission(user):
    user.tgrepd("install", "claude")
    [result] = user.turn("claude", Call("mcp__tgrepd__grep", {"pattern": "needle"})).results
    assert "permission" in result and "one needle" not in result


def test_in_codexs_sandbox_mcp_is_indexed_and_the_shell_is_right_and_quiet(user, ripgrep):
    user.tgrepd("install", "codex", "rg")
    user.tgrepd("index")
    stand_in = user.home / ".local/bin/rg"

    def shell(command):
        arguments = json.dumps({"cmd": command, "yield_time_ms": 30_000})
        return Call("functions.exec", f"text((await tools.exec_command({arguments})).output)")

    model = user.turn(
        "codex",
        Call("mcp__tgrepd.grep", {"pattern": "needle"}),
        shell("rg needle"),
        shell(f"{stand_in} needle"),
        shell(f"PATH= {stand_in} needle"),  # With no ripgrep to hand over to.
        shell(f"{TGREPD[0]} -m tgrepd doctor"),
    )
    assert "one needle" in model.results[0]
    assert [text.partition("Output:\n")[2] for text in model.results[1:4]] == ["notes.txt:one needle\n"] * 3
    assert "a sandbox refuses Unix sockets" in model.results[4]
    assert (user.served("tool"), user.served("run")) == (["index"], [])


def test_opencodes_own_tools_are_served_through_the_stand_in(user):
    user.tgrepd("install", "rg")
    grep = Call("grep", {"pattern": "needle"})
    steps = grep, user.once_indexed(grep), Call("glob", {"pattern": "*.txt"}), Call("grep", {"pattern": "("})
    first, second, files, error = user.turn("opencode", *steps).results
    assert first == second and "Line 1: one needle" in first
    assert files.strip() == str(user.root / "notes.txt")
    assert "regex parse error" in error
    assert user.served("run")[:2] == ["index", "index"]


def test_gemini_clis_own_grep_is_served_by_a_stand_in_in_a_system_directory(user):
    directory = "/usr/local/bin"
    # Only this run's mount namespace sees the layer, and what is written to it.
    upper, work = user.home / "upper", user.home / "work"
    for each in (upper, work):
        each.mkdir()
    layers = f"lowerdir={directory},upperdir={upper},workdir={work}"
    subprocess.run(["mount", "-t", "overlay", "-o", layers, "overlay", directory], check=True)
    try:
        user.env["PATH"] = os.pathsep.join([directory, user.env["PATH"]])
        user.tgrepd("install", "rg", "--dir", directory)
        user.tgrepd("index")
        [result] = user.turn("gemini", Call("grep_search", {"pattern": "needle"})).results
    finally:
        subprocess.run(["umount", "--lazy", directory], check=True)
    assert "one needle" in result
    # It then names the matching file for context, and a named file is always read from disk.
    assert user.served("run")[0] == "index"
