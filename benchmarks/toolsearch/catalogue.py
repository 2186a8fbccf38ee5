"""Real tool definitions, read at run time from the harness and from public MCP servers.

A server is only asked for its list of tools. It runs with no network, an empty home and dummy credentials.
"""

import asyncio
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from mcp import ClientSession, StdioServerParameters, stdio_client

from support.harness import Harness


class Server(NamedTuple):
    registry: str
    package: str
    program: str
    arguments: tuple[str, ...] = ()
    credentials: tuple[str, ...] = ()


SERVERS = {
    "filesystem": Server(
        "npm", "@modelcontextprotocol/server-filesystem@2026.8.31", "mcp-server-filesystem", (".",)
    ),
    "memory": Server("npm", "@modelcontextprotocol/server-memory@2026.8.31", "mcp-server-memory"),
    "github": Server("npm", "@modelcontextprotocol/server-github@2025.4.8", "mcp-server-github"),
    "slack": Server(
        "npm",
        "@modelcontextprotocol/server-slack@2025.4.25",
        "mcp-server-slack",
        credentials=("SLACK_BOT_TOKEN", "SLACK_TEAM_ID"),
    ),
    "maps": Server(
        "npm",
        "@modelcontextprotocol/server-google-maps@0.6.2",
        "mcp-server-google-maps",
        credentials=("GOOGLE_MAPS_API_KEY",),
    ),
    "playwright": Server("npm", "@playwright/mcp@0.0.88", "playwright-mcp"),
    "notion": Server(
        "npm", "@notionhq/notion-mcp-server@2.5.2", "notion-mcp-server", credentials=("NOTION_TOKEN",)
    ),
    "kubernetes": Server("npm", "mcp-server-kubernetes@4.1.7", "mcp-server-kubernetes"),
    "git": Server("pypi", "mcp-server-git==2026.10.19", "mcp-server-git"),
    "time": Server("pypi", "mcp-server-time==2026.10.19", "mcp-server-time"),
}
PROGRAM_FOLDERS = {"npm": "node_modules/.bin", "pypi": "python/bin"}


def install(folder: Path) -> None:
    """Install the servers, unless `folder` holds these very versions."""
    stamp, wanted = folder / "installed.txt", "\n".join(server.package for server in SERVERS.values())
    if stamp.exists() and stamp.read_text() == wanted:
        return
    installers = {
        "npm": ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", folder],
        "pypi": [
            sys.executable,
            "-m",
            "pip",
            "install",
            "--quiet",
            "--upgrade",
            "--target",
            folder / "python",
        ],
    }
    for registry, installer in installers.items():
        packages = [server.package for server in SERVERS.values() if server.registry == registry]
        subprocess.run([*installer, *packages], check=True, stdout=sys.stderr)
    stamp.write_text(wanted)


async def list_tools(name: str, folder: Path, home: Path) -> list[dict]:
    server = SERVERS[name]
    program = folder / PROGRAM_FOLDERS[server.registry] / server.program
    launch = StdioServerParameters(
        command="unshare",
        args=["--map-root-user", "--net", str(program), *server.arguments],
        env={"HOME": str(home), "PYTHONPATH": str(folder / "python")}
        | dict.fromkeys(server.credentials, "dummy"),
        cwd=home,
    )
    async with stdio_client(launch) as streams, ClientSession(*streams) as session:
        await session.initialize()
        tools = (await session.list_tools()).tools
    return [
        {
            "name": f"mcp__{name}__{tool.name}",
            "description": tool.description,
            "parameters": tool.input_schema,
        }
        for tool in tools
    ]


def server_tools(folder: Path, scratch: Path) -> list[dict]:
    """Named as the harness's MCP client names them."""
    install(folder)
    return [
        tool
        for name in SERVERS
        for tool in asyncio.run(asyncio.wait_for(list_tools(name, folder, scratch), timeout=120))
    ]


def harness_tools(scratch: Path) -> list[dict]:
    """What the model is offered in the `sdk` profile."""
    with Harness(scratch, scratch / "stock") as harness:
        offered = harness.run().tools().values()
    return [
        {"name": tool["name"], "description": tool["description"], "parameters": tool["input_schema"]}
        for tool in offered
    ]
