"""Walks a batch of hits, sets the printer's fields for each file and line, and runs the format's programs."""

from ctypes import sizeof
from typing import Any

from tgrepd_engine.kernels.output.interpreted import (
    Printer,
    byte_at,
    copy,
    file_at,
    line_at,
    printer_at,
    span_at,
)
from tgrepd_engine.kernels.output.layout import ONLY_MATCHES, PER_MATCH, WHOLE
from tgrepd_engine.kernels.output.line_text import (
    clip_content,
    content_end,
    first_span_past,
    put_part,
    put_whole,
    trimmed,
)
from tgrepd_engine.kernels.output.programs import run
from tgrepd_engine.kernels.search.layout import BINARY, CONTEXT, CUT_AT_NUL, ENDS, HIDDEN, Span

SPAN_BYTES = sizeof(Span)


def _begin_row(printer: Printer, column: int, offset: int, first_span: int, span_stop: int) -> None:
    """Write what comes ahead of a line's text, or the whole row if the format prints no text itself."""
    printer.column, printer.offset = column, offset
    printer.rows += 1
    printer.next_span, printer.span_stop = first_span, span_stop
    run(printer, printer.on_context if printer.is_context else printer.on_match)


def _write_row(
    printer: Printer, start: int, end: int, column: int, offset: int, first_span: int, span_stop: int
) -> None:
    if not printer.prints_text:
        printer.line, printer.line_stop = start, end
        printer.content, printer.content_end = start, content_end(printer, start, end)
        if printer.max_columns:
            printer.next_span, printer.span_stop = first_span, span_stop
            clip_content(printer)
            first_span, span_stop = printer.next_span, printer.span_stop
    _begin_row(printer, column, offset, first_span, span_stop)
    if printer.prints_text:
        put_whole(printer, start, end)


def _write_single(printer: Printer, start: int, end: int, offset: int) -> None:
    count = printer.span_count
    if printer.repeat == WHOLE or not count:
        _write_row(
            printer, start, end, span_at(printer.line_spans, 0).start + 1 if count else 0, offset, 0, count
        )
        return
    for index in range(count):
        span = span_at(printer.line_spans, index)
        left, right = start, end
        if printer.repeat == ONLY_MATCHES:
            left, right = min(start + span.start, end), min(start + span.end, end)
        _write_row(printer, left, right, span.start + 1, offset + span.start, index, index + 1)
        if printer.stopped:
            return


def _write_part(printer: Printer, line: int, line_end: int, offset: int) -> None:
    """A line of a multiline match at `offset`. As in ripgrep, columns count from the match's first line."""
    base, count = printer.base, printer.span_count
    start = trimmed(printer, line, line_end)
    end = content_end(printer, start, line_end)
    if printer.repeat == WHOLE:
        _begin_row(printer, span_at(printer.line_spans, 0).start + 1, offset + line - base, 0, count)
        put_part(printer, start, line_end, True)
        return
    printer.next_span, printer.span_stop = 0, count
    per_match = printer.repeat == PER_MATCH
    for index in range(first_span_past(printer, line - 1 if per_match else start, not per_match), count):
        span = span_at(printer.line_spans, index)
        left, right = base + span.start, base + span.end
        if left >= line_end or printer.stopped:
            return
        if per_match and right > line:
            _begin_row(printer, left - line + 1, offset + line - base, index, index + 1)
            put_part(printer, start, end, False)
        elif not per_match and max(left, start) < min(right, end):
            _begin_row(printer, span.start + 1, offset + span.start, 0, count)
            put_part(printer, max(left, start), min(right, end), False)


def _write_multiline(printer: Printer, start: int, end: int, offset: int) -> None:
    line = start
    while line < end:
        line_end = line + 1
        while line_end < end and byte_at(line_end - 1) != printer.terminator:
            line_end += 1
        if printer.span_count:
            _write_part(printer, line, line_end, offset)
        else:
            _write_single(printer, line, line_end, offset + line - start)
        line = line_end
        printer.line_number += 1


def _rewrite(printer: Printer, start: int, end: int) -> int:
    """Put the line in `work` with its replacements, which become its spans. Returns where it ends."""
    target: int = printer.work
    copied = start
    for index in range(printer.span_count):
        old, new = (
            span_at(printer.line_spans, index),
            span_at(printer.replacements, printer.first_span + index),
        )
        span = span_at(printer.work_spans, index)
        target = copy(target, copied, start + old.start)
        span.start = target - printer.work
        target = copy(target, printer.text + new.start, printer.text + new.end)
        span.end = target - printer.work
        copied = min(start + old.end, end)
    printer.line_spans = printer.work_spans
    return copy(target, copied, end)


def _write_line(printer: Printer, line: Any) -> None:
    # `-v --stop-on-nonmatch` can pass over a line, but ripgrep never marks a gap before trailing context.
    if printer.has_lines and line.offset != printer.next_offset and line.flags != CONTEXT:
        run(printer, printer.on_gap)
    if line.flags & HIDDEN:
        return
    if not printer.has_lines:
        run(printer, printer.on_first_line)
        printer.has_lines = 1
    start, end = printer.text + line.start, printer.text + line.end
    printer.next_offset = line.offset + end - start
    printer.line_number, printer.is_context = line.number, line.flags & CONTEXT
    printer.first_span, printer.span_count = line.first_span, line.span_stop - line.first_span
    printer.line_spans = printer.spans + SPAN_BYTES * line.first_span
    if printer.rewrites_lines and printer.span_count:
        start, end = printer.work, _rewrite(printer, start, end)
    printer.base = start
    if printer.is_multiline and not printer.is_context:
        _write_multiline(printer, start, end, line.offset)
    else:
        _write_single(printer, start, end, line.offset)


def _end_file(printer: Printer, file: Any) -> None:
    printer.matched_lines, printer.matches = file.matched_lines, file.matches
    printer.bytes_searched, printer.nul_offset = file.bytes_searched, file.nul_offset
    printer.is_cut, printer.is_binary = file.flags & CUT_AT_NUL, file.flags & (CUT_AT_NUL | BINARY)
    printer.files_ended += 1
    if file.matched_lines:
        printer.files_with_any_match += 1
        printer.files_with_whole_match += not printer.is_cut
        if printer.is_binary:
            run(printer, printer.on_binary)
    printer.bytes_printed = printer.flushed + printer.used - printer.written_before
    printer.total_matched_lines += file.matched_lines
    printer.total_matches += file.matches
    printer.total_bytes_printed += printer.bytes_printed
    run(printer, printer.on_file_end)
    printer.has_lines, printer.written_before = 0, printer.flushed + printer.used


def write_hits(printer_address: Any, files: int, file_count: int, lines: int, first: int, stop: int) -> int:
    """Write a batch's files, with those of their lines that lie from `first` to `stop`."""
    printer = printer_at(printer_address, 0)
    line_stop = 0
    for index in range(file_count):
        file = file_at(files, index)
        printer.path, printer.path_end = printer.text + file.path_start, printer.text + file.path_end
        printer.link, printer.link_end = printer.text + file.link_start, printer.text + file.link_end
        printer.has_link = file.link_end - file.link_start
        line_start, line_stop = line_stop, line_stop + file.line_count
        for number in range(max(line_start, first), min(line_stop, stop)):
            _write_line(printer, line_at(lines, number))
            if printer.stopped:
                return 0
        if file.flags & ENDS:
            _end_file(printer, file)
    return 0
