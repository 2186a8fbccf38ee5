"""`tgrepd mcp`, through the SDK's client."""

import asyncio
import json
import os
import pty
import re
import socket
import subprocess
import tty

import pytest
from mcp import Client, StdioServerParameters, types

from support.daemons import TGREPD, run, status_of, wait_indexed, wait_until
from tgrepd.mcp.places import Places
from tgrepd_protocol.tools import Denied

MATCH = {"path": "src/a.py", "lineNumber": 1, "line": "needle 1"}
HELLO = (
    b'{"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"protocolVersion": "2025-06-18", '
    b'"capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}}\n'
)


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root/.git").mkdir(parents=True)
    (tmp_path / "root/.git/HEAD").write_text("ref: refs/heads/main\n")
    (tmp_path / "root/src").mkdir()
    (tmp_path / "root/src/a.py").write_text("needle 1\nneedle 2\n")
    (tmp_path / "root/prod.pem").write_text("needle\n")
    (tmp_path / "outside").write_text("needle\n")
    return tmp_path / "root"


def connect(*arguments, cwd=None, env=None, **options):
    command, *first = [*TGREPD, "mcp", *map(str, arguments)]
    return Client(
        StdioServerParameters(command=command, args=first, cwd=cwd, env=os.environ | (env or {})), **options
    )


async def test_tools_are_read_only_and_structured(root, daemons):
    daemon = daemons.start(root)
    async with connect(root, "--deny", "*.pem", "--structured") as client:
        tools = (await client.list_tools()).tools
        cut = await client.call_tool("grep", {"pattern": "needle", "max_results": 1})
        rest = await client.call_tool(
            "grep", {"pattern": "needle", "cursor": cut.structured_content["cursor"]}
        )
        files = await client.call_tool("glob", {"pattern": "*.{py,pem}"})
        failures = [
            await client.call_tool("grep", {"pattern": "x", "path": path})
            for path in ("..", "prod.pem", "no", {})
        ]
    assert [tool.name for tool in tools][:2] == ["grep", "glob"]
    assert all(
        tool.annotations.read_only_hint and tool.annotations.open_world_hint is False for tool in tools
    )
    assert "lineNumber (integer)" in tools[0].output_schema["properties"]["matches"]["description"]
    assert cut.content[0].text.startswith("Found 1 of 2 matches\n\nsrc/a.py\nLine 1: needle 1\n")
    assert (cut.structured_content["matches"], cut.structured_content["total"]) == ([MATCH], 2)
    assert [match["lineNumber"] for match in rest.structured_content["matches"]] == [2]
    assert files.structured_content == {"root": ".", "paths": ["src/a.py"]}
    assert [(result.is_error, result.content[0].text.partition(":")[0]) for result in failures] == [
        (True, f"Error ({outcome})") for outcome in ("denied", "denied", "not-found", "invalid-input")
    ]
    assert [result.structured_content for result in failures] == [None] * 4
    wait_until(lambda: sum(entry["event"] == "tool" for entry in daemon.log()) == 6, "the daemon's log")


async def test_by_default_an_answer_is_text_within_the_budget(root):
    (root / "big").write_text("needle, and some more words on the line, to make it a long one\n" * 3000)
    async with connect(root) as client:
        tools, instructions = (await client.list_tools()).tools, client.instructions
        result = await client.call_tool("grep", {"pattern": "needle", "context": 3})
    assert "in place of grep" in instructions
    assert all(tool.meta == {"anthropic/alwaysLoad": True} and not tool.output_schema for tool in tools)
    # Codex drops the descriptions from a longer schema.
    assert all(len(json.dumps(tool.input_schema)) < 5000 for tool in tools)
    assert result.structured_content is None
    assert 14000 < len(result.content[0].text.encode()) <= 16000


async def test_max_bytes_bounds_the_text_the_structure_and_an_error(root):
    (root / "big").write_text('needle "quoted"\n' * 300)
    async with connect(root, "--max-bytes", 1000, "--structured") as client:
        result = await client.call_tool("grep", {"pattern": "needle"})
        error = await client.call_tool("grep", {"pattern": "(" + "x" * 5000})
    assert len(json.dumps(result.structured_content, separators=(",", ":"))) <= 1000
    assert result.structured_content["cursor"] in result.content[0].text
    assert all(len(each.content[0].text.encode()) <= 1000 for each in (result, error))


@pytest.fixture
def worktrees(tmp_path):
    """A repository, a worktree inside it and one beside it, and another repository."""
    main, inside, beside, other = tops = [
        tmp_path / name for name in ("main", "main/.claude/worktrees/in side", "beside", "other")
    ]
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-C"]
    for repository in (main, other):
        repository.mkdir()
        run(git, repository, "init", check=True)
    run(git, main, "commit", "--allow-empty", "-m", "first", check=True)
    for worktree in (inside, beside):
        run(git, main, "worktree", "add", "--detach", worktree, check=True)
    for top in tops:
        (top / "which.txt").write_text(f"this is {top.name}\n")
    return tops


