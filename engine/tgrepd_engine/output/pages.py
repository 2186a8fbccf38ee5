"""Answers `search` and `files` as data: one page of rows, and the exact total."""

from tgrepd_engine.output.paging import CountPage, Emit, RowPage
from tgrepd_engine.output.report import Report, readable
from tgrepd_engine.pattern.engines.matcher import compile_pattern
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.search import pipeline
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_protocol.errors import InvalidInput, TimedOut
from tgrepd_protocol.search import FilesResult, Scope, SearchParams, SearchResult


def search(params: SearchParams, source: Snapshot, job: Job, emit: Emit | None = None) -> SearchResult:
    """With `emit`, the rows are only fit for encoding. It takes all but the last of a large answer."""
    job.limit(params.timeout_ms)
    if params.pattern is None and not params.extra_patterns:
        raise InvalidInput("invalid parameters: `pattern` is required")
    matcher = compile_pattern(params, job)
    counting = params.count or params.count_matches or params.files_without_match
    page = (CountPage if counting else RowPage)(params, matcher, source, job, emit)
    timed_out = False
    try:
        if params.max_count != 0 and not pipeline.search(params, matcher, source, page, job):
            page.require_a_path()
    except TimedOut:
        timed_out = True
    job.matches = page.total
    return SearchResult(
        matches=page.rows,
        num_matches=page.row_count,
        counts=page.counts,
        total=None if timed_out else page.total,
        truncated=page.full or timed_out,
        timed_out=timed_out,
        cursor=page.cursor() if page.full or timed_out else None,
        source=job.origin,
        may_lag=source.may_lag,
        errors=page.errors,
        elapsed_ms=job.elapsed_ms(),
    )


def files(scope: Scope, source: Snapshot, job: Job) -> FilesResult:
    job.limit(scope.timeout_ms)
    report = Report(scope, source)
    paths = report.all_relative(pipeline.list_files(scope, source, report, job))
    if not paths:
        report.require_a_path()
    joined, is_inexact = readable(b"\0".join([*paths, b""]))
    inexact = enumerate(paths) if is_inexact else ()
    return FilesResult(
        files=joined.split("\0")[:-1],
        files_b64={at: exact for at, path in inexact if (exact := readable(path)[1])},
        source=job.origin,
        may_lag=source.may_lag,
        errors=report.errors,
    )
