"""Runs one of a format's programs."""

from tgrepd_engine.kernels.output.interpreted import (
    Printer,
    is_utf8,
    operation_at,
    put,
    put_base64,
    put_number,
    put_quoted,
    span_at,
    word_at,
)
from tgrepd_engine.kernels.output.layout import (
    CONSTANT,
    END,
    NUMBER,
    QUOTED,
    SKIP,
    SKIP_UNLESS_SET,
    SKIP_UNLESS_SPAN,
    SKIP_UNLESS_UTF8,
    TEXT,
)


def _take_span(printer: Printer, start: int, end: int) -> bool:
    """Move on to the next span, as far as it lies in a text. False if there is none."""
    index = printer.next_span
    if index >= printer.span_stop:
        return False
    span = span_at(printer.line_spans, index)
    printer.match = min(max(printer.base + span.start, start), end)
    printer.match_end = min(max(printer.base + span.end, start), end)
    printer.match_start_offset, printer.match_end_offset = printer.match - start, printer.match_end - start
    if printer.replacements:
        new = span_at(printer.replacements, printer.first_span + index)
        printer.replacement, printer.replacement_end = printer.text + new.start, printer.text + new.end
    printer.next_span = index + 1
    printer.more_spans = printer.span_stop - index - 1
    return True


def run(printer: Printer, at: int) -> None:
    while True:
        operation = operation_at(printer.operations, at)
        code, at = operation.code, at + 1
        if code == CONSTANT:
            start = printer.constants + operation.operand
            put(printer, start, start + operation.extent)
            continue
        if code == END:
            return
        field = printer.address + operation.operand
        value = word_at(field)
        if code == NUMBER:
            put_number(printer, value)
        elif code == TEXT:
            put(printer, value, word_at(field + 8))
        elif code == QUOTED:
            put_quoted(printer, value, word_at(field + 8))
        elif code == SKIP:
            at += operation.extent
        elif code == SKIP_UNLESS_SET:
            at += 0 if value else operation.extent
        elif code == SKIP_UNLESS_UTF8:
            at += 0 if is_utf8(value, word_at(field + 8)) else operation.extent
        elif code == SKIP_UNLESS_SPAN:
            at += 0 if _take_span(printer, value, word_at(field + 8)) else operation.extent
        else:
            put_base64(printer, value, word_at(field + 8))
