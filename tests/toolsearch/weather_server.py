"""An MCP server with one tool, for the harness to start."""

from mcp.server import MCPServer

server = MCPServer("sky")


@server.tool()
def get_forecast(city: str) -> str:
    """Tomorrow's weather in a city."""
    return f"Rain in {city}"


server.run()
