"""The body of each method that both the daemon and a client's own scan can answer.

They are named, not imported, so that only those in use are loaded.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.snapshot import Snapshot


class Body(NamedTuple):
    module: str
    function: str
    reads_files: bool = True


BODIES = {
    "search": Body("tgrepd_engine.output.pages", "search"),
    "files": Body("tgrepd_engine.output.pages", "files"),
    "tool": Body("tgrepd_engine.agent", "call_tool"),
    "tool_search": Body("tgrepd_toolsearch.service", "handle", reads_files=False),
}


def answer(method: str, params: Any, take_snapshot: Callable[[], Snapshot], job: Job) -> Any:
    body = BODIES[method]
    if body.module not in sys.modules:
        job.spend(costs.UNBOUNDED)
    function = getattr(import_module(body.module), body.function)
    job.limit(getattr(params, "timeout_ms", None))
    return function(params, take_snapshot(), job) if body.reads_files else function(params, job)
