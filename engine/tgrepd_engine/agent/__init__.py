"""The bodies of the agent tools. Every adapter reaches them through `call_tool`."""

import os
from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

from msgspec.structs import replace

from tgrepd_engine.agent.glance import Glance
from tgrepd_engine.agent.glob import glob
from tgrepd_engine.agent.grep import grep
from tgrepd_engine.agent.names import near_names
from tgrepd_engine.agent.outline import outline
from tgrepd_engine.agent.spelling import escaped
from tgrepd_engine.agent.target import NoSuchPath, Target
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_protocol.errors import InvalidInput, NotFound, OutsideRoot, TgrepdError
from tgrepd_protocol.tool_arguments import parse_arguments
from tgrepd_protocol.tools import TOOLS, Overflow, ToolParams, ToolResult, failure, structured

# By the names in `TOOLS`.
BODIES: dict[str, Callable[[Any, ToolParams, Snapshot, Job], ToolResult]] = {
    "grep": grep,
    "glob": glob,
    "outline": outline,
}

PROGRAM_RESULTS = 100_000
PROGRAM_BYTES = 20_000_000


def call_tool(params: ToolParams, snapshot: Snapshot, job: Job) -> ToolResult:
    """Failures are outcomes, except that an unconfined call gets `OutsideRoot` from a confined snapshot."""
    job.limit(params.budget.timeout_ms)
    if params.confined and not snapshot.confined:
        snapshot = copy(snapshot)
        snapshot.confined = True
    try:
        if params.name not in BODIES:
            raise InvalidInput(f"unknown tool {params.name!r}; the tools are {', '.join(BODIES)}")
        job.check()
        arguments = parse_arguments(params.arguments, TOOLS[params.name].arguments)
        body = _for_program if params.for_program else BODIES[params.name]
        return snapshot.answer(partial(body, arguments, params, snapshot, job), job)
    except NoSuchPath as error:
        return failure(_with_near_names(error, params, snapshot, job), params.budget)
    except TgrepdError as error:
        if isinstance(error, OutsideRoot) and not params.confined:
            raise
        return failure(error, params.budget)


def _for_program(arguments: Any, call: ToolParams, snapshot: Snapshot, job: Job) -> ToolResult:
    """A program reads no notes, so it gets every result whole, the page that it asked for, or a failure."""
    limits = dict.fromkeys(("matches", "max_matches", "paths"), PROGRAM_RESULTS)
    budget = replace(call.budget, **limits, line_bytes=PROGRAM_BYTES, text_bytes=PROGRAM_BYTES, spill=0)
    result = BODIES[call.name](arguments, replace(call, budget=budget), snapshot, job)
    if result.caveats.cursor and not (arguments.max_results or arguments.cursor):
        raise Overflow(
            f"the result is over {PROGRAM_RESULTS} entries or {PROGRAM_BYTES} bytes; narrow the search"
        )
    return replace(result, value=structured(result))


def _with_near_names(error: NoSuchPath, call: ToolParams, snapshot: Snapshot, job: Job) -> NotFound:
    name = escaped(os.path.normpath(error.path.replace("\\", "/")))
    try:
        near = near_names([name], Target([], call, snapshot), Glance(job, call.budget.hint_ms))
    except TgrepdError:
        return error
    return NotFound(f"{error}. Near names: {near}") if near else error
