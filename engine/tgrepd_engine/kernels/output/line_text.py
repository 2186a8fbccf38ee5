"""The text of one printed line: trimmed, coloured, and cut or omitted when it is too long.

Positions are addresses. The spans in question are the printer's from `next_span` to `span_stop`.
"""

from tgrepd_engine.kernels.layout import RETURN
from tgrepd_engine.kernels.output.interpreted import Printer, ask, byte_at, is_plain_ascii, put, span_at
from tgrepd_engine.kernels.output.layout import MEASURE_PREVIEW
from tgrepd_engine.kernels.output.programs import run

LONGEST_CHARACTER = 4
# Every blank is a lower byte than this.
PAST_BLANKS = ord(" ") + 1


def trimmed(printer: Printer, start: int, end: int) -> int:
    """Where the line starts once it is trimmed."""
    blanks = printer.blanks
    while blanks and start < end and byte_at(start) < PAST_BLANKS and blanks >> byte_at(start) & 1:
        start += 1
    return start


def content_end(printer: Printer, start: int, end: int) -> int:
    if start == end or byte_at(end - 1) != printer.terminator:
        return end
    return end - 2 if printer.crlf and end - start > 1 and byte_at(end - 2) == RETURN else end - 1


def first_span_past(printer: Printer, place: int, by_end: bool) -> int:
    """The first span that ends past a place, or that starts past it."""
    low: int = printer.next_span
    high = printer.span_stop
    while low < high:
        middle = (low + high) >> 1
        span = span_at(printer.line_spans, middle)
        if printer.base + (span.end if by_end else span.start) > place:
            high = middle
        else:
            low = middle + 1
    return low


def _character_start(at: int, floor: int) -> int:
    while at > floor and byte_at(at) & 0xC0 == 0x80:
        at -= 1
    return at


def clip_content(printer: Printer) -> None:
    """Keep `max_columns` bytes of the content and their spans, round the first match if that is later."""
    start, end, width = printer.content, printer.content_end, printer.max_columns
    printer.clipped = int(end - start > width)
    if not printer.clipped:
        return
    low = start
    if printer.next_span < printer.span_stop:
        span = span_at(printer.line_spans, printer.next_span)
        if printer.base + span.end > start + width:
            low = printer.base + span.start - max(width - (span.end - span.start), 0) // 2
    low = max(min(low, end - width), start)
    low = _character_start(low, max(low - LONGEST_CHARACTER + 1, start))
    high = low + width
    if high < end:
        high = _character_start(high, max(high - LONGEST_CHARACTER + 1, low))
    printer.content, printer.content_end = low, high
    printer.clipped_before, printer.clipped_after = low - start, end - high
    printer.span_stop = first_span_past(printer, high - 1, False)


def _is_long(printer: Printer, length: int) -> bool:
    return bool(0 < printer.max_columns < length)


def _put_painted(printer: Printer, start: int, end: int, highlights: bool) -> None:
    """The line in colour, without its line end. Matches that touch share one escape."""
    end = content_end(printer, start, end)
    if not printer.unpaint or printer.next_span == printer.span_stop:
        put(printer, start, end)
        return
    highlight = printer.paint_line if highlights else 0
    run(printer, highlight)
    in_match = False
    for index in range(first_span_past(printer, start, True), printer.span_stop):
        span = span_at(printer.line_spans, index)
        left, right = max(printer.base + span.start, start), min(printer.base + span.end, end)
        if left >= end:
            break
        if left < right:
            if in_match and start < left:
                run(printer, highlight or printer.unpaint)
            if start < left or not in_match:
                put(printer, start, left)
                run(printer, printer.paint_match)
            put(printer, left, right)
            start, in_match = right, True
    if in_match:
        run(printer, highlight or printer.unpaint)
    put(printer, start, end)
    if highlight:
        run(printer, printer.unpaint)


def _put_shortened(printer: Printer, start: int, end: int) -> None:
    if not printer.previews:
        run(printer, printer.on_omitted)
        return
    cut = min(start + printer.max_columns, end)
    if not is_plain_ascii(start, min(cut + 1, end)):
        cut = start + ask(printer, MEASURE_PREVIEW, start, end)
    _put_painted(printer, start, cut, not printer.is_context)
    left_out = first_span_past(printer, end - 1, False) - first_span_past(printer, cut - 1, False)
    printer.matches_left_out, printer.is_plural = left_out, int(left_out != 1)
    run(printer, printer.on_preview)


def put_part(printer: Printer, start: int, end: int, highlights: bool) -> None:
    """One of the lines of a multiline match, already trimmed."""
    if _is_long(printer, end - start):
        _put_shortened(printer, start, end)
    else:
        _put_painted(printer, start, end, highlights)
    run(printer, printer.line_end)


def put_whole(printer: Printer, line: int, end: int) -> None:
    """A line, or one match of it. As in ripgrep, its length counts before trimming only in colour."""
    start = trimmed(printer, line, end)
    if printer.paints_matches and printer.next_span < printer.span_stop:
        if _is_long(printer, end - line):
            _put_shortened(printer, start, end)
        else:
            _put_painted(printer, start, end, not printer.is_context)
    elif _is_long(printer, end - start):
        # ripgrep here counts all of the line's spans from wherever this text starts.
        base = printer.base
        printer.base, printer.next_span, printer.span_stop = start, 0, printer.span_count
        _put_shortened(printer, start, end)
        printer.base = base
    else:
        put(printer, start, end)
        if start < end and byte_at(end - 1) == printer.terminator:
            return
    run(printer, printer.line_end)
