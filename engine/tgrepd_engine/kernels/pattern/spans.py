"""Where a pattern's matches are in one line, and what replaces each: by the arms, the DFA, or else Python.

A line comes without its line feed: `line[length]` is one. MARGIN bytes on either side are readable, and mean
nothing. Under `--crlf`, a carriage return at its end is not looked at. For a query across lines, the "line"
is any text.
"""

from tgrepd_engine.kernels.machine import (
    LANES,
    Record,
    entry_point,
    first_lanes,
    has_non_ascii,
    ints_at,
    kernel,
    lowest_bit,
    memmove,
)
from tgrepd_engine.kernels.pattern.arms import match_from, possible_starts
from tgrepd_engine.kernels.pattern.asking import ask, must_stop
from tgrepd_engine.kernels.pattern.layout import (
    BYTE_WORK,
    FIND_SPANS,
    NO_MATCH,
    ONLY_DFA,
    ONLY_PYTHON,
    REPLACE,
    STOPPED,
)
from tgrepd_engine.kernels.pattern.records import arm_at, cache_at, matching_at, part_at, query_at
from tgrepd_engine.kernels.pattern.trace import begin_trace, next_by_dfa, trace_groups, visible_length

# Trying every start can take quadratic time. Past this many steps, the DFA does better.
STEPS_PER_BYTE, STEPS_PER_LINE = 3, 2048
# In place of those steps, once the DFA has taken over.
TRACING = -1
# How far around a span its assertions can see.
LONGEST_CHARACTER = 4


@kernel
def _next_by_arms(matching: Record, line: int, at: int, length: int, non_ascii: bool) -> tuple[int, int]:
    """At the leftmost place from `at` on where any arm matches, the first such arm's match."""
    query = query_at(matching.query, 0)
    while at < length:
        nearest, end = min(LANES, length - at), 0
        for number in range(query.arm_count):
            arm = arm_at(query.arms, number)
            starts = possible_starts(arm, line, at, non_ascii) & first_lanes(nearest)
            while starts:
                offset = lowest_bit(starts)
                found, reached = match_from(arm, line, at + offset, length)
                steps = reached - at - offset
                if must_stop(matching, BYTE_WORK * steps):
                    return STOPPED, 0
                matching.steps_left -= steps
                if matching.steps_left < 0:
                    return ONLY_DFA, 0
                if found:
                    nearest, end = offset, found
                    break
                starts &= starts - 1
        if must_stop(matching, LANES * query.arm_count):
            return STOPPED, 0
        if end:
            # An arm that admits too much is right where the match and its neighbours are ASCII.
            low, high = max(at + nearest - 1, 0), min(end + 1, length)
            is_doubtful = non_ascii and query.approximate and has_non_ascii(line + low, high - low)
            return ONLY_DFA if is_doubtful else at + nearest, end
        at += LANES
    return NO_MATCH, 0


@kernel
def begin_matches(matching: Record, line: int, length: int) -> bool:
    """Get ready for `next_match`, and return what it needs to know of the text."""
    query = query_at(matching.query, 0)
    matching.steps_left = STEPS_PER_LINE + STEPS_PER_BYTE * length
    return bool(query.approximate and has_non_ascii(line, length))


@kernel
def next_match(
    matching: Record, line: int, at: int, length: int, non_ascii: bool, afresh: bool
) -> tuple[int, int]:
    """The start and end of the first match from `at` on; with `afresh`, as if the text began there.

    In place of the start come NO_MATCH, ONLY_PYTHON or STOPPED.
    """
    if matching.steps_left != TRACING:
        if query_at(matching.query, 0).gives_spans:
            floor = at if afresh else 0
            start, end = _next_by_arms(matching, line + floor, at - floor, length - floor, non_ascii)
            if start != ONLY_DFA:
                return start if start < 0 else floor + start, floor + end
        matching.steps_left = TRACING
        failure = begin_trace(matching, line, length, has_non_ascii(line, length), at)
        if failure:
            return failure, 0
    return next_by_dfa(matching, at, afresh)


@kernel
def find_spans(matching: Record, line: int, length: int, target: int, room: int) -> int:
    """Write up to `room` pairs of int32: each match's start and end.

    Returns how many there are, even if more than `room`; or STOPPED.
    """
    matching.line_serial += 1
    length = visible_length(query_at(matching.query, 0), line, length)
    non_ascii, pairs = begin_matches(matching, line, length), ints_at(target)
    at, count, previous_end = 0, 0, -1
    while True:
        start, end = next_match(matching, line, at, length, non_ascii, False)
        if start == ONLY_PYTHON:
            return ask(matching, FIND_SPANS, line, length, target, room)
        if start < 0:
            return count if start == NO_MATCH else start
        # An empty match that touches the one before is not reported.
        if start < end or end != previous_end:
            if count < room:
                pairs[2 * count], pairs[2 * count + 1] = start, end
            count, previous_end = count + 1, end
        at = end + (start == end)


@kernel
def _append(target: int, used: int, room: int, source: int, length: int) -> int:
    if used < room:
        memmove(target + used, source, min(length, room - used))
    return used + length


@kernel
def write_replacement(
    matching: Record, line: int, length: int, start: int, end: int, target: int, room: int
) -> int:
    """Write up to `room` bytes of what replaces a span that `find_spans` gave.

    Returns its length, even if more than `room`; or STOPPED.
    """
    query = query_at(matching.query, 0)
    length = visible_length(query, line, length)
    slot_count = used = 0
    if query.needs_groups:
        low, high = max(start - LONGEST_CHARACTER, 0), min(end + LONGEST_CHARACTER, length)
        slot_count = trace_groups(matching, line, length, has_non_ascii(line + low, high - low), start, end)
    if slot_count == ONLY_PYTHON:
        matching.start, matching.end = start, end
        return ask(matching, REPLACE, line, length, target, room)
    if slot_count < 0:
        return slot_count
    for number in range(query.part_count):
        part = part_at(query.parts, number)
        used = _append(target, used, room, part.text, part.length)
        if part.group == 0:
            used = _append(target, used, room, line + start, end - start)
        elif 0 < 2 * part.group < slot_count:
            bounds = ints_at(cache_at(matching.cache, 0).slots + 8 * part.group)
            used = _append(target, used, room, line + bounds[0], bounds[1] - bounds[0])
    return used


@entry_point
def list_spans(matching: int, line: int, length: int, target: int, room: int) -> int:
    return find_spans(matching_at(matching, 0), line, length, target, room)


@entry_point
def replace_span(matching: int, line: int, length: int, start: int, end: int, target: int, room: int) -> int:
    return write_replacement(matching_at(matching, 0), line, length, start, end, target, room)
