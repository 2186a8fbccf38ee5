"""The consumers that fill one page of a `search` result, from a cursor on."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate

import msgspec

from tgrepd_engine.files.paths import path_order
from tgrepd_engine.kernels.search.layout import (
    CONTEXT,
    COUNTS,
    CUT_AT_NUL,
    ENDS,
    TOTAL,
)
from tgrepd_engine.output.report import Report, readable
from tgrepd_engine.output.rows import ROW_START, in_single_lines, row_format
from tgrepd_engine.output.writer import Writer
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.costs import UNLIMITED
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.search.hits import Hits, Wants
from tgrepd_protocol.errors import InvalidInput
from tgrepd_protocol.search import FileCount, SearchParams

# With `emit`, no more than about this is held at once.
EMIT_BYTES = 1 << 19

# Takes more of the JSON of the rows, each of which starts with a comma, and whether it ends with a whole row.
Emit = Callable[[bytes, bool], None]


class Cursor(msgspec.Struct, array_like=True):
    """The last row sent, and how many results have been sent in all."""

    path: bytes = b""
    line: int = 0
    results: int = 0


class Tally:
    """How many lines match in every file that has any, by printed path and in order.

    `batches` has the lines themselves, unless they take more than `room` bytes. The search ends once more
    than `most_files` match.
    """

    def __init__(self, room: int = 0, most_files: int = UNLIMITED) -> None:
        self._most_files, self.is_cut = most_files, False
        self.paths: list[bytes] = []
        self.counts: list[int] = []
        self.batches: list[Hits] | None = [] if room else None
        self._room = room

    def add(self, hits: Hits) -> None:
        self._room -= len(hits.text) + len(hits.lines) + len(hits.files)
        if self.batches is not None and self._room >= 0:
            self.batches.append(hits)
        else:
            self.batches = None
        for path, flags, count in zip(
            hits.paths(), *map(hits.of_files, ("flags", "matched_lines")), strict=True
        ):
            if count and flags & ENDS:
                self.paths.append(path)
                self.counts.append(count)
        if len(self.paths) > self._most_files:
            del self.paths[self._most_files :], self.counts[self._most_files :]
            self.is_cut, self.batches = True, None


class Page:
    """Takes results (matching lines, or files) from after the cursor until `max_results` are taken."""

    def __init__(self, params: SearchParams, report: Report, job: Job) -> None:
        self._params, self._report, self._job = params, report, job
        self._room = UNLIMITED if params.max_results is None else min(params.max_results, UNLIMITED)
        self.total = 0
        # Set once a result has been left out.
        self.is_full = False
        self._last = Cursor()
        if params.cursor is not None:
            try:
                self._last = msgspec.msgpack.decode(bytes.fromhex(params.cursor), type=Cursor)
            except ValueError:
                raise InvalidInput("invalid parameters: `cursor` did not come from a search") from None
        # A position survives edits between pages. Where the order is not by path, a count has to do.
        by_position = len(params.paths) <= 1 and params.sort == "path" and not params.sort_reverse
        self._resume_after = path_order(self._last.path) if by_position else b""
        self._to_skip = None if by_position or not self._last.results else self._last.results

    def cursor(self) -> str:
        return msgspec.msgpack.encode(self._last).hex()

    def _goes_on(self) -> bool:
        return self._params.count_total or not self.is_full


class RowPage(Page):
    """Context goes on the page of the match that it follows, unless it only leads up to the next."""

    def __init__(
        self,
        params: SearchParams,
        report: Report,
        job: Job,
        multiline: bool,
        emit: Emit | None,
        tally: Tally | None,
    ) -> None:
        super().__init__(params, report, job)
        self._multiline, self._emit, self._tally = multiline, emit, tally
        replaces = params.replace is not None and not multiline
        format = row_format(
            only_matching=params.only_matching,
            replaces=replaces,
            max_line_bytes=min(params.max_line_bytes, UNLIMITED),
            terminator=params.terminator,
            placed=tally is not None and params.encoding == "auto",
        )
        self._writer = Writer(format, job)
        self._wants = Wants(
            spans=not params.invert_match,
            first_line_only=params.files_only,
            stops_early=not params.count_total,
        )
        self._want_less()
        self._json: list[bytes] = []
        self._held = 0
        self._ends_a_row = True

    def json(self) -> bytes:
        """The rows that have not been emitted."""
        return b"".join(self._json)

    @property
    def row_count(self) -> int:
        count: int = self._writer.printer.rows
        return count

    def wants(self) -> Wants:
        return self._wants

    def take(self, hits: Hits) -> bool:
        self.total += hits.total
        if self._tally:
            self._tally.add(hits)
        # The searcher alone meets a NUL, and gives one file at a time.
        if hits.file_count == 1 and hits.of_files("flags")[0] & CUT_AT_NUL and hits.total:
            offset = hits.of_files("nul_offset")[0]
            self._report.failed(
                hits.paths()[0], f"stopped searching a binary file at the NUL byte at offset {offset}"
            )
        if hits.lines and not self.is_full:
            if self._multiline:
                hits = in_single_lines(hits, self._params.terminator, 1 if self._params.files_only else None)
            self._take_lines(hits)
        self._want_less()
        return self._goes_on() and not (self._tally and self._tally.is_cut)

    def _want_less(self) -> None:
        wants, tally = self._wants, self._tally
        wants.spans &= not self.is_full
        if tally and tally.batches is not None:
            return
        if self.is_full:
            wants.detail = COUNTS if tally else TOTAL
        elif not self._resume_after and self._to_skip is None:
            wants.room = self._room

    def _take_lines(self, hits: Hits) -> None:
        flags, file_stops = hits.of_lines("flags").tolist(), list(accumulate(hits.of_files("line_count")))
        first = self._past_cursor(hits, flags, file_stops)
        stop, taken = _past_results(flags, first, self._room)
        self._room -= taken
        self.is_full = stop < len(flags)
        if first == stop:
            return
        file = bisect_right(file_stops, stop - 1)
        self._last = Cursor(hits.path(file), hits.of_lines("number")[stop - 1], self._last.results + taken)
        self._writer.write(self._report.with_relative_paths(hits), self._hold, first, stop)
        if self._emit and not self._ends_a_row:
            self._pass_on(self._emit, ends_a_row=True)

    def _past_cursor(self, hits: Hits, flags: list[int], file_stops: list[int]) -> int:
        """The first line that was on no earlier page."""
        if self._to_skip is not None:
            first, skipped = _past_results(flags, 0, self._to_skip)
            self._to_skip = self._to_skip - skipped if first == len(flags) else None
            return first
        if not self._resume_after:
            return 0
        first = 0
        for path, stop in zip(map(path_order, hits.paths()), file_stops, strict=True):
            if path <= self._resume_after:
                is_sent = path < self._resume_after or self._params.files_only
                first = (
                    stop if is_sent else bisect_right(hits.of_lines("number"), self._last.line, first, stop)
                )
        if first < len(flags):
            self._resume_after = b""
        return min(first, len(flags))

    def _hold(self, json: bytes) -> None:
        """What is emitted ends with a whole row, unless one row is too long for that."""
        if self._emit and self._held >= EMIT_BYTES:
            cut = json.find(ROW_START)
            if cut >= 0:
                self._json.append(json[:cut])
                json = json[cut:]
            if cut >= 0 or self._held >= 2 * EMIT_BYTES:
                self._pass_on(self._emit, ends_a_row=cut >= 0)
        self._json.append(json)
        self._held += len(json)

    def _pass_on(self, emit: Emit, *, ends_a_row: bool) -> None:
        self._job.spend(costs.UNBOUNDED)
        json, self._json, self._held, self._ends_a_row = self.json(), [], 0, ends_a_row
        emit(json, ends_a_row)


def _past_results(flags: list[int], first: int, most: int) -> tuple[int, int]:
    """Where the lines of so many results from `first` on end, and how many results there are."""
    matches = (
        [at for at in range(first, len(flags)) if not flags[at]] if any(flags) else range(first, len(flags))
    )
    if len(matches) < most:
        return len(flags), len(matches)
    stop = matches[most - 1] + 1 if most else first
    while stop < len(flags) and flags[stop] == CONTEXT:
        stop += 1
    return stop, most


class CountPage(Page):
    def __init__(self, params: SearchParams, report: Report, job: Job, multiline: bool) -> None:
        super().__init__(params, report, job)
        self._each_match = multiline or (
            (params.count_matches or params.only_matching) and not params.invert_match
        )
        self._every_file = params.files_without_match or params.include_zero
        self.counts: list[FileCount] = []

    def wants(self) -> Wants:
        return Wants(
            COUNTS,
            spans=self._each_match,
            every_file=self._every_file,
            stops_early=not self._params.count_total,
        )

    def take(self, hits: Hits) -> bool:
        # A count that ends at a NUL would mislead. Only the searcher meets one, a file at a time.
        if hits.file_count == 1 and hits.of_files("flags")[0] & CUT_AT_NUL:
            return True
        self.total += hits.total
        if not self.is_full:
            self._job.spend(hits.file_count * costs.PYTHON_ROW)
            counts = hits.of_files("matches" if self._each_match else "matched_lines")
            self._add_files(hits.paths(), counts.tolist())
        return self._goes_on()

    def _add_files(self, paths: list[bytes], counts: list[int]) -> None:
        for path, count in zip(paths, counts, strict=True):
            is_wanted = not count if self._params.files_without_match else count or self._every_file
            if not is_wanted or (self._resume_after and path_order(path) <= self._resume_after):
                continue
            if self._to_skip:
                self._to_skip -= 1
            elif not self._room:
                self.is_full = True
                return
            else:
                name, exact = readable(self._report.relative(path))
                self.counts.append(FileCount(name, count, exact))
                self._room -= 1
                self._last.path, self._last.line, self._last.results = path, 0, self._last.results + 1
