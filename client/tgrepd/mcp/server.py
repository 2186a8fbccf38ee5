"""`tgrepd mcp`: the agent tools over standard input and output."""

import argparse
import gc
import os
import sys
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from importlib.util import find_spec
from typing import Any

import uvloop

from tgrepd.tools import AsyncToolbox, Budget, CallLog, Tool, structured
from tgrepd_protocol import VERSION
from tgrepd_protocol.errors import TgrepdError

# The structured content of the request that this task is answering.
_structured: ContextVar[dict[str, Any]] = ContextVar("structured")


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="tgrepd mcp", description="Serve grep and glob to an MCP client.")
    parser.add_argument(
        "root", metavar="ROOT", nargs="?", help="default: the workspace around this directory"
    )
    parser.add_argument("--deny", metavar="GLOB", action="append", default=[], help="files never to be read")
    parser.add_argument("--no-confine", action="store_true", help="allow paths outside the workspace")
    parser.add_argument("--log", metavar="FILE", help="append a JSON line for each call")
    options = parser.parse_args(argv)
    try:
        if find_spec("mcp") is None:
            raise TgrepdError("`tgrepd mcp` needs the MCP SDK: pip install 'tgrepd[mcp]'")
        log = CallLog(options.log) if options.log else None
        tools = AsyncToolbox(
            options.root,
            deny=options.deny,
            confined=not options.no_confine,
            budget=Budget(meta_bytes=0),
            log=log,
        )
    except (TgrepdError, OSError) as error:
        print(f"tgrepd: {error}", file=sys.stderr)
        return 2
    uvloop.run(serve(tools, os.path.abspath(options.root or ".")))
    return 0


async def serve(tools: AsyncToolbox, cwd: str) -> None:
    from mcp import types
    from mcp.server.lowlevel import Server

    from tgrepd.mcp.stdio import transport

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        read_only = types.ToolAnnotations(
            read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=False
        )
        listed = [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=tool.input_schema,
                output_schema=_shallow_output_schema(tool),
                annotations=read_only,
            )
            for tool in tools.registry
        ]
        return types.ListToolsResult(tools=listed)

    # The SDK turns a client's cancellation into this task's, which the toolbox passes on to the search.
    async def call_tool(context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        result = await tools.call(params.name, params.arguments or {}, cwd)
        if result.outcome == "ok":
            _structured.set(structured(result))
            return types.CallToolResult(content=[types.TextContent(text=result.text)])
        text = types.TextContent(text=f"Error ({result.outcome}): {result.text}")
        return types.CallToolResult(content=[text], is_error=True)

    server = Server("tgrepd", version=VERSION, on_list_tools=list_tools, on_call_tool=call_tool)
    # In place of the SDK's tracing, which has no exporter in this process.
    server.middleware[:] = [_add_structured_content]
    # The SDK has made a great many objects that every full collection would visit again.
    gc.freeze()
    async with tools, transport() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


async def _add_structured_content(ctx: Any, call_next: Callable[[Any], Awaitable[Any]]) -> Any:
    """The rows are plain JSON already. In a handler's result, the SDK would copy each of them twice."""
    reply = await call_next(ctx)
    content = _structured.get(None)
    return reply if content is None else {**reply, "structuredContent": content}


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
