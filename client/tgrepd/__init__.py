"""Indexed code search: ripgrep's answers from a daemon that starts itself.

`trg` loads this module, so each name is imported only when it is first used.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tgrepd.library.async_client import AsyncClient
    from tgrepd.library.client import Client
    from tgrepd_protocol.errors import Cancelled, InvalidInput, InvalidPattern, NotFound, TgrepdError
    from tgrepd_protocol.search import FilesResult, Row, SearchResult

__all__ = [
    "AsyncClient",
    "Cancelled",
    "Client",
    "FilesResult",
    "InvalidInput",
    "InvalidPattern",
    "NotFound",
    "Row",
    "SearchResult",
    "TgrepdError",
]
_MODULES = (
    "tgrepd_protocol.errors",
    "tgrepd_protocol.search",
    "tgrepd.library.client",
    "tgrepd.library.async_client",
)


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name in __all__:
        for module in map(import_module, _MODULES):
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module 'tgrepd' has no attribute {name!r}")
