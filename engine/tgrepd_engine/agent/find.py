"""What a grep found: how many lines match in every file, and the lines of the files that are asked for."""

import os
from binascii import a2b_base64
from collections.abc import Callable
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple, cast

from msgspec.structs import replace

from tgrepd_engine.agent.target import Target
from tgrepd_engine.output import pages
from tgrepd_engine.output.paging import Tally
from tgrepd_engine.output.report import Report
from tgrepd_engine.output.rows import PlacedRow
from tgrepd_engine.pattern.engines.matcher import compile_pattern
from tgrepd_engine.runtime.costs import UNLIMITED
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.search import pipeline
from tgrepd_engine.search.hits import Consumer, Hits
from tgrepd_protocol.errors import TimedOut
from tgrepd_protocol.search import FileError, Row, SearchParams, SearchResult

# The first search brings this many rows with it, which for most answers is all of them.
ROWS_AT_ONCE = 600
# And it keeps every matching line, if they take no more than this.
KEPT_BYTES = 4 << 20
# Ranking takes memory for each file.
MOST_FILES = 100_000

# A file, relative to the root, and which of its matching lines this is, from 0.
Match = tuple[str, int]


class FileLines(NamedTuple):
    matches: list[PlacedRow]
    # The matches and the lines around them.
    by_number: dict[int, PlacedRow]


NO_LINES = FileLines([], {})


class Searched(NamedTuple):
    """One scope, with the path that it prints for each of its files, and its hits if all were kept."""

    scope: SearchParams
    printed: dict[str, bytes]
    batches: list[Hits] | None


class Found:
    """`counts` has every file that matches, in path order. Raises `TimedOut` unless it may be `partial`."""

    def __init__(
        self,
        params: SearchParams,
        target: Target,
        job: Job,
        *,
        rows: int = ROWS_AT_ONCE,
        partial: bool = False,
    ) -> None:
        self.params, self.target, self.job = params, target, job
        self.snapshot, self.show = target.snapshot, target.show
        self.counts: dict[str, int] = {}
        self.errors: list[FileError] = []
        self.is_complete = True
        # More files match than `counts` may hold.
        self.is_cut = False
        self._partial = partial
        self._lines: dict[str, FileLines] = {}
        self._searched: list[Searched] = []
        for scope in target.scopes(params):
            self._search_scope(scope, max(1, rows // (1 + params.before_context + params.after_context)))
        if sum(len(each.scope.paths) or 1 for each in self._searched) > 1:
            self.counts = dict(sorted(self.counts.items(), key=lambda item: item[0].split("/")))
        self.total = sum(self.counts.values())
        self.source = job.origin

    def search(self, **changes: Any) -> "Found":
        """Another search of the same files."""
        return Found(replace(self.params, **changes), self.target, self.job)

    def lines(self, file: str) -> FileLines:
        """What has been loaded of a file. It may be less than `counts` says, if the file has just changed."""
        return self._lines.get(file, NO_LINES)

    def load(self, wanted: dict[str, int]) -> None:
        """Fetch at least so many of the first matches of each file, with all their context, in one search."""
        # The lines after a match may be matches themselves.
        after = self.params.after_context
        needed = {file: min(count + after, self.counts.get(file, 0)) for file, count in wanted.items()}
        lacking = {file: count for file, count in needed.items() if len(self.lines(file).matches) < count}
        for scope, printed, _ in self._searched:
            if here := [file for file in lacking if file in printed]:
                most = min(max(map(lacking.pop, here)), scope.max_count or UNLIMITED)
                result = self._search(
                    replace(scope, max_count=most), Tally(), set(map(printed.__getitem__, here))
                )
                self._lines |= _by_file(result.matches)

    def replay(self, consumer: Callable[[Report], Consumer]) -> None:
        """Give a consumer of each scope all its matching lines, and perhaps their context."""
        for scope, _, batches in self._searched:
            report = Report(scope, self.snapshot)
            if batches is None:
                scope = replace(scope, before_context=0, after_context=0)
                matcher = compile_pattern(scope, self.job)
                pipeline.search(scope, matcher, self.snapshot, consumer(report), report, self.job)
            else:
                all(map(consumer(report).take, batches))

    def _search_scope(self, params: SearchParams, most: int) -> None:
        tally = Tally(KEPT_BYTES, MOST_FILES - len(self.counts))
        result = self._search(replace(params, max_results=most), tally)
        files = decoded(Report(params, self.snapshot).all_relative(tally.paths))
        self._searched.append(Searched(params, dict(zip(files, tally.paths, strict=True)), tally.batches))
        self.counts.update(zip(files, tally.counts, strict=True))
        self._lines |= _by_file(result.matches)
        self.errors += result.errors
        self.is_cut |= tally.is_cut
        self.is_complete &= not tally.is_cut

    def _search(self, params: SearchParams, tally: Tally, only: set[bytes] | None = None) -> SearchResult:
        result = pages.search(params, self.snapshot, self.job, only=only, tally=tally)
        if result.timed_out and not self._partial:
            raise TimedOut("the search ran out of time and is incomplete; narrow pattern, path or include")
        self.is_complete &= not result.timed_out
        return result


def decoded(paths: list[bytes]) -> list[str]:
    return os.fsdecode(b"\0".join(paths)).split("\0") if paths else []


def _name(row: Row) -> str:
    return row.file if row.file_b64 is None else os.fsdecode(a2b_base64(row.file_b64))


def _by_file(rows: list[Row]) -> dict[str, FileLines]:
    files = {}
    for _, group in groupby(cast(list[PlacedRow], rows), attrgetter("file", "file_b64")):
        by_number = {row.line: row for row in group}
        if matches := [row for row in by_number.values() if row.type == "match"]:
            files[_name(matches[0])] = FileLines(matches, by_number)
    return files
