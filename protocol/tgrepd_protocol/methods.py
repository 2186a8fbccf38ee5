"""What each method takes and returns. Types are named, not imported, so that only those in use are loaded."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from tgrepd_protocol.errors import InvalidInput
from tgrepd_protocol.search import parse_params

# The methods that read files take this too, beside their own parameters.
ROOT_PARAMETER = {
    "name": "root",
    "required": False,
    "schema": {"type": "string", "description": "A directory in the workspace, to take as the root"},
}


class Signature(NamedTuple):
    params: str
    result: str | None  # None: a free-form object
    summary: str
    has_fallback: bool = False  # A client can answer it without a daemon.
    takes_root: bool = False


SIGNATURES = {
    "search": Signature(
        "search.SearchParams",
        "search.SearchResult",
        "Find matching lines",
        has_fallback=True,
        takes_root=True,
    ),
    "stream": Signature(
        "search.SearchParams",
        "search.SearchResult",
        "Like search, but a large answer's first rows come ahead of it in `rows` notifications",
        takes_root=True,
    ),
    "files": Signature(
        "search.Scope",
        "search.FilesResult",
        "List the files that a search would read",
        has_fallback=True,
        takes_root=True,
    ),
    "run": Signature(
        "messages.RunParams",
        "messages.RunResult",
        "Run a ripgrep command line; what it prints comes in `output` notifications",
    ),
    "tool": Signature(
        "tools.ToolParams", "tools.ToolResult", "Call an agent tool", has_fallback=True, takes_root=True
    ),
    "tool_search": Signature(
        "toolsearch.ToolSearchParams",
        "toolsearch.ToolSearchResult",
        "Rank a catalogue of tools for a query",
        has_fallback=True,
    ),
    "status": Signature("messages.NoParams", None, "Describe the daemon, its index and its watcher"),
    "reload": Signature("messages.NoParams", "messages.Done", "Check the whole tree against the index"),
    "cancel": Signature("messages.CancelParams", "messages.Done", "Stop a request, which then fails"),
    "auth": Signature("messages.AuthParams", "messages.Done", "Show the token; comes first on TCP"),
    "shutdown": Signature("messages.NoParams", "messages.Done", "Save the index and exit"),
    "rpc.discover": Signature("messages.NoParams", None, "Describe these methods in OpenRPC"),
}


@cache
def message_type(name: str | None) -> Any:
    if name is None:
        return dict[str, Any]
    module, _, attribute = name.partition(".")
    return getattr(import_module(f"tgrepd_protocol.{module}"), attribute)


def parse_request(method: str, values: Mapping[str, Any]) -> tuple[Any, str | None]:
    """The method's own parameters, and `root`."""
    signature, root = SIGNATURES[method], None
    if signature.takes_root and "root" in values:
        values = dict(values)
        if not isinstance(root := values.pop("root"), str | None) or "\0" in (root or ""):
            raise InvalidInput("invalid parameters: `root` must be a path")
    return parse_params(values, message_type(signature.params)), root
