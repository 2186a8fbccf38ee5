"""The sinks that fill one page of a `search` result, from a cursor on."""

import os
from collections.abc import Callable
from io import BytesIO
from typing import Literal, cast

import msgspec

from tgrepd_engine.output.report import Report, readable
from tgrepd_engine.pattern.engines.matcher import Matcher
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.costs import UNLIMITED
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.search.sink import BinaryMode, EncodedRows, Need
from tgrepd_engine.text.lines import LOOK_AHEAD, apply_edits, lead_in, without_line_end
from tgrepd_engine.workspace.snapshot import Snapshot, path_order
from tgrepd_protocol.errors import InvalidInput
from tgrepd_protocol.search import FileCount, Row, SearchParams

# Rows are weighed by their text, and this much more for each that is an object.
ROW_BYTES = 200
# With `emit`, no more than about this is held at once.
EMIT_BYTES = 1 << 20
# A quick job has the regex engine find the spans of at most so many rows.
QUICK_SPANS = 1024
ROWS = msgspec.json.Decoder(list[Row])

# Takes rows and how many they are. One item may be the `msgspec.Raw` JSON of many.
Emit = Callable[[list[Row], int], None]


class Cursor(msgspec.Struct, array_like=True):
    """The last row sent, and how many results have been sent in all."""

    path: bytes = b""
    line: int = 0
    results: int = 0


class Page(Report):
    """Takes results (matching lines, or files) from after the cursor until `max_results` are taken."""

    def __init__(
        self,
        params: SearchParams,
        matcher: Matcher,
        source: Snapshot,
        job: Job,
        emit: Emit | None,
    ) -> None:
        super().__init__(params, source)
        self._params, self._matcher, self._job, self._emit = params, matcher, job, emit
        self.rows: list[Row] = []
        self.counts: list[FileCount] = []
        self.row_count = self.emitted = self.total = self._taken = self._held = 0
        # Set once a result has been left out.
        self.full = False
        self._after = Cursor()
        if params.cursor is not None:
            try:
                self._after = msgspec.msgpack.decode(bytes.fromhex(params.cursor), type=Cursor)
            except ValueError:
                raise InvalidInput("invalid parameters: `cursor` did not come from a search") from None
        # A position survives edits between pages. Where the order is not by path, a count has to do.
        by_position = len(params.paths) <= 1 and params.sort == "path" and not params.sort_reverse
        self._resume_at = (path_order(self._after.path), self._after.line) if by_position else (b"", 0)
        self._to_skip = 0 if by_position else self._after.results
        self._last = (self._after.path, self._after.line)

    def cursor(self) -> str:
        return msgspec.msgpack.encode(Cursor(*self._last, self._after.results + self._taken)).hex()

    def _take(self) -> bool:
        """Whether the next result past the cursor's position belongs on this page."""
        if self._to_skip:
            self._to_skip -= 1
            return False
        if self._taken == self._params.max_results:
            self.full = True
            return False
        self._taken += 1
        return True


