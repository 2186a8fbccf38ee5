"""Does once what the first searches would otherwise wait for: imports, tables, buffers and validators."""

import string
from contextlib import suppress

from tgrepd_engine.index.index import NO_INDEX
from tgrepd_engine.kernels.scratch import Scratch
from tgrepd_engine.output import pages
from tgrepd_engine.output.writer import Outlet
from tgrepd_engine.pattern.engines.matcher import compile_pattern
from tgrepd_engine.runtime.job import Job, NotQuick
from tgrepd_engine.search.batch import Batch
from tgrepd_engine.search.query import Query
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_protocol.errors import TgrepdError
from tgrepd_protocol.search import SearchParams, parse_params


def warm_up(view: Snapshot, job: Job) -> None:
    from tgrepd_protocol.tools import GrepArguments, ToolParams

    patterns = *string.ascii_letters, *string.digits, "_", " ", r"\b\w+\s*\d.*\b"
    for case_insensitive in (False, True):
        params = parse_params(
            {"extra_patterns": patterns, "case_insensitive": case_insensitive}, SearchParams
        )
        matcher = compile_pattern(params, job)
        with Query(matcher, params, NO_INDEX.row_weights, job).matching():
            for line in (b"ascii 1", "naïve 1".encode()):
                matcher.spans(line, 0, len(line), job)
    parse_params({"name": "grep"}, ToolParams)
    parse_params({"pattern": "."}, GrepArguments)
    for buffers in Scratch, Batch, Outlet:
        with buffers.borrow(), buffers.borrow():
            pass
    with suppress(NotQuick, TgrepdError):
        pages.search(SearchParams(pattern=f"warm up {job.started}", fixed_string=True), view, Job(quick=True))
