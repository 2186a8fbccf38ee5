"""Where a pattern's matches are in one line, and what replaces each.

A line comes without its line feed: `line[length]` is one. MARGIN bytes on either side are readable, and mean
nothing. Under `--crlf`, a carriage return at its end is not looked at.
"""

from tgrepd_engine.kernels.machine import Record, bytes_at, entry_point, kernel
from tgrepd_engine.kernels.pattern.asking import ask
from tgrepd_engine.kernels.pattern.layout import FIND_SPANS, REPLACE
from tgrepd_engine.kernels.pattern.records import matching_at, query_at

RETURN = ord("\r")


@kernel
def _visible_length(query: Record, line: int, length: int) -> int:
    return length - 1 if query.crlf and length and bytes_at(line)[length - 1] == RETURN else length


@kernel
def find_spans(matching: Record, line: int, length: int, target: int, room: int) -> int:
    """Write up to `room` pairs of int32: each match's start and end.

    Returns how many there are, even if more than `room`; or STOPPED or ONLY_SEARCHER.
    """
    matching.line_serial += 1
    length = _visible_length(query_at(matching.query, 0), line, length)
    return ask(matching, FIND_SPANS, line, length, target, room)


@kernel
def write_replacement(
    matching: Record, line: int, length: int, start: int, end: int, target: int, room: int
) -> int:
    """Write up to `room` bytes of what replaces a span that `find_spans` gave.

    Returns its length, even if more than `room`; or STOPPED or ONLY_SEARCHER.
    """
    length = _visible_length(query_at(matching.query, 0), line, length)
    matching.start, matching.end = start, end
    return ask(matching, REPLACE, line, length, target, room)


@entry_point
def list_spans(matching: int, line: int, length: int, target: int, room: int) -> int:
    return find_spans(matching_at(matching, 0), line, length, target, room)


@entry_point
def replace_span(matching: int, line: int, length: int, start: int, end: int, target: int, room: int) -> int:
    return write_replacement(matching_at(matching, 0), line, length, start, end, target, room)
