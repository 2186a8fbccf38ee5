"""Gives a sink the lines that the kernels found: as finished rows where it takes them, else one by one."""

import struct
from typing import NamedTuple

from tgrepd_engine.kernels.output import layout as output_layout
from tgrepd_engine.kernels.output.calls import write_rows
from tgrepd_engine.kernels.scratch import Scratch
from tgrepd_engine.kernels.search import layout
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.search.query import Query
from tgrepd_engine.search.searcher import binary_mode
from tgrepd_engine.search.sink import EncodedRows, Need, Sink
from tgrepd_engine.workspace.table import FileSet
from tgrepd_protocol.search import SearchParams

FOUND, LINE = struct.Struct("4q"), struct.Struct("2q4i")
QUICK_LINES = 600
LINES_PER_CHECK = 256


class Lines(NamedTuple):
    """Arrays of `layout.Found` and `layout.Line`, and the text. `total` includes lines not kept."""

    files: bytes
    records: bytes
    text: bytes
    total: int


class LineSender:
    def __init__(self, params: SearchParams, query: Query, sink: Sink, job: Job) -> None:
        self._params, self._query, self._sink, self._job = params, query, sink, job
        self._sent_singly = 0

    def send(self, span: FileSet, lines: Lines) -> None:
        """Whatever the sink does not want of them, it gets as a total."""
        sink = self._sink
        sent, matches = self._send_rows(span, lines)
        if sent * LINE.size < len(lines.records) or sink.every_file:
            stop = 0
            for position, _, _, line_count in FOUND.iter_unpack(lines.files):
                if sink.done or sink.need is Need.TOTAL:
                    break
                first, stop = max(stop, sent), stop + line_count
                if (first < stop or sink.every_file) and sink.wants_lines(path := span.shown_at(position)):
                    records = lines.records[first * LINE.size : stop * LINE.size]
                    matches += self._send_file(path, span.explicit, records, lines.text)
                    sink.finish(int(span.sizes[position - span.low]) if sink.tallies else 0)
        sink.totalled(lines.total - matches)

    def _send_rows(self, span: FileSet, lines: Lines) -> tuple[int, int]:
        """Returns how many lines that dealt with, and how many matches the sink took."""
        sink, names = self._sink, span.table.names
        if not lines.records or (prefix := sink.row_prefix(span.prefix, span.table.is_catalog)) is None:
            return 0, 0
        rows = output_layout.Rows(
            len(lines.records) // LINE.size, len(prefix), span.cut, self._params.files_only, -1
        )
        sources = self._query.record, lines.records, lines.text, names.record, prefix
        sent = matches = 0
        while sent < rows.stop and not rows.overflowed:
            self._job.check()
            rows.room = sink.room()
            with Scratch.borrow() as scratch:
                target = scratch.spare(output_layout.ROWS_ROOM)
                json = scratch.spared(target, write_rows(rows, *sources, target))
            if json:
                last = span.shown_at(rows.last_position), rows.last_number
                if not sink.encoded_rows(
                    EncodedRows(
                        json, rows.count, rows.matches, rows.without_spans, last, rows.context_through
                    )
                ):
                    return sent, matches
            elif rows.next == sent:
                break
            sent, matches = rows.next, matches + rows.matches
        if rows.overflowed:
            sink.overflowed()
        return sent, matches

    def _send_file(self, path: bytes, explicit: bool, records: bytes, text: bytes) -> int:
        """Returns how many matching lines the sink took."""
        sink, params = self._sink, self._params
        has_context = params.before_context or params.after_context
        sink.begin(path, binary_mode(params, explicit))
        matches, previous = 0, None
        for number, offset, start, end, _, flags in LINE.iter_unpack(records):
            if has_context and previous is not None and number != previous + 1:
                sink.context_break()
            previous = number
            self._sent_singly += 1
            if not self._sent_singly % LINES_PER_CHECK:
                self._job.check()
            if self._sent_singly == QUICK_LINES:
                self._job.spend(costs.UNBOUNDED)
            send = sink.context if flags & layout.CONTEXT else sink.matched
            matches += not flags & layout.CONTEXT
            if flags & layout.UNTERMINATED:
                more = send(text[start : end - 1], 0, end - 1 - start, number, offset)
            else:
                more = send(text, start, end, number, offset)
            if not more or sink.need is Need.TOTAL:
                break
        return matches
