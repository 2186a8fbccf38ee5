"""The parameters and result of `tool_search`. A request may carry an API key, so it is never logged."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

MAX_TOOLS = 10_000

Mode = Literal["hybrid", "bm25", "pattern"]
Ranking = Literal["hybrid", "bm25", "pattern", "exact", "inventory"]


class ToolDefinition(Struct):
    """One tool that the agent may use. Other fields are ignored."""

    name: Annotated[str, Meta(min_length=1, max_length=512)]
    description: str | None = None
    parameters: Annotated[dict[str, Any], Meta(description="The JSON Schema of its arguments")] = {}


Catalogue = Annotated[list[ToolDefinition], Meta(max_length=MAX_TOOLS)]


class Embeddings(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Where vectors come from. An empty `model` or `base_url` means the provider's default."""

    provider: Literal["ollama", "openai"]
    model: str = ""
    base_url: str = ""
    api_key: Annotated[str, Meta(description="Used for this request, then forgotten")] = ""
    timeout_ms: Annotated[float, Meta(gt=0, le=600_000, description="For all calls of one search")] = 20_000

    def __repr__(self) -> str:
        """Leave out the key, and the URL, which may hold a password."""
        return f"Embeddings(provider={self.provider!r}, model={self.model!r}, ...)"


class ToolQuery(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """What to look for."""

    query: Annotated[str, Meta(max_length=2000, description="Empty: list the inventory")] = ""
    limit: Annotated[int, Meta(ge=1, le=5)] = 3
    mode: Mode = "hybrid"
    embeddings: Annotated[Embeddings | None, Meta(description="Default: off")] = None


class ToolSearchParams(ToolQuery, kw_only=True):
    """A query, and the whole catalogue: an answer names no tool that its own request did not."""

    tools: Catalogue


class ToolMatch(Struct):
    name: str
    summary: Annotated[str, Meta(description="The start of the description")]


class ToolGroup(Struct):
    """Tools whose full names are `prefix` followed by one of `names`."""

    prefix: str
    names: list[str]


class ToolSearchResult(Struct, kw_only=True):
    ranking: Annotated[Ranking, Meta(description="How this answer was made")]
    matches: Annotated[list[ToolMatch], Meta(description="Best first")] = []
    total: Annotated[int, Meta(description="Tools that were ranked or listed, before `limit`")]
    inventory: list[ToolGroup] = []
    degraded: Annotated[bool, Meta(description="The provider failed, so BM25 answered alone")] = False
    reason: Annotated[str | None, Meta(description="Why it is degraded")] = None
