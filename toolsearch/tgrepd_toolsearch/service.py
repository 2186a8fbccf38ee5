"""The daemon's `tool_search` method."""

from functools import lru_cache

import msgspec

from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.toolsearch import ToolSearchParams, ToolSearchResult
from tgrepd_toolsearch.index import ToolIndex

# Agents with different permissions have different catalogues.
INDEXES_KEPT = 8


def handle(params: ToolSearchParams, job: Job) -> ToolSearchResult:
    job.spend(costs.UNBOUNDED)
    return _index_of(msgspec.json.encode(params.tools)).answer(params, job)


@lru_cache(INDEXES_KEPT)
def _index_of(catalogue: bytes) -> ToolIndex:
    """Keyed by the whole catalogue, so any change to it makes a new index."""
    return ToolIndex(msgspec.json.decode(catalogue))
