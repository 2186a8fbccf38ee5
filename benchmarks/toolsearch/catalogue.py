"""Real tool definitions, read at run time from the harness and from public MCP servers.

A server is only asked for its list of tools. It runs with no network, an empty home and dummy credentials.
"""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from support.harness import Harness, insert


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
NO_NETWORK = ("--map-root-user", "--net")
PROGRAMS = {"npm": "node_modules/.bin", "pypi": "python/bin"}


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


def server_rows(folder: Path) -> list[dict]:
    """Patch entries that connect the harness to every server."""
    install(folder)
    return [
        insert(
            f"mcp-{name}",
            "@deepseek-ai/dsh-mcp-client",
            {
                "transport": "stdio",
                "serverName": name,
                "command": "unshare",
                "args": [
                    *NO_NETWORK,
                    str(folder / PROGRAMS[server.registry] / server.program),
                    *server.arguments,
                ],
                "env": {"PYTHONPATH": str(folder / "python")} | dict.fromkeys(server.credentials, "dummy"),
                "failOnStartupError": True,
            },
        )
        for name, server in SERVERS.items()
    ]


def start_harness(scratch: Path, rows: list[dict]) -> Harness:
    """In an empty workspace."""
    (scratch / "workspace").mkdir(exist_ok=True)
    return Harness(scratch / "workspace", scratch / "harness", rows)


def read_catalogue(scratch: Path, rows: list[dict]) -> list[dict]:
    """Every tool that the harness offers its model."""
    with start_harness(scratch, rows) as harness:
        offered = harness.run().tools()
    for server in SERVERS:
        if not any(name.startswith(f"mcp__{server}__") for name in offered):
            sys.exit(f"the {server} server listed no tools")
    return [
        {"name": name, "description": tool["description"], "parameters": tool["input_schema"]}
        for name, tool in offered.items()
    ]
