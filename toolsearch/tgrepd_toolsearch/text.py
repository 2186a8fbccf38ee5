"""What is read from a tool's definition."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tgrepd_protocol.toolsearch import ToolDefinition

# Real descriptions reach a few thousand characters, and say what the tool is for at their start.
FIELD_CHARACTERS = 8000
SUMMARY_CHARACTERS = 160
SCHEMA_DEPTH = 8

_MCP_PREFIX = re.compile(r"mcp__(.+?)__(?=.)")
_CAMEL_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
WORD = re.compile(r"[^\W_]+")


class ToolText(NamedTuple):
    name: str
    prefix: str  # "mcp__github__", or empty
    server: str  # "github", or empty
    description: str
    parameters: str  # the names and descriptions of the top-level arguments, and the values to choose from

    @property
    def bare_name(self) -> str:
        return self.name.removeprefix(self.prefix)

    @property
    def summary(self) -> str:
        if len(self.description) <= SUMMARY_CHARACTERS:
            return self.description
        return self.description[: SUMMARY_CHARACTERS - 1] + "…"

    @property
    def passage(self) -> str:
        """All that an embedding provider learns of the tool."""
        return f"{' '.join(words(f'{self.server} {self.bare_name}'))}: {self.description}"


def read_tool(tool: ToolDefinition) -> ToolText:
    mcp = _MCP_PREFIX.match(tool.name)
    prefix, server = mcp.group(0, 1) if mcp else ("", "")
    properties = tool.parameters.get("properties")
    parameters = []
    for name, schema in properties.items() if isinstance(properties, dict) else ():
        parameters.append(name)
        if isinstance(schema, dict) and isinstance(schema.get("description"), str):
            parameters.append(schema["description"])
    parameters += _choices(properties, SCHEMA_DEPTH)
    return ToolText(tool.name, prefix, server, _tidy(tool.description or ""), _tidy(" ".join(parameters)))


def words(text: str) -> list[str]:
    """Lower-case words, with `snake_case`, `kebab-case` and `camelCase` taken apart."""
    return WORD.findall(_CAMEL_HUMP.sub(" ", text).casefold())


def well_formed(text: str) -> str:
    """Replace lone surrogates, which no encoder takes."""
    return text.encode(errors="replace").decode()


def _choices(schema: object, depth: int) -> Iterator[str]:
    """The strings of every `enum`. They often name what a tool can do: "approve", "restart"."""
    if isinstance(schema, dict):
        if isinstance(values := schema.get("enum"), list):
            yield from (value for value in values if isinstance(value, str))
        schema = list(schema.values())
    if isinstance(schema, list) and depth:
        for part in schema:
            yield from _choices(part, depth - 1)


def _tidy(text: str) -> str:
    return " ".join(well_formed(text[:FIELD_CHARACTERS]).split())
