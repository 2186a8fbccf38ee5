"""What a grep found: how many lines match in every file, and the lines of the files that are asked for."""

import os
from binascii import a2b_base64
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from msgspec.structs import replace

from tgrepd_engine.agent.target import Target
from tgrepd_engine.output import pages
from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.errors import TimedOut
from tgrepd_protocol.search import FileCount, FileError, Origin, Row, SearchParams, SearchResult

# The first search brings this many rows with it, which for most answers is all of them.
ROWS_AT_ONCE = 600

# A file, relative to the root, and which of its matching lines this is, from 0.
Match = tuple[str, int]


class FileLines(NamedTuple):
    matches: list[Row]
    # The matches and the lines around them.
    by_number: dict[int, Row]


NO_LINES = FileLines([], {})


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
        self._partial = partial
        self._lines: dict[str, FileLines] = {}
        origins: set[Origin] = set()
        scopes = target.scopes(params)
        for scope in scopes:
            self._search_scope(scope, max(1, rows // (1 + params.before_context + params.after_context)))
            origins.add(job.origin)
        if len(scopes) > 1 or (scopes and len(scopes[0].paths) > 1):
            self.counts = dict(sorted(self.counts.items(), key=lambda item: item[0].split("/")))
        self.total = sum(self.counts.values())
        self.source: Origin = "mixed" if len(origins) > 1 else origins.pop() if origins else "scan"

    def search(self, **changes: Any) -> "Found":
        """Another search of the same files."""
        return Found(replace(self.params, **changes), self.target, self.job)

    def lines(self, file: str) -> FileLines:
        """What has been loaded of a file. It may be less than `counts` says, if the file has just changed."""
        return self._lines.get(file, NO_LINES)

    def load(self, wanted: dict[str, int]) -> None:
        """Fetch at least so many of the first matches of each file, in one search."""
        lacking = {
            file: count
            for file, count in wanted.items()
            if len(self.lines(file).matches) < min(count, self.counts.get(file, 0))
        }
        if lacking:
            most = min(max(lacking.values()), self.params.max_count or 1 << 40)
            call = self.target.call
            params = replace(self.params, paths=tuple(lacking), deny=call.deny, env=call.env, max_count=most)
            self._lines |= _by_file(self._search(params).matches)

    def _search_scope(self, params: SearchParams, most: int) -> None:
        result = self._search(replace(params, max_results=most))
        self.errors += [error for error in result.errors if error not in self.errors]
        lines = _by_file(result.matches)
        counts = {file: len(found.matches) for file, found in lines.items()}
        if result.truncated and not result.timed_out:
            counted = self._search(replace(params, count=True, before_context=0, after_context=0))
            counts |= {_name(entry): entry.count for entry in counted.counts}
            # Counting drops a file with a late NUL, and takes a match across lines for one.
            if sum(counts.values()) != result.total and not self._partial:
                lines = _by_file(self._search(params).matches)
                counts = {file: len(found.matches) for file, found in lines.items()}
        self.counts |= counts
        self._lines |= lines

    def _search(self, params: SearchParams) -> SearchResult:
        result = pages.search(params, self.snapshot, self.job)
        if result.timed_out and not self._partial:
            raise TimedOut("the search ran out of time and is incomplete; narrow pattern, path or include")
        self.is_complete &= not result.timed_out
        return result


def _name(entry: Row | FileCount) -> str:
    return entry.file if entry.file_b64 is None else os.fsdecode(a2b_base64(entry.file_b64))


def _by_file(rows: list[Row]) -> dict[str, FileLines]:
    files = {}
    for _, group in groupby(rows, attrgetter("file", "file_b64")):
        by_number = {row.line: row for row in group}
        if matches := [row for row in by_number.values() if row.type == "match"]:
            files[_name(matches[0])] = FileLines(matches, by_number)
    return files
