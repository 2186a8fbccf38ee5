"""`tgrepd mcp`: the agent tools for MCP clients."""
