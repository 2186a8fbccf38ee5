"""Checks of what `tgrepd install` set up, made by running what each client would run."""

import asyncio
import tempfile
from functools import cache

from tgrepd.doctor.finding import Finding, failure, ok, warning
from tgrepd.doctor.machine import PATIENCE_SECONDS, check_search
from tgrepd.dsh.install import TOOL_SEARCH_ROW, Harness
from tgrepd.install.agents import Agent
from tgrepd.install.extras import require_extra
from tgrepd.install.files import TextFile
from tgrepd.install.receipt import read_receipt
from tgrepd.install.rg import StandIn, shadowing
from tgrepd.install.target import State, Target
from tgrepd_protocol.errors import TgrepdError


def check_client(name: str, target: Target, served_tree: str | None) -> Finding | None:
    """None for a client that the user does not have."""
    reinstall = f"run `tgrepd install {name}`"
    try:
        state = target.state()
    except (TgrepdError, OSError) as error:
        return failure(str(error), f"correct that, then {reinstall}")
    if state is State.ABSENT:
        return ok(f"not set up; to use it, {reinstall}") if target.is_found() else None
    match target:
        case Agent():
            finding = _check_agent(target, served_tree, reinstall)
        case StandIn():
            finding = _check_stand_in(target, served_tree, reinstall)
        case Harness():
            finding = _check_harness(target)
    return warning(state, reinstall) if finding.level == "ok" and state is State.OUTDATED else finding


def _check_agent(agent: Agent, served_tree: str | None, reinstall: str) -> Finding:
    server = agent.server
    if (entry := server.find(TextFile(server.path).text)) is None:
        return failure(f"{server.description} is missing from {server.path}", reinstall)
    if entry.get("enabled") is False or entry.get("disabled") is True:
        return warning(f"{server.description} is turned off", f"turn it on in {server.path}")
    if served_tree is None:
        return ok("set up, but not tried without a daemon")
    command = tuple(word.replace("${workspaceFolder}", served_tree) for word in server.command(entry))
    tools, complaint = _start_server(command, served_tree)
    if "grep" not in tools:
        return failure(f"its MCP server does not start: {complaint}", f"{reinstall}, and check {server.path}")
    return ok(f"its MCP server starts, and offers {', '.join(tools)}")


@cache
def _start_server(command: tuple[str, ...], directory: str) -> tuple[list[str], str]:
    """The server's tools, or why there are none. Like an agent, the SDK gives it few variables."""
    from mcp import Client, StdioServerParameters, stdio_client

    launch = StdioServerParameters(
        command=command[0], args=list(command[1:]), cwd=directory, env={"TGREPD_AUTOSTART": "0"}
    )
    with tempfile.TemporaryFile("w+", errors="replace") as errors:

        async def list_tools() -> list[str]:
            async with asyncio.timeout(PATIENCE_SECONDS), Client(stdio_client(launch, errors)) as client:
                return [tool.name for tool in (await client.list_tools()).tools]

        try:
            return asyncio.run(list_tools()), "it has no grep"
        except Exception as error:  # The SDK raises groups of whatever its tasks met.
            errors.seek(0)
            return [], errors.read().strip().rpartition("\n")[2] or str(error) or "it does not answer"


def _check_stand_in(stand_in: StandIn, served_tree: str | None, reinstall: str) -> Finding:
    copies = stand_in.copies(read_receipt())
    for path in copies:
        if served_tree and (finding := check_search([str(path)], served_tree, reinstall)).level != "ok":
            return finding._replace(text=f"{path}: {finding.text}")
    if cure := shadowing(copies[0]):
        return warning(f"the command rg does not run {copies[0]}", cure)
    return ok("the command rg runs the stand-in")


def _check_harness(harness: Harness) -> Finding:
    rows = harness.installed_rows()
    try:
        if TOOL_SEARCH_ROW in rows:
            require_extra("tool-search")
    except TgrepdError as error:
        return failure("tool search cannot run", str(error))
    return ok(f"the harness has the rows {', '.join(rows)}")
