"""Find an agent's tools by what they do.

`ToolIndex` is the library; `service.handle` puts it behind the daemon's socket. Code search imports neither.
"""

from tgrepd_protocol.errors import TgrepdError
from tgrepd_protocol.toolsearch import Embeddings, ToolDefinition, ToolSearchResult

try:
    from tgrepd_toolsearch.index import ToolIndex
except ModuleNotFoundError as error:
    raise TgrepdError(
        f"tool search needs the module {error.name}: install tgrepd with its `tool-search` extra"
    ) from error

__all__ = ["Embeddings", "ToolDefinition", "ToolIndex", "ToolSearchResult"]
