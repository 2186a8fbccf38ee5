"""The conversation with one MCP client, through the SDK."""

import gc
import os
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

from mcp import MCPError, types
from mcp.server import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from tgrepd.mcp.tools import Tools
from tgrepd.tools import Tool, structured
from tgrepd_protocol import VERSION

INSTRUCTIONS = (
    "Use these tools to search this project's files, in place of grep, rg or find in a shell. They answer "
    "from an index that is always up to date, with ripgrep's matches, and keep each answer short. "
    "Notes in parentheses at the end of an answer say what was left out and which argument gets it. "
    "In another git worktree, pass its absolute path as path."
)
READ_ONLY = types.ToolAnnotations(
    read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=False
)
# Claude Code otherwise shows the model only the tools' names until it asks for more.
ALWAYS_LOAD = {"anthropic/alwaysLoad": True}
ROOTS_SECONDS = 2

Context = ServerRequestContext[Any, Any]


async def serve(tools: Tools, with_structure: bool) -> None:
    session = Session(tools, with_structure)
    server = Server(
        "tgrepd",
        version=VERSION,
        instructions=INSTRUCTIONS,
        on_list_tools=session.list_tools,
        on_call_tool=session.call_tool,
    )
    # The SDK has made a great many objects that every full collection would visit again.
    gc.freeze()
    try:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
    finally:
        await tools.close()


class Session:
    def __init__(self, tools: Tools, with_structure: bool) -> None:
        self._tools, self._with_structure = tools, with_structure
        self._roots: list[str] = []
        self._answers_for_roots = True

    async def list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        listed = [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=tool.input_schema,
                output_schema=_shallow_output_schema(tool) if self._with_structure else None,
                annotations=READ_ONLY,
                _meta=ALWAYS_LOAD,
            )
            for tool in self._tools.registry
        ]
        return types.ListToolsResult(tools=listed)

    async def call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        """The SDK turns a client's cancellation into this task's, which the toolbox passes on."""
        # Roots are asked for at each call, since Claude Code does not announce that they have changed.
        capabilities = context.session.client_capabilities
        if capabilities and capabilities.roots is not None and self._answers_for_roots:
            if context.session.can_send_request:
                await self._ask_for_roots(context)
            elif params.input_responses is None:
                # From protocol version 2026-07-28 a server asks by its reply, and the client calls again.
                return types.InputRequiredResult(input_requests={"roots": types.ListRootsRequest()})
            else:
                self._take_roots(params.input_responses.get("roots"))
        result = await self._tools.call(
            params.name, params.arguments or {}, self._roots or _workspaces(context)
        )
        if result.outcome != "ok":
            text = types.TextContent(text=f"Error ({result.outcome}): {result.text}")
            return types.CallToolResult(content=[text], is_error=True)
        value = structured(result) if self._with_structure else None
        return types.CallToolResult(content=[types.TextContent(text=result.text)], structured_content=value)

    async def _ask_for_roots(self, context: Context) -> None:
        try:
            request = types.ListRootsRequest()
            self._take_roots(
                await context.session.send_request(request, types.ListRootsResult, ROOTS_SECONDS)
            )
        except (MCPError, ValueError):
            # One that has never answered is not waited for again.
            self._answers_for_roots = bool(self._roots)

    def _take_roots(self, answer: object) -> None:
        if isinstance(answer, types.ListRootsResult):
            addresses = (urlsplit(str(root.uri)) for root in answer.roots)
            self._roots = _directories([unquote(url.path, errors="surrogateescape") for url in addresses])


def _workspaces(context: Context) -> list[str]:
    """Codex has no roots, and names its workspaces with each call."""
    with suppress(KeyError, TypeError):
        meta: Any = context.meta
        return _directories(list(meta["x-codex-turn-metadata"]["workspaces"]))
    return []


def _directories(paths: list[str]) -> list[str]:
    return [os.path.realpath(path) for path in paths if os.path.isabs(path) and os.path.isdir(path)]


def _shallow_output_schema(tool: Tool) -> dict[str, Any]:
    """Rows are described in words: a client that validated each would spend longer than the search."""
    schema = tool.output_schema
    for name, field in schema["properties"].items():
        if columns := field.get("items", {}).get("properties"):
            del field["items"]
            described = ", ".join(f"{key} ({column['type']})" for key, column in columns.items())
            field["description"] = f"Objects with {described}"
        elif name in ("files", "paths"):
            del field["items"]
            field["description"] = "Paths (string)"
    return schema
