"""The bodies of the agent tools. Every adapter reaches them through `call_tool`."""

from collections.abc import Callable
from copy import copy
from typing import Any

from tgrepd_engine.agent.glob import glob
from tgrepd_engine.agent.grep import grep
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_protocol.errors import InvalidInput, OutsideRoot, TgrepdError
from tgrepd_protocol.tools import (
    GlobArguments,
    GrepArguments,
    ToolParams,
    ToolResult,
    failure,
    parse_arguments,
)

BODIES: dict[str, tuple[Any, Callable[[Any, ToolParams, Snapshot, Job], ToolResult]]] = {
    "grep": (GrepArguments, grep),
    "glob": (GlobArguments, glob),
}


def call_tool(params: ToolParams, source: Snapshot, job: Job) -> ToolResult:
    """Failures are outcomes, except that an unconfined call gets `OutsideRoot` from a confined source."""
    job.limit(params.budget.timeout_ms)
    if params.confined and not source.confined:
        source = copy(source)
        source.confined = True
    try:
        if params.name not in BODIES:
            raise InvalidInput(f"unknown tool {params.name!r}; the tools are {', '.join(BODIES)}")
        kind, body = BODIES[params.name]
        job.check()
        return body(parse_arguments(params.arguments, kind), params, source, job)
    except TgrepdError as error:
        if isinstance(error, OutsideRoot) and not params.confined:
            raise
        return failure(error)
