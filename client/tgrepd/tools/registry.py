"""Tools as data: what a model is told about each, and which ones are on offer."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from tgrepd_protocol.errors import InvalidInput
from tgrepd_protocol.tools import TOOLS, Caveats, ToolParams, ToolResult

Schema = dict[str, Any]


@dataclass(frozen=True)
class Tool:
    """`run` gets the validated arguments and the call. Without it, tgrepd's own tool of this name runs."""

    name: str
    description: str
    arguments: type[msgspec.Struct]
    value: type[msgspec.Struct]
    run: Callable[[Any, ToolParams], ToolResult] | None = None

    @property
    def input_schema(self) -> Schema:
        schema = _schema(self.arguments)
        fields = schema["properties"].items()
        schema["properties"] = {name: field for name, field in fields if "unlisted" not in field}
        return schema

    @property
    def output_schema(self) -> Schema:
        """Describes `structured(result)`."""
        schema = _schema(self.value)
        schema["properties"] |= _schema(Caveats)["properties"]
        return schema


BUILT_IN = {name: Tool(name, *spec) for name, spec in TOOLS.items()}
GREP, GLOB, OUTLINE = BUILT_IN["grep"], BUILT_IN["glob"], BUILT_IN["outline"]


class Registry:
    """A later tool hides an earlier one of the same name, until its registration is undone."""

    def __init__(self, tools: Iterable[Tool] = tuple(BUILT_IN.values())) -> None:
        self._registrations = {object(): tool for tool in tools}

    def register(self, tool: Tool) -> Callable[[], object]:
        """Returns the function that undoes this registration."""
        ticket = object()
        self._registrations[ticket] = tool
        return lambda: self._registrations.pop(ticket, None)

    def __iter__(self) -> Iterator[Tool]:
        return iter(self._visible().values())

    def __getitem__(self, name: str) -> Tool:
        tools = self._visible()
        if name not in tools:
            raise InvalidInput(f"unknown tool {name!r}; the tools are {', '.join(tools)}")
        return tools[name]

    def schemas(self) -> list[Schema]:
        return [
            {
                "name": tool.name,
                "description": tool.description,
                "input_schema": tool.input_schema,
                "output_schema": tool.output_schema,
            }
            for tool in self
        ]

    def _visible(self) -> dict[str, Tool]:
        return {tool.name: tool for tool in list(self._registrations.values())}


def _schema(kind: type[msgspec.Struct]) -> Schema:
    """With references inlined, as model providers want it."""
    (root,), definitions = msgspec.json.schema_components([kind], ref_template="{name}")

    def inline(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(inline, node))
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            node = {**definitions[node["$ref"]], **node}
            del node["$ref"], node["title"]
        if isinstance(node.get("enum"), list) and all(isinstance(choice, str) for choice in node["enum"]):
            node = {"type": "string", **node}
        return {key: inline(value) for key, value in node.items()}

    schema: Schema = inline(root)
    return schema
