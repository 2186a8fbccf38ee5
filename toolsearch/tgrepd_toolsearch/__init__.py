"""Ranks tool definitions for an agent. Code search never imports this package."""