async def which(client, **arguments):
    """Whose file a grep finds, and which worktree the answer says that it searched."""
    text = (await client.call_tool("grep", {"pattern": "this is", **arguments})).content[0].text
    return (re.findall("this is (.*)", text) or text), re.findall(r"Searched the worktree (.*)\.\)", text)


async def test_a_path_in_another_worktree_is_served_from_there(worktrees, daemons):
    main, inside, beside, other = worktrees
    daemon = daemons.start(beside)
    async with connect(cwd=main) as client:
        assert await which(client) == (["main"], [str(main)])
        assert await which(client, path=str(beside)) == (["beside"], [str(beside)])
        assert await which(client, file_path="../beside/which.txt") == (["beside"], [str(beside)])
        assert await which(client, path=".claude/worktrees/in side") == (["in side"], [str(inside)])
        assert await which(client, cwd=str(inside)) == (["in side"], [str(inside)])
        assert (await which(client, path=str(other)))[0].startswith("Error (denied)")
        files = await client.call_tool("glob", {"pattern": f"{beside}/*.txt"})
        # The worktree inside is no part of the project, whether as hidden matches or as files.
        for name, pattern in [("grep", "this is"), ("glob", "*.txt")]:
            assert ".claude" not in (await client.call_tool(name, {"pattern": pattern})).content[0].text
        elsewhere = await client.call_tool("grep", {"pattern": "this is", "cwd": str(other)})
    assert files.content[0].text.startswith(f"{beside}/which.txt\n")
    assert f"(Searched {main}, since this server may not serve {other}.)" in elsewhere.content[0].text
    wait_until(lambda: sum(entry["event"] == "tool" for entry in daemon.log()) == 3, "the daemon's log")


@pytest.mark.filterwarnings("ignore:.*roots capability is deprecated")
@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_it_follows_the_clients_roots_unannounced(worktrees, mode):
    main, inside, _, other = worktrees
    roots = [main]

    async def list_roots(context):
        return types.ListRootsResult(roots=[types.Root(uri=root.as_uri()) for root in roots])

    options = {"mode": mode, "list_roots_callback": list_roots}
    async with connect(cwd=main, **options) as client:
        assert (await which(client))[0] == ["main"]
        roots[:] = [inside, other]
        assert await which(client) == (["in side"], [str(inside)])
        assert await which(client, path=str(other)) == (["other"], [])
        roots[:] = [other]
        assert (await which(client))[0] == ["other"]
        assert (await which(client, path=str(main)))[0].startswith("Error (denied)")


async def test_started_in_a_home_directory_it_serves_only_what_the_client_names(worktrees, tmp_path):
    main = worktrees[0]
    env = {"HOME": str(tmp_path)}
    async with connect(cwd=tmp_path, env=env) as client:
        for arguments in ({}, {"path": str(main)}, {"path": "main"}):
            assert (await which(client, **arguments))[0].startswith("Error (denied): no project is open")
        meta = {"x-codex-turn-metadata": {"workspaces": {str(main): {}}}}
        named = await client.call_tool("grep", {"pattern": "this is"}, meta=meta)
    assert "this is main" in named.content[0].text


def test_which_directories_are_served(worktrees, tmp_path, monkeypatch):
    main, inside, beside, other = map(str, worktrees)
    home = str(tmp_path)
    monkeypatch.setenv("HOME", home)
    (tmp_path / "main/sub").mkdir()
    (tmp_path / "impostor").mkdir()
    (tmp_path / "impostor/.git").write_text((tmp_path / "beside/.git").read_text())

    def chosen(root=None, started_in=main, roots=(), agent_in=None, path=""):
        try:
            return tuple(Places(root, started_in).choose(roots, agent_in, path)[0])
        except Denied:
            return None

    assert chosen(started_in="/") is chosen(started_in="/", path=main) is None
    assert chosen(started_in=home, roots=[home]) is None
    assert chosen(started_in=home, roots=[home], path="other/which.txt") == (other, home)
    assert chosen(root=home, started_in="/") == (home, home)
    assert chosen(started_in="/", roots=[other]) == (other, other)
    assert chosen(started_in=f"{main}/sub", roots=[main]) == (main, f"{main}/sub")
    assert chosen(agent_in=f"{main}/sub") == (main, main)
    assert chosen(roots=[inside], agent_in=beside) == (beside, beside)
    assert chosen(root=main, roots=[inside]) == (inside, inside)
    # A root that the user names is not widened by the client's, or from a subdirectory to whole worktrees.
    assert chosen(root=main, roots=[other], path=other) == (main, main)
    assert chosen(root=f"{main}/sub", path=beside) == (f"{main}/sub", f"{main}/sub")
    assert chosen(started_in=f"{home}/impostor", path=main) == (f"{home}/impostor", f"{home}/impostor")


