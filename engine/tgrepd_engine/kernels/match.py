"""Kernels that mark the lines of a text in which an arm matches.

Three vector probes skip to places where the arm's rarest bytes line up. From there a bit-parallel
automaton (shift-and, with repeats and optional steps) runs until it accepts or dies.
"""

from tgrepd_engine.kernels.machine import (
    LANES,
    Record,
    arm_at,
    automaton_at,
    bytes_at,
    entry_point,
    kernel,
    lanes_within,
    line_end,
    line_start,
    lowest_bit,
    query_at,
    step_at,
    words_at,
)


@entry_point
def build_automata(query_address: int, steps: int) -> int:
    """Fill the query's zeroed automata from its arms' steps."""
    query = query_at(query_address, 0)
    for number in range(query.arm_count):
        arm, automaton = arm_at(query.arms, number), automaton_at(query.automata, number)
        optional = 0
        for index in range(arm.step_count):
            step = step_at(steps, arm.first_step + index)
            optional |= step.optional << index
            for quarter in range(4):
                accepts, repeats = step.accepts[quarter], step.repeats[quarter]
                while accepts:
                    automaton.accepts[64 * quarter + lowest_bit(accepts)] |= 1 << index
                    accepts &= accepts - 1
                while repeats:
                    automaton.repeats[64 * quarter + lowest_bit(repeats)] |= 1 << index
                    repeats &= repeats - 1
        automaton.optional = optional
        automaton.before_optional = (optional >> 1) & ~optional
        automaton.last_optional = optional & ~(optional >> 1)
        automaton.final = 1 << (arm.step_count - 1)
    return 0


@kernel
def _run(automaton: Record, text: int, at: int, hit: int, last: int) -> tuple[int, bool, int]:
    """Try every start from `at` to `hit`, and any met on the way.

    Returns where it stopped, whether it accepted there, and the OR of the bytes that it took.
    """
    data, accepts, repeats = bytes_at(text), automaton.accepts, automaton.repeats
    optional, before, last_optional = automaton.optional, automaton.before_optional, automaton.last_optional
    final = automaton.final
    state = taken = 0
    while at <= last:
        byte = data[at]
        taken |= byte
        state = (((state << 1) | 1) & accepts[byte]) | (state & repeats[byte])
        if optional:
            # A borrow runs up each stretch of optional steps as far as its lowest live one.
            stopped = state | last_optional
            state |= optional & (~(stopped - before) ^ stopped)
        if state & final:
            return at, True, taken
        if not state and at >= hit:
            break
        at += 1
    return at, False, taken


@kernel
def mark_lines(
    arm: Record, automaton: Record, text: int, last: int, non_ascii: bool, scratch: Record
) -> bool:
    """At the end of each line that the arm matches, set `hit`, and `sure` if no regex need confirm it.

    `text[-1]` and `text[last]` are line feeds. Returns whether any line was marked.
    """
    probes = arm.probes
    base = 12 if non_ascii else 0
    lead = arm.any_lead if non_ascii else arm.ascii_lead
    first, fold1, low1, span1 = text + probes[base], probes[base + 1], probes[base + 2], probes[base + 3]
    second, fold2, low2, span2 = text + probes[base + 4], probes[base + 5], probes[base + 6], probes[base + 7]
    third, fold3, low3, span3 = (
        text + probes[base + 8],
        probes[base + 9],
        probes[base + 10],
        probes[base + 11],
    )
    marked = False
    # No match that is still to be found starts before this.
    settled = window = -1
    while window <= last:
        passed = (
            lanes_within(first + window, fold1, low1, span1)
            & lanes_within(second + window, fold2, low2, span2)
            & lanes_within(third + window, fold3, low3, span3)
        )
        while passed:
            hit = window + lowest_bit(passed)
            passed &= passed - 1
            if hit < settled or hit > last:
                continue
            if lead >= 0:
                start = max(hit - lead, settled)
            else:
                start = settled if hit - settled < LANES else max(line_start(text, hit) - 1, settled)
            settled, accepted, taken = _run(automaton, text, start, hit, last)
            if accepted:
                settled = line_end(text, settled)
                marked = True
                words_at(scratch.hit)[settled >> 6] |= 1 << (settled & 63)
                if arm.exact and not (arm.loose and taken & 0x80):
                    words_at(scratch.sure)[settled >> 6] |= 1 << (settled & 63)
            else:
                settled += 1
        window = max(window + LANES, settled)
    return marked
