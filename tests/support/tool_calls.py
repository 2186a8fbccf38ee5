"""Calls of the agent tools' bodies, in process."""

from tgrepd_engine.agent import call_tool
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_protocol.tools import Budget, ToolParams


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def call(root, name, arguments, budget=None, job=None, **host):
    """Hints get all the time that they need, so that a busy machine changes no answer."""
    params = ToolParams(name=name, arguments=arguments, budget=Budget(hint_ms=60000, **budget or {}), **host)
    return call_tool(params, Snapshot(bytes(root)), job or Job())


def grep(root, pattern, host=None, **arguments):
    return call(root, "grep", {"pattern": pattern, **arguments}, **host or {})


def places(result):
    return [(match["path"], match["lineNumber"]) for match in result.value["matches"]]
