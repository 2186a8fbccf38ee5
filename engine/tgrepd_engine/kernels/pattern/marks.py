"""Marks exactly the lines of a text that a pattern matches.

The arms mark every line that may match. The DFA settles those that they cannot vouch for, and Python those
that it cannot read.
"""

from tgrepd_engine.kernels.index.candidates import block_meets
from tgrepd_engine.kernels.index.records import segment_at
from tgrepd_engine.kernels.layout import LINE_FEED
from tgrepd_engine.kernels.machine import (
    LANES,
    Record,
    bytes_at,
    entry_point,
    first_lanes,
    has_byte_within,
    has_non_ascii,
    kernel,
    lanes_equal,
    leading_zeros,
    line_start,
    lowest_bit,
    memset,
    words_at,
)
from tgrepd_engine.kernels.pattern.arms import DOUBTS_ALL, MARKED, mark_arm
from tgrepd_engine.kernels.pattern.asking import ask, must_stop
from tgrepd_engine.kernels.pattern.layout import ARM_GROUPS, MARK_LINES, ONLY_PYTHON, ONLY_SEARCHER, STOPPED
from tgrepd_engine.kernels.pattern.looks import is_continuation
from tgrepd_engine.kernels.pattern.records import arm_at, matching_at, query_at
from tgrepd_engine.kernels.pattern.trace import line_matches
from tgrepd_engine.text.kinds import FIRST_SHIFT, LAST_SHIFT


@kernel
def must_be_decoded(query: Record, text: int, length: int) -> bool:
    if not query.decodes:
        return False
    return has_non_ascii(text, length) or has_byte_within(text, length, FIRST_SHIFT, LAST_SHIFT)


@kernel
def clear_marks(marks: int, last: int) -> None:
    memset(marks, 0, 8 * (last // LANES + 1))


@kernel
def mark_every_line(text: int, last: int, marks: int) -> None:
    for at in range(0, last + 1, LANES):
        words_at(marks)[at >> 6] = lanes_equal(text + at, LINE_FEED) & first_lanes(last + 1 - at)


@kernel
def mark_by_arms(
    matching: Record, groups: int, segment: int, block: int, text: int, last: int, marks: int
) -> int:
    """Returns the flags of `arms.mark_arm`, or STOPPED."""
    query = query_at(matching.query, 0)
    has_many_arms = query.arm_count > ARM_GROUPS
    if has_many_arms and not segment:
        # With no signature to rule most of them out, one pass by another engine is quicker.
        mark_every_line(text, last, marks)
        return MARKED | DOUBTS_ALL
    non_ascii = query.approximate != 0 and has_non_ascii(text, last)
    outcome = 0
    groups &= first_lanes(query.arm_count)
    while groups:
        for number in range(lowest_bit(groups), query.arm_count, ARM_GROUPS):
            arm = arm_at(query.arms, number)
            if not has_many_arms or block_meets(segment_at(segment, 0), block, arm):
                outcome |= mark_arm(arm, text, last, non_ascii, marks)
                if must_stop(matching, last):
                    return STOPPED
        groups &= groups - 1
    return outcome


@kernel
def _leave_to_python(matching: Record, text: int, start: int, last: int, marks: int) -> int:
    """Have the lines from `start` to the last marked one marked afresh, in one call."""
    words, final = words_at(marks), last >> 6
    while not words[final]:
        final -= 1
    stop = LANES * (final + 1) - leading_zeros(words[final])
    words[start >> 6] &= first_lanes(start & 63)
    memset(marks + 8 * ((start >> 6) + 1), 0, 8 * (final - (start >> 6)))
    matching.start = start
    return ask(matching, MARK_LINES, text + start, stop - start, marks, 0)


@kernel
def _settle(matching: Record, text: int, last: int, marks: int, doubts_all: bool) -> int:
    """Unmark the lines that do not match. Returns whether any are left, or a failure."""
    words, any_left = words_at(marks), 0
    for word in range((last >> 6) + 1):
        ends = words[word]
        while ends:
            end = LANES * word + lowest_bit(ends)
            start = line_start(text, end)
            if is_continuation(bytes_at(text)[start]):
                # There a word boundary may depend on what precedes the line (see `text.lines.lead_in`).
                return ONLY_SEARCHER
            non_ascii = has_non_ascii(text + start, end - start)
            verdict = (
                line_matches(matching, text + start, end - start, non_ascii) if doubts_all or non_ascii else 1
            )
            if verdict == ONLY_PYTHON and matching.served:
                # The DFA reads the other lines. Python can only set the mark that this one has.
                matching.start = start
                verdict = ask(matching, MARK_LINES, text + start, end + 1 - start, marks, 0)
            elif verdict == ONLY_PYTHON:
                verdict = _leave_to_python(matching, text, start, last, marks)
                return verdict or any_left
            if verdict < 0:
                return verdict
            if not verdict:
                words[word] ^= ends & -ends
            any_left |= verdict
            ends &= ends - 1
    return any_left


@kernel
def mark_matching_lines(
    matching: Record, groups: int, segment: int, block: int, text: int, last: int, marks: int
) -> int:
    """In the zeroed bitmap `marks`, set the bit at the line feed of each line that the pattern matches.

    `text[-1]` and `text[last]` are line feeds, with MARGIN readable bytes around. `groups` is the unit's, and
    `segment` the address of its record, or 0 for text that is not indexed. Returns 1 if any line matches,
    else 0; or STOPPED or ONLY_SEARCHER, with `marks` zeroed.
    """
    query = query_at(matching.query, 0)
    if must_be_decoded(query, text, last):
        return ONLY_SEARCHER
    matching.line_serial += 1
    outcome = mark_by_arms(matching, groups, segment, block, text, last, marks)
    if outcome > 0 and query.only_chooses_files:
        outcome = ONLY_SEARCHER
    if outcome > MARKED:
        outcome = _settle(matching, text, last, marks, outcome & DOUBTS_ALL != 0)
    if outcome < 0:
        clear_marks(marks, last)
    return outcome


@entry_point
def mark_text(matching: int, text: int, last: int, marks: int) -> int:
    """`mark_matching_lines` for text that is not indexed."""
    return mark_matching_lines(matching_at(matching, 0), -1, 0, 0, text, last, marks)