async def test_an_older_client_in_a_subdirectory_without_confinement(root):
    async with connect("--no-confine", "--structured", cwd=root / "src", mode="legacy") as client:
        here = await client.call_tool("grep", {"pattern": "1"})
        outside = await client.call_tool("grep", {"pattern": "needle", "path": "../../outside"})
    assert here.structured_content == {"matches": [MATCH | {"path": "a.py"}]}
    assert outside.content[0].text == "Found 1 match\n\n../../outside\nLine 1: needle"


async def test_cancelling_stops_the_daemons_search(root, tmp_path, daemons):
    (root / "slow").write_text(("a" * 20 + "!\n") * 50_000 + "aa\n")
    daemon, log = daemons.start(root), tmp_path / "calls.jsonl"
    async with connect(root, "--log", log) as client:
        task = asyncio.create_task(client.call_tool("grep", {"pattern": r"^(a|aa)+\1$"}))
        await asyncio.to_thread(wait_until, lambda: daemon.call("status")["requests_in_flight"], "the search")
        task.cancel()
        await asyncio.to_thread(
            wait_until, lambda: not daemon.call("status")["requests_in_flight"], "its end", 20
        )
        assert not (await client.call_tool("glob", {"pattern": "*.py"})).is_error
    outcomes = [json.loads(line)["outcome"] for line in log.read_text().splitlines()]
    assert outcomes == ["cancelled", "ok"]
    # A search that ran on would have reached the match on the last line.
    assert next(entry["matches"] for entry in daemon.log() if entry["event"] == "tool") == 0


async def test_it_outlives_the_daemons_idle_exit(root, daemons):
    first = daemons.start(daemons.adopt(root), "--idle-timeout", "2", indexed=False)
    async with connect(root, "--structured") as client:
        before = await client.call_tool("grep", {"pattern": "needle 1"})
        await asyncio.to_thread(first.process.wait, 120)
        after = await client.call_tool("grep", {"pattern": "needle 1"})
        await asyncio.to_thread(wait_indexed, root)
    assert before.structured_content == after.structured_content == {"matches": [MATCH]}
    assert status_of(root)["pid"] != first.pid


async def test_calls_at_once_get_their_own_answers_however_long(root):
    words = ["alpha", "béta", "gamma"]
    for word in words:
        (root / word).write_text(f"{word} {'x' * 1000}\n" * 250, encoding="utf-8")
    # Each request and each reply is larger than a pipe holds.
    async with connect(root, "--structured", "--max-bytes", 1 << 20) as client:
        calls = [client.call_tool("grep", {"pattern": f"(?x){word}{' ' * 100_000}"}) for word in words]
        results = await asyncio.gather(*calls)
    for word, result in zip(words, results, strict=True):
        assert [match["path"] for match in result.structured_content["matches"]] == [word] * 250


def socket_ends():
    return [end.detach() for end in socket.socketpair()]


def terminal_ends():
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    return ours, theirs


@pytest.mark.parametrize("make_ends", [socket_ends, terminal_ends])
def test_stdio_may_be_one_socket_or_a_terminal(root, make_ends):
    ours, theirs = make_ends()
    with (
        open(ours, "rb") as replies,
        subprocess.Popen([*TGREPD, "mcp", root], stdin=theirs, stdout=theirs) as server,
    ):
        os.close(theirs)
        try:
            os.write(ours, b"\xff is no message\n" + HELLO)
            assert json.loads(replies.readline())["result"]["serverInfo"]["name"] == "tgrepd"
        finally:
            server.terminate()


def test_stdio_may_be_files(root, tmp_path):
    (tmp_path / "in").write_bytes(HELLO)
    with open(tmp_path / "in") as stdin, open(tmp_path / "out", "w") as stdout:
        subprocess.run([*TGREPD, "mcp", root], stdin=stdin, stdout=stdout, check=True, timeout=120)
    assert json.loads((tmp_path / "out").read_text())["result"]["serverInfo"]["name"] == "tgrepd"


def test_it_ends_with_its_input(root):
    ended = run(TGREPD, "mcp", root, input=HELLO)
    assert (ended.returncode, ended.stderr) == (0, b"")
    assert json.loads(ended.stdout)["id"] == 0


def test_a_bad_start_names_its_cause(tmp_path):
    for arguments in ([tmp_path / "missing"], [tmp_path, "--log", tmp_path / "missing/log"]):
        ended = run(TGREPD, "mcp", *arguments, text=True)
        assert (ended.returncode, ended.stdout) == (2, "")
        assert "missing" in ended.stderr
        assert "Traceback" not in ended.stderr
