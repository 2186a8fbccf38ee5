"""Answers a request in this process, with the caller's own permissions, by the daemon's own pipeline."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from tgrepd_engine.output import pages
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_protocol.errors import Unavailable
from tgrepd_protocol.framing import decode, encode, misplaced_surrogate
from tgrepd_protocol.index_path import require_dedicated
from tgrepd_protocol.methods import SIGNATURES, message_type
from tgrepd_protocol.search import parse_params
from tgrepd_protocol.settings import Settings, load_settings


def scanning_snapshot(root: str, settings: Settings) -> Snapshot:
    """With the settings that change an answer, so that a scan agrees with a daemon."""
    cache = settings.cache_directory(root)
    if settings.index_path:
        require_dedicated(cache)
    return Snapshot(
        os.fsencode(root),
        exclude=settings.exclude,
        max_filesize=settings.max_filesize_bytes(),
        no_ignore=settings.no_ignore,
        state=os.fsencode(cache),
    )


def _tool(params: Any, source: Snapshot, job: Job) -> object:
    from tgrepd_engine.agent import call_tool

    return call_tool(params, source, job)


def _tool_search(params: Any, _source: Snapshot, job: Job) -> object:
    from tgrepd_toolsearch.service import handle

    return handle(params, job)


_BODIES: dict[str, Callable[[Any, Snapshot, Job], object]] = {
    "search": pages.search,
    "files": pages.files,
    "tool": _tool,
    "tool_search": _tool_search,
}


def answer(root: str, method: str, values: Mapping[str, Any], job: Job) -> Any:
    if method not in _BODIES:
        raise Unavailable(f"no daemon serves {root}, and only a daemon can answer {method}")
    source = scanning_snapshot(root, load_settings())
    try:
        # Through JSON, so that exactly the same values are accepted as over the socket.
        params = parse_params(decode(encode(values)), message_type(SIGNATURES[method].params))
        return _BODIES[method](params, source, job)
    except UnicodeEncodeError as error:
        raise misplaced_surrogate(error) from None
