"""Kernels that write lines as the JSON of `tgrepd_protocol.search.Row`, with the spans of their matches."""

from tgrepd_engine.kernels.files.records import names_at
from tgrepd_engine.kernels.machine import Record, bytes_at, entry_point, kernel, lowest_bit, words_at, writer
from tgrepd_engine.kernels.output.layout import LONGEST_ROW_LINE, ROWS_PER_CALL_BYTES
from tgrepd_engine.kernels.output.records import rows_at
from tgrepd_engine.kernels.output.render import print_number
from tgrepd_engine.kernels.pattern.match import advance
from tgrepd_engine.kernels.pattern.records import arm_at, query_at
from tgrepd_engine.kernels.search.layout import CONTEXT, UNTERMINATED
from tgrepd_engine.kernels.search.records import line_at

TAB, LINE_FEED, RETURN, QUOTE, BACKSLASH = b'\t\n\r"\\'
# Trying every start can take quadratic time. After this many steps a byte, the regex engine does better.
EFFORT_PER_BYTE = 80

_match_begins = writer(b'{"type":"match","file":"')
_context_begins = writer(b'{"type":"context","file":"')
_number_begins = writer(b'","line":')
_content_begins = writer(b',"content":"')
_spans_begin = writer(b'","spans":[')
_row_ends = writer(b"]},")
_span_begins, _comma, _span_ends = writer(b"["), writer(b","), writer(b"],")
_tab, _control, _backslash = writer(b"\\t"), writer(b"\\u00"), writer(b"\\")


@kernel
def _quote(target: int, text: int, length: int) -> int:
    """This and the other writers return where they ended."""
    for at in range(length):
        byte = bytes_at(text)[at] + 0
        if byte == TAB:
            target = _tab(target)
            continue
        if byte < 32:
            target = _control(target) + 1
            bytes_at(target)[-1] = 48 + (byte >> 4)
            byte = (48 if byte & 15 < 10 else 87) + (byte & 15)
        elif byte in (QUOTE, BACKSLASH):
            target = _backslash(target)
        bytes_at(target)[0] = byte
        target += 1
    return target


@kernel
def _longest_match(arm: Record, text: int, start: int, length: int) -> tuple[int, int]:
    """Where the arm's longest match from `start` ends (0 if it has none), and how far the attempt went."""
    data, automaton = bytes_at(text), arm.automaton
    at, end, state = start - arm.left, 0, 0
    while at <= length and (state or at == start - arm.left):
        state = advance(automaton, state, at == start - arm.left, data[at] if at >= 0 else LINE_FEED)
        at += 1
        if state & automaton.last:
            end = at - arm.right
    return end, at


@kernel
def _write_spans(target: int, query: Record, text: int, length: int, width: int) -> int:
    """The matches in a line, cut off at `width`. Writes nothing if the arms cannot tell."""
    data, began = bytes_at(text), target
    if query.loose:
        high = 0
        for at in range(length):
            high |= data[at]
        if high & 0x80:
            return began
    start, effort = 0, EFFORT_PER_BYTE * length
    while start < length:
        end, arms = 0, query.starters[data[start]]
        while arms and not end:
            end, reached = _longest_match(arm_at(query.arms, lowest_bit(arms)), text, start, length)
            effort -= reached - start
            arms &= arms - 1
        if effort < 0:
            return began
        if end:
            target = _span_begins(target)
            target = _comma(target + print_number(target, min(start, width)))
            target = _span_ends(target + print_number(target, min(end, width)))
        start = max(start + 1, end)
    return target - (target > began)


@entry_point
def write_rows(
    rows_address: int, query_address: int, lines: int, text: int, names_address: int, prefix: int, target: int
) -> int:
    """Write rows with commas between, and return their length. See `layout.Rows`.

    A path is `prefix`, and then the file's name less its first `cut` bytes.
    """
    rows, query, names = rows_at(rows_address, 0), query_at(query_address, 0), names_at(names_address, 0)
    starts, began = words_at(names.starts), target
    rows.count = rows.matches = rows.without_spans = 0
    while rows.next < rows.stop:
        line = line_at(lines, rows.next)
        position, length, is_match = line.position + 0, line.end - line.start - 1, not line.flags & CONTEXT
        same_file = position == rows.last_position
        if rows.one_per_file and same_file:
            rows.next += 1
            continue
        # Context that only leads up to a match goes on that match's page.
        if rows.matches == rows.room and (is_match or not same_file or line.number > rows.context_through):
            rows.overflowed = 1
            break
        if length > LONGEST_ROW_LINE or target - began > ROWS_PER_CALL_BYTES:
            break
        content = text + line.start
        width = length - (
            length > 0 and bytes_at(content)[length - 1] == RETURN and not line.flags & UNTERMINATED
        )
        end = _match_begins(target) if is_match else _context_begins(target)
        name = starts[position] + rows.cut
        end = _quote(
            _quote(end, prefix, rows.prefix_length), names.text + name, starts[position + 1] - 1 - name
        )
        end = _number_begins(end)
        end = _content_begins(end + print_number(end, line.number))
        end = spans = _spans_begin(_quote(end, content, width))
        if is_match:
            if query.gives_spans and not query.invert:
                end = _write_spans(spans, query, content, length, width)
            if end == spans and not query.invert:
                # The row lacks the carriage return, which the regex engine would have to see.
                if width < length:
                    break
                rows.without_spans += 1
            rows.matches += 1
            rows.context_through = line.number + query.after
        target = _row_ends(end)
        rows.last_position, rows.last_number = position, line.number
        rows.count += 1
        rows.next += 1
    return max(target - began - 1, 0)
