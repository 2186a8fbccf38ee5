"""`tgrepd mcp`: the agent tools over standard input and output."""

import argparse
import gc
import os
import sys
from importlib.util import find_spec
from typing import Any

import uvloop

from tgrepd.tools import AsyncToolbox, Budget, CallLog, Tool, structured
from tgrepd_protocol import VERSION
from tgrepd_protocol.errors import TgrepdError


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
    from mcp.server.stdio import stdio_server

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
            text = types.TextContent(text=result.text)
            return types.CallToolResult(content=[text], structured_content=structured(result))
        text = types.TextContent(text=f"Error ({result.outcome}): {result.text}")
        return types.CallToolResult(content=[text], is_error=True)

    server = Server("tgrepd", version=VERSION, on_list_tools=list_tools, on_call_tool=call_tool)
    # The SDK has made a great many objects that every full collection would visit again.
    gc.freeze()
    async with tools, stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def _shallow_output_schema(tool: Tool) -> dict[str, Any]:
    """Rows are described in words: a client that validated each would spend longer than the search."""
    schema = tool.output_schema
    for field in schema["properties"].values():
        if columns := field.get("items", {}).get("properties"):
            del field["items"]
            described = ", ".join(f"{name} ({column['type']})" for name, column in columns.items())
            field["description"] = f"Objects with {described}"
    return schema
