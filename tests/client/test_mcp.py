"""`tgrepd mcp`, through the SDK's client."""

import asyncio
import json
import os

import pytest
from mcp import Client, StdioServerParameters

from support.daemons import TGREPD, run, status_of, wait_indexed, wait_until

MATCH = {"path": "src/a.py", "lineNumber": 1, "line": "needle 1"}


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root/.git").mkdir(parents=True)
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
    async with connect(root, "--deny", "*.pem") as client:
        tools = (await client.list_tools()).tools
        cut = await client.call_tool("grep", {"pattern": "needle", "max_results": 1})
        rest = await client.call_tool(
            "grep", {"pattern": "needle", "cursor": cut.structured_content["cursor"]}
        )
        files = await client.call_tool("glob", {"pattern": "*.{py,pem}"})
        failures = [
            await client.call_tool("grep", {"pattern": "x", "path": path})
            for path in ("..", "prod.pem", "no", 7)
        ]
    assert [tool.name for tool in tools] == ["grep", "glob"]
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
    wait_until(lambda: sum(entry["event"] == "tool" for entry in daemon.log()) == 6, "the daemon's log")


async def test_an_older_client_in_a_subdirectory_without_confinement(root):
    async with connect("--no-confine", cwd=root / "src", mode="legacy") as client:
        here = await client.call_tool("grep", {"pattern": "1"})
        outside = await client.call_tool("grep", {"pattern": "needle", "path": "../../outside"})
    assert here.structured_content == {"matches": [MATCH | {"path": "a.py"}]}
    assert outside.content[0].text == "Found 1 match\n\n../../outside\nLine 1: needle"


async def test_cancelling_stops_the_daemons_search(root, tmp_path, daemons):
    slow_line = "".join(f"{number:b}" for number in range(3000))
    (root / "big").write_text(f"{slow_line}\n" * 300 + "0" + "1" * 1801 + "!\n")
    daemon, log = daemons.start(root), tmp_path / "calls.jsonl"
    async with connect(root, "--log", log) as client:
        task = asyncio.create_task(client.call_tool("grep", {"pattern": r"0[01]{900}1[01]{900}[^01\s]"}))
        await asyncio.to_thread(wait_until, lambda: daemon.call("status")["requests_in_flight"], "the search")
        task.cancel()
        await asyncio.to_thread(
            wait_until, lambda: not daemon.call("status")["requests_in_flight"], "its end", 20
        )
        assert not (await client.call_tool("glob", {"pattern": "*.py"})).is_error
    assert [json.loads(line)["outcome"] for line in log.read_text().splitlines()] == ["cancelled", "ok"]
    # A search that ran on would have reached the match on the last line.
    assert next(entry["matches"] for entry in daemon.log() if entry["event"] == "tool") == 0


async def test_it_outlives_the_daemons_idle_exit(root, daemons):
    first = daemons.start(daemons.adopt(root), "--idle-timeout", "2", indexed=False)
    async with connect(root) as client:
        before = await client.call_tool("grep", {"pattern": "needle 1"})
        await asyncio.to_thread(first.process.wait, 120)
        after = await client.call_tool("grep", {"pattern": "needle 1"})
        await asyncio.to_thread(wait_indexed, root)
    assert before.structured_content == after.structured_content == {"matches": [MATCH]}
    assert status_of(root)["pid"] != first.pid


def test_a_bad_start_names_its_cause(tmp_path):
    for arguments in ([tmp_path / "missing"], [tmp_path, "--log", tmp_path / "missing/log"]):
        ended = run(TGREPD, "mcp", *arguments, text=True)
        assert (ended.returncode, ended.stdout) == (2, "")
        assert "missing" in ended.stderr
        assert "Traceback" not in ended.stderr