class RowPage(Page):
    # The file that encoded rows stopped in, and where the context of their last match ends.
    _unfinished = (b"", 0)

    def wants_lines(self, path: bytes) -> bool:
        return not self.full and (not self._resume_at[0] or path_order(path) >= self._resume_at[0])

    def room(self) -> int:
        most = self._params.max_results
        return UNLIMITED if most is None else min(most - self._taken, UNLIMITED)

    def row_prefix(self, shown: bytes, is_named_path: bool) -> bytes | None:
        params = self._params
        if (
            self.full
            or (params.cursor and not self._taken)
            or params.only_matching
            or params.replace is not None
            or (params.files_only and (params.before_context or params.after_context))
        ):
            return None
        if self._already_relative:
            return shown
        if not is_named_path:
            return None
        return self.relative(shown + b"x")[:-1] if shown[-1:] in b"/" else self.relative(shown)

    def encoded_rows(self, rows: EncodedRows) -> bool:
        json, count, matches, without_spans, last, context_through = rows
        if not json.isascii() and readable(json)[1]:
            return False
        self.total += matches
        self._taken += matches
        self._last, self._unfinished = last, (last[0], context_through)
        if self._emit and not without_spans:
            self._hold([cast(Row, msgspec.Raw(json))], count, len(json))
            return True
        decoded = ROWS.decode(b"[%b]" % json)
        if without_spans:
            if self.row_count + without_spans > QUICK_SPANS:
                self._job.spend(costs.UNBOUNDED)
            lacking = [row for row in decoded if not row.spans and row.type == "match"]
            lines = [row.content.encode() for row in lacking]
            for row, spans in zip(lacking, self._matcher.spans_of_lines(lines, self._job), strict=True):
                row.spans = spans
        self._hold(decoded, count, ROW_BYTES * count + len(json))
        return True

    def overflowed(self) -> None:
        self.full, self.need = True, Need.TOTAL

    def begin(self, path: bytes, binary: BinaryMode) -> None:
        self._path, self._binary = path, binary
        self._name: tuple[str, str | None] | None = None
        self._total_before = self.total
        self._nul: int | None = None
        # Lines of this file up to here are on earlier pages.
        self._sent_through = 0.0
        if self._resume_at[0] and (order := path_order(path)) <= self._resume_at[0]:
            whole_file = order < self._resume_at[0] or self._params.files_only
            self._sent_through = float("inf") if whole_file else self._resume_at[1]
        self._context_through = self._unfinished[1] if path == self._unfinished[0] else 0

    def matched(self, text: bytes, start: int, end: int, line_number: int, offset: int) -> bool:
        if not self._matcher.multiline:
            self._match(text[start:end], line_number, None, lead_in(text, start))
            return True
        spans = [
            span
            for span in self._matcher.spans(text, start, min(len(text), end + LOOK_AHEAD), self._job)
            if span[0] < end
        ]
        first = 0
        for number, line in enumerate(_lines(text[start:end]), line_number):
            stop = start + len(line)
            while first < len(spans) and spans[first][1] <= start > spans[first][0]:
                first += 1
            last = first
            while last < len(spans) and spans[last][0] < stop:
                last += 1
            width = len(_content(line))
            here = [
                (min(max(low - start, 0), width), min(high - start, width)) for low, high in spans[first:last]
            ]
            self._match(line, number, here)
            start = stop
        return True

    def context(self, text: bytes, start: int, end: int, line_number: int, offset: int) -> bool:
        if not (self.full or self._to_skip or self._params.files_only):
            for number, line in enumerate(_lines(text[start:end]), line_number):
                if number > self._sent_through and self._context_belongs(number):
                    self._add("context", number, _content(line), [])
        return True

    def binary_data(self, offset: int) -> None:
        self._nul = offset

    def finish(self, bytes_searched: int) -> None:
        if self._nul is not None and self._binary == "quit" and self.total > self._total_before:
            self.failed(self._path, f"stopped searching a binary file at the NUL byte at offset {self._nul}")

    def totalled(self, lines: int) -> None:
        self.total += lines
        self._unfinished = (b"", 0)

    def _context_belongs(self, number: int) -> bool:
        """Context that only leads up to a match goes on that match's page."""
        if number <= self._context_through or self._params.passthru:
            return bool(self._taken or self._resume_at[0] or not self._after.results)
        return self._taken != self._params.max_results

    def _match(
        self, line: bytes, number: int, spans: list[tuple[int, int]] | None, lead: bytes = b""
    ) -> None:
        params = self._params
        self.total += 1
        if (
            self.full
            or number <= self._sent_through
            or (params.files_only and self.total > self._total_before + 1)
        ):
            return
        self._context_through = number + params.after_context
        if not self._take():
            if self.full:
                self.overflowed()
            return
        content = _content(line)
        # Without `crlf`, a carriage return is part of the line that the pattern sees.
        seen, first = lead + without_line_end(line, params.crlf), len(lead)
        if params.replace is not None and spans is None:
            edits = self._matcher.replacements(seen, first, len(seen), os.fsencode(params.replace), self._job)
            edits = [(low - first, high - first, new) for low, high, new in edits]
            content, spans = apply_edits(line[: max(len(content), edits[-1][1] if edits else 0)], edits)
        elif spans is None:
            spans = [
                (low - first, high - first)
                for low, high in self._matcher.spans(seen, first, len(seen), self._job)
            ]
            if spans and spans[-1][1] > len(content):
                spans = [(min(low, len(content)), min(high, len(content))) for low, high in spans]
        if params.only_matching and spans:
            for low, high in spans:
                self._add("match", number, content[low:high], [(0, high - low)])
        else:
            self._add("match", number, content, spans)

    def _add(
        self, kind: Literal["match", "context"], number: int, content: bytes, spans: list[tuple[int, int]]
    ) -> None:
        if self._name is None:
            self._name = readable(self.relative(self._path))
        text, exact = readable(content)
        self._last = (self._path, number)
        self._hold(
            [Row(kind, self._name[0], number, text, spans, self._name[1], exact)], 1, ROW_BYTES + len(content)
        )

    def _hold(self, rows: list[Row], count: int, size: int) -> None:
        self.rows += rows
        self.row_count += count
        self._held += size
        if self._held >= EMIT_BYTES:
            self._job.spend(costs.UNBOUNDED)
            if self._emit:
                self._emit(self.rows, self.row_count - self.emitted)
                self.rows, self.emitted, self._held = [], self.row_count, 0


