"""Where a pattern's matches are in one line, and what replaces each: by the arms, the DFA, or else Python.

A line comes without its line feed: `line[length]` is one. MARGIN bytes on either side are readable, and mean
nothing. Under `--crlf`, a carriage return at its end is not looked at.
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
from tgrepd_engine.kernels.pattern.arms import longest_match, possible_starts
from tgrepd_engine.kernels.pattern.asking import ask, must_stop
from tgrepd_engine.kernels.pattern.layout import BYTE_WORK, FIND_SPANS, ONLY_PYTHON, REPLACE, STOPPED
from tgrepd_engine.kernels.pattern.records import arm_at, cache_at, matching_at, part_at, query_at
from tgrepd_engine.kernels.pattern.trace import trace_groups, trace_spans, visible_length

# Trying every start can take quadratic time. Past this many steps, the DFA does better.
STEPS_PER_BYTE, STEPS_PER_LINE = 8, 2048
TOO_SLOW = -4
# How far around a span its assertions can see.
LONGEST_CHARACTER = 4


@kernel
def _spans_by_arms(matching: Record, line: int, length: int, target: int, room: int) -> int:
    """At the leftmost place where any arm matches, the first such arm's longest match; and so on."""
    query, pairs = query_at(matching.query, 0), ints_at(target)
    at, count, steps_left = 0, 0, STEPS_PER_LINE + STEPS_PER_BYTE * length
    while at < length:
        nearest, end = min(LANES, length - at), 0
        for number in range(query.arm_count):
            arm = arm_at(query.arms, number)
            starts = possible_starts(arm, line, at) & first_lanes(nearest)
            while starts:
                offset = lowest_bit(starts)
                found, reached = longest_match(arm, line, at + offset, length)
                steps = reached - at - offset
                steps_left -= steps
                if steps_left < 0:
                    return TOO_SLOW
                if must_stop(matching, BYTE_WORK * steps):
                    return STOPPED
                if found:
                    nearest, end = offset, found
                    break
                starts &= starts - 1
        if must_stop(matching, LANES * query.arm_count):
            return STOPPED
        if end:
            if count < room:
                pairs[2 * count], pairs[2 * count + 1] = at + nearest, end
            count += 1
        at = end or at + LANES
    return count


@kernel
def find_spans(matching: Record, line: int, length: int, target: int, room: int) -> int:
    """Write up to `room` pairs of int32: each match's start and end.

    Returns how many there are, even if more than `room`; or STOPPED.
    """
    query = query_at(matching.query, 0)
    matching.line_serial += 1
    length = visible_length(query, line, length)
    count = TOO_SLOW
    if query.gives_spans and not (query.approximate and has_non_ascii(line, length)):
        count = _spans_by_arms(matching, line, length, target, room)
    if count == TOO_SLOW:
        count = trace_spans(matching, line, length, has_non_ascii(line, length), target, room)
    return ask(matching, FIND_SPANS, line, length, target, room) if count == ONLY_PYTHON else count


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
