"""Marks exactly the lines of a text that a pattern matches.

The arms mark every line that may match. Those that they cannot vouch for are then settled.
"""

from tgrepd_engine.kernels.index.candidates import block_meets
from tgrepd_engine.kernels.index.records import segment_at
from tgrepd_engine.kernels.machine import (
    LANES,
    Record,
    bytes_at,
    entry_point,
    first_lanes,
    has_non_ascii,
    kernel,
    lanes_within,
    line_end,
    line_start,
    lowest_bit,
    memset,
    words_at,
)
from tgrepd_engine.kernels.pattern.asking import ask, must_stop
from tgrepd_engine.kernels.pattern.layout import ARM_GROUPS, MARK_LINES, ONLY_SEARCHER, STOPPED
from tgrepd_engine.kernels.pattern.match import _probe, _run
from tgrepd_engine.kernels.pattern.records import arm_at, matching_at, query_at

LINE_FEED = ord("\n")
MARKED, IN_DOUBT = 1, 2


@kernel
def _mark_arm(arm: Record, text: int, last: int, non_ascii: bool, marks: int) -> int:
    kind = 0 if arm.loose and not non_ascii else 1
    lead = arm.leads[kind]
    first, fold1, low1, span1 = _probe(text, arm.probes[3 * kind] + 0)
    second, fold2, low2, span2 = _probe(text, arm.probes[3 * kind + 1] + 0)
    third, fold3, low3, span3 = _probe(text, arm.probes[3 * kind + 2] + 0)
    outcome = 0
    settled = window = measured = -1
    while window <= last:
        passed = (
            lanes_within(first + window, fold1, low1, span1)
            & lanes_within(second + window, fold2, low2, span2)
            & lanes_within(third + window, fold3, low3, span3)
        )
        while passed:
            hit = window + lowest_bit(passed)
            if hit > last:
                break
            if arm.least_width and measured <= hit < last and (lead >= 0 or bytes_at(text)[hit] != LINE_FEED):
                measured = line_end(text, hit + 1)
                if measured - line_start(text, hit + 1) < arm.least_width:
                    settled = measured
                    passed &= ~first_lanes(settled - window)
                    continue
            if lead >= 0:
                start = max(hit - lead, settled)
            else:
                start = settled if hit - settled < LANES else max(line_start(text, hit) - 1, settled)
            settled, accepted, taken = _run(arm.automaton, text, start, hit, last)
            if accepted:
                settled = line_end(text, settled)
                words_at(marks)[settled >> 6] |= 1 << (settled & 63)
                outcome |= MARKED if arm.exact and not (arm.loose and taken & 0x80) else MARKED | IN_DOUBT
            else:
                settled += 1
            passed &= (passed - 1) & ~first_lanes(settled - window)
        window = max(window + LANES, settled)
    return outcome


@kernel
def _withdraw(marks: int, last: int, verdict: int) -> int:
    memset(marks, 0, 8 * ((last >> 6) + 1))
    return verdict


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
    matching.line_serial += 1
    non_ascii = query.loose != 0 and has_non_ascii(text, last)
    has_many_arms = query.arm_count > ARM_GROUPS
    outcome = IN_DOUBT if has_many_arms and not segment else 0
    groups = 0 if outcome else groups & first_lanes(query.arm_count)
    while groups:
        for number in range(lowest_bit(groups), query.arm_count, ARM_GROUPS):
            arm = arm_at(query.arms, number)
            if not has_many_arms or block_meets(segment_at(segment, 0), block, arm):
                outcome |= _mark_arm(arm, text, last, non_ascii, marks)
                if must_stop(matching, last):
                    return _withdraw(marks, last, STOPPED)
        groups &= groups - 1
    if outcome and query.only_chooses_files:
        return _withdraw(marks, last, ONLY_SEARCHER)
    if outcome & IN_DOUBT:
        _withdraw(marks, last, 0)
        outcome = ask(matching, MARK_LINES, text, last + 1, marks, 0)
    return _withdraw(marks, last, outcome) if outcome < 0 else outcome


@entry_point
def mark_text(matching: int, text: int, last: int, marks: int) -> int:
    """`mark_matching_lines` for text that is not indexed."""
    return mark_matching_lines(matching_at(matching, 0), -1, 0, 0, text, last, marks)