class CountPage(Page):
    def __init__(
        self,
        params: SearchParams,
        matcher: Matcher,
        source: Snapshot,
        job: Job,
        emit: Emit | None,
    ) -> None:
        super().__init__(params, matcher, source, job, emit)
        self._each_match = (params.count_matches or params.only_matching) and not params.invert_match
        self.need = Need.LINES if self._each_match else Need.COUNTS
        self.every_file = params.files_without_match or params.include_zero

    def begin(self, path: bytes, binary: BinaryMode) -> None:
        self._path, self._binary = path, binary
        self._lines = self._count = 0
        self._dropped = False

    def matched(self, text: bytes, start: int, end: int, line_number: int, offset: int) -> bool:
        self._lines += text.count(b"\n", start, end - 1) + 1
        if self._matcher.multiline or self._each_match:
            stop = end if self._matcher.multiline else end - text.endswith(b"\n", start, end)
            self._count += max(1, len(self._matcher.spans(text, start, stop, self._job)))
        else:
            self._count += 1
        return True

    def binary_data(self, offset: int) -> None:
        self._dropped = self._binary == "quit"

    def finish(self, bytes_searched: int) -> None:
        if not self._dropped:
            self.total += self._lines
            self._add(self._path, self._count)

    def counted(self, paths: list[bytes], counts: list[int]) -> None:
        self.total += sum(counts)
        for path, count in zip(paths, counts, strict=True):
            if self.full:
                break
            self._add(path, count)

    def _add(self, path: bytes, count: int) -> None:
        wanted = not count if self._params.files_without_match else count or self.every_file
        if wanted and (not self._resume_at[0] or path_order(path) > self._resume_at[0]) and self._take():
            name, exact = readable(self.relative(path))
            self.counts.append(FileCount(name, count, exact))
            self._last = (path, 0)
            if len(self.counts) * ROW_BYTES > EMIT_BYTES:
                self._job.spend(costs.UNBOUNDED)


def _lines(text: bytes) -> list[bytes]:
    """Split at line feeds alone, keeping them."""
    return BytesIO(text).readlines()


def _content(line: bytes) -> bytes:
    return without_line_end(line, crlf=True)
