"""Definitions and `outline`, through each client and a real daemon."""

import os

import pytest
from mcp import Client, StdioServerParameters

from support.daemons import TGREPD, Daemon, wait_indexed
from support.harness import Call, Harness, insert
from support.tool_calls import write
from tgrepd.dsh.install import PLUGIN
from tgrepd.tools import Toolbox

CALLS = [("grep", {"pattern": "load"}), ("outline", {"path": "z.py"})]
ANSWERS = [
    "Found 2 matches\n\nz.py\n[function load, lines 1-2]\nLine 1: def load():\nLine 2-     return 1\n\n"
    "a.py\nLine 1: load()",
    "Found 1 symbol\n\nz.py\n1-2: function load",
]
DENIED = ("outline", {"path": "secret.py"})


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("symbols")
    files = {"a.py": "load()\n", "z.py": "def load():\n    return 1\n", "secret.py": "def load(): ...\n"}
    write(root, {".git/HEAD": "ref: refs/heads/main\n", **files})
    with Daemon(root):
        wait_indexed(root)
        yield root


def test_the_library(root):
    with Toolbox(root, deny=["secret.py"]) as tools:
        results = [tools.call(*call) for call in CALLS]
        assert tools.call(*DENIED).outcome == "denied"
    assert [result.text for result in results] == ANSWERS
    assert results[0].source == "index"


async def test_mcp(root):
    command, *arguments = [*TGREPD, "mcp", str(root), "--deny", "secret.py", "--structured"]
    async with Client(StdioServerParameters(command=command, args=arguments, env=dict(os.environ))) as client:
        results = [await client.call_tool(*call) for call in CALLS]
        assert (await client.call_tool(*DENIED)).is_error
    assert [result.content[0].text for result in results] == ANSWERS
    assert results[0].structured_content["context"] == [
        {"path": "z.py", "lineNumber": 2, "line": "    return 1"}
    ]
    assert results[1].structured_content["symbols"][0]["endLine"] == 2


def test_the_harness(root, tmp_path):
    plugin = insert("tgrepd", PLUGIN / "index.mjs", {"command": TGREPD, "deny": ["secret.py"]})
    with Harness(root, tmp_path, [plugin]) as harness:
        *answers, denied = harness.run(*(Call(*call) for call in [*CALLS, DENIED])).texts
    assert answers == ANSWERS
    assert "deny rule" in denied
