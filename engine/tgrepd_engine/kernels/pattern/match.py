"""Kernels that mark the lines of a text in which an arm matches.

Three vector probes skip to places where the arm's rarest bytes line up. From there a bit-parallel
automaton (shift-and, with repeats and optional steps) runs until it accepts or dies.
"""

from tgrepd_engine.kernels.machine import (
    LANES,
    Record,
    bytes_at,
    first_lanes,
    kernel,
    lanes_within,
    line_end,
    line_start,
    lowest_bit,
    words_at,
)


@kernel
def advance(automaton: Record, state: int, may_start: bool, byte: int) -> int:
    """Bit i of a state says that the steps up to i have matched the text so far."""
    after: int = (((state << 1) | may_start) & automaton.accepts[byte]) | (state & automaton.repeats[byte])
    if automaton.optional:
        # A borrow runs up each stretch of optional steps as far as its lowest live one.
        stopped = after | automaton.last_optional
        after |= automaton.optional & (~(stopped - automaton.before_optional) ^ stopped)
    return after


@kernel
def _run(automaton: Record, text: int, at: int, hit: int, last: int) -> tuple[int, bool, int]:
    """Try every start from `at` to `hit`, and any met on the way.

    Returns where it stopped, whether it accepted there, and the OR of the bytes that it took.
    """
    data, final = bytes_at(text), automaton.final
    state = taken = 0
    while at <= last:
        taken |= data[at]
        state = advance(automaton, state, True, data[at])
        if state & final:
            return at, True, taken
        if not state:
            if automaton.anchored:
                at = line_end(text, at + 1) - 1 if at < last else at
            if at >= hit:
                break
        at += 1
    return at, False, taken


@kernel
def _probe(text: int, probe: int) -> tuple[int, int, int, int]:
    return text + (probe & 255), probe >> 8 & 255, probe >> 16 & 255, probe >> 24


@kernel
def mark_lines(arm: Record, text: int, last: int, non_ascii: bool, scratch: Record) -> bool:
    """At the end of each line that the arm matches, set `hit`, and `sure` if no regex need confirm it.

    `text[-1]` and `text[last]` are line feeds. Returns whether any line was marked.
    """
    kind = 0 if arm.loose and not non_ascii else 1
    lead = arm.leads[kind]
    first, fold1, low1, span1 = _probe(text, arm.probes[3 * kind] + 0)
    second, fold2, low2, span2 = _probe(text, arm.probes[3 * kind + 1] + 0)
    third, fold3, low3, span3 = _probe(text, arm.probes[3 * kind + 2] + 0)
    marked = False
    # No match that is still to be found starts before this.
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
            # A line feed that ends a match belongs to the line before it, and any other to the next.
            if arm.least_width and measured <= hit < last and (lead >= 0 or bytes_at(text)[hit] != 10):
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
                marked = True
                words_at(scratch.hit)[settled >> 6] |= 1 << (settled & 63)
                if arm.exact and not (arm.loose and taken & 0x80):
                    words_at(scratch.sure)[settled >> 6] |= 1 << (settled & 63)
            else:
                settled += 1
            passed &= (passed - 1) & ~first_lanes(settled - window)
        window = max(window + LANES, settled)
    return marked
