"""Answers `search` and `files` as data: one page of rows, and the exact total."""

from collections.abc import Collection
from typing import Any, cast

import msgspec
from msgspec.structs import replace

from tgrepd_engine.output.paging import CountPage, Emit, RowPage, Tally
from tgrepd_engine.output.report import Report, readable
from tgrepd_engine.output.rows import PlacedRow
from tgrepd_engine.pattern.engines.matcher import compile_pattern
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.search import pipeline
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_protocol.errors import InvalidInput, TimedOut
from tgrepd_protocol.search import FilesResult, Row, Scope, SearchParams, SearchResult

ROWS, PLACED_ROWS = msgspec.json.Decoder(list[Row]), msgspec.json.Decoder(list[PlacedRow])
EMIT_PATHS = 4096


def search(
    params: SearchParams,
    snapshot: Snapshot,
    job: Job,
    emit: Emit | None = None,
    *,
    only: Collection[bytes] | None = None,
    tally: Tally | None = None,
) -> SearchResult:
    """With `emit`, the rows are only fit for encoding. It takes all but the last of a large answer.

    A `tally` gets every file's count, and makes the rows `PlacedRow`s. `only` names the paths to search.
    """
    job.limit(params.timeout_ms)
    if params.pattern is None and not params.extra_patterns:
        raise InvalidInput("invalid parameters: `pattern` is required")
    matcher, report = compile_pattern(params, job), Report(params, snapshot)
    page: RowPage | CountPage
    if params.count or params.count_matches or params.files_without_match:
        page = CountPage(params, report, job, matcher.multiline)
    else:
        if params.files_only:
            params = replace(params, before_context=0, after_context=0, passthru=False)
        page = RowPage(params, report, job, matcher.multiline, emit, tally)
    timed_out = False
    try:
        if params.max_count != 0 and not pipeline.search(
            params, matcher, snapshot, page, report, job, only=only
        ):
            report.require_a_path()
    except TimedOut:
        timed_out = True
    job.matches = page.total
    is_cut = page.is_full or timed_out
    result = SearchResult(
        matches=[],
        num_matches=0,
        total=None if timed_out or (page.is_full and not params.count_total) else page.total,
        truncated=is_cut,
        timed_out=timed_out,
        cursor=page.cursor() if is_cut else None,
        source=job.origin,
        may_lag=snapshot.may_lag,
        errors=report.errors,
    )
    if isinstance(page, CountPage):
        result.counts = page.counts
    else:
        result.num_matches = page.row_count
        if json := page.json()[1:]:
            decoder: msgspec.json.Decoder[Any] = PLACED_ROWS if tally else ROWS
            result.matches = [cast(Row, msgspec.Raw(json))] if emit else decoder.decode(b"[%b]" % json)
    result.elapsed_ms = job.elapsed_ms()
    return result


def files(scope: Scope, snapshot: Snapshot, job: Job, emit: Emit | None = None) -> FilesResult:
    """`emit` takes all but the last of a large answer's files."""
    job.limit(scope.timeout_ms)
    report, result, count = Report(scope, snapshot), FilesResult(files=[], may_lag=snapshot.may_lag), 0
    for some in pipeline.list_files(scope, snapshot, report, job):
        paths = report.all_relative(some.shown())
        if emit and len(result.files) >= EMIT_PATHS:
            emit(b"," + msgspec.json.encode(result.files)[1:-1], True)
            result.files.clear()
        joined, is_inexact = readable(b"\0".join(paths))
        result.files += joined.split("\0")
        inexact = enumerate(paths, count) if is_inexact else ()
        result.files_b64 |= {at: exact for at, path in inexact if (exact := readable(path)[1])}
        count += len(paths)
    if not count:
        report.require_a_path()
    result.source, result.errors = job.origin, report.errors
    return result
