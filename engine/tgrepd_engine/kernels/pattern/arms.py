"""Kernels that run one arm over a text.

Three vector probes skip to places where the arm's rarest bytes line up. From there a bit-parallel
automaton (shift-and, with repeats and optional steps) runs until it accepts or dies.
"""

from tgrepd_engine.kernels.layout import LINE_FEED
from tgrepd_engine.kernels.machine import (
    LANES,
    Record,
    bytes_at,
    count_bits,
    first_lanes,
    kernel,
    lanes_passing,
    lanes_within,
    leading_zeros,
    line_end,
    line_start,
    lowest_bit,
    words_at,
)
from tgrepd_engine.kernels.pattern.layout import STRETCH_SHIFT

# What an arm says of a text: it marked a line; one may be wrong if it is not ASCII; any may be wrong.
MARKED, DOUBTS_NON_ASCII, DOUBTS_ALL = 1, 2, 4
# Where so many places in a vector pass the probes, one run over them all is quicker than stopping at each.
CROWDED = 6


@kernel
def _advance(table: Record, state: int, may_start: bool, byte: int) -> int:
    """Bit i of a state says that the steps up to i have matched the text so far."""
    after: int = (((state << 1) | may_start) & table.accepts[byte]) | (state & table.repeats[byte])
    if table.optional:
        # A borrow runs up each stretch of optional steps as far as its lowest live one.
        stopped = after | table.last_optional
        after |= table.optional & (~(stopped - table.before_optional) ^ stopped)
    return after


@kernel
def _run(table: Record, state: int, text: int, at: int, hit: int, last: int) -> tuple[int, bool, int]:
    """Go on from a state, and try every start from `at` to `hit`, and any met on the way.

    Returns where it stopped, whether it accepted there, and the OR of the bytes that it took.
    """
    data, final = bytes_at(text), table.final
    taken = 0
    while at <= last:
        taken |= data[at]
        state = _advance(table, state, True, data[at])
        if state & final:
            return at, True, taken
        if table.anchored and not state and at < last:
            at = line_end(text, at + 1) - 1
        if at >= hit and not state:
            break
        at += 1
    return at, False, taken


@kernel
def _probe_kind(arm: Record, non_ascii: bool) -> int:
    return 0 if arm.approximate and not non_ascii else 1


@kernel
def _ruled_out(arm: Record, kind: int, place: int) -> int:
    """Of the places from one that passed the probes, how many in a row fail a closer look."""
    stretch = arm.stretches[kind]
    if stretch:
        fold, low, span = stretch >> 8 & 0xFF, stretch >> 16 & 0xFF, stretch >> 24 & 0xFF
        passing = lanes_within(place + (stretch & 0xFF), fold, low, span)
        failing = ~passing & first_lanes(stretch >> STRETCH_SHIFT)
        if failing:
            count: int = LANES - leading_zeros(failing)
            return count
    # A probe is a range, which may hold more than its step takes.
    taken = 1
    for number in range(3):
        offset = arm.probes[3 * kind + number] & 0xFF
        taken &= arm.table.accepts[bytes_at(place)[offset]] >> (arm.run_starts[kind] + offset)
    return 1 - taken


@kernel
def mark_arm(arm: Record, text: int, last: int, non_ascii: bool, marks: int) -> int:
    """Set the bit at the line feed of each line that the arm matches. Returns the flags above.

    `text[-1]` and `text[last]` are line feeds. If the arm `crosses_lines`, it only marks some line wherever
    there is a match.
    """
    kind = _probe_kind(arm, non_ascii)
    first, second, third = arm.probes[3 * kind], arm.probes[3 * kind + 1], arm.probes[3 * kind + 2]
    opens_match = arm.run_starts[kind] == 0
    outcome = 0
    # No match that is still to be found starts before `settled`.
    settled = window = measured = -1
    while window <= last:
        passed = lanes_passing(text + window, first, second, third)
        # A loop of its own, so that the probes stay in registers.
        while not passed and window + LANES <= last:
            window += LANES
            passed = lanes_passing(text + window, first, second, third)
        while passed:
            hit = window + lowest_bit(passed)
            if hit > last:
                break
            skipped = _ruled_out(arm, kind, text + hit)
            if skipped:
                passed &= ~first_lanes(hit + skipped - window)
                continue
            # A line feed that ends a match belongs to the line before it, and any other to the next.
            if (
                arm.least_width
                and measured <= hit < last
                and (opens_match or bytes_at(text)[hit] != LINE_FEED)
            ):
                measured = line_end(text, hit + 1)
                if measured - line_start(text, hit + 1) < arm.least_width:
                    settled = measured
                    passed &= ~first_lanes(settled - window)
                    continue
            state = 0
            if opens_match:
                start = max(hit, settled)
            else:
                start = settled if hit - settled < LANES else max(line_start(text, hit) - 1, settled)
                # Whatever was skipped may have matched the steps ahead of the probes.
                state = first_lanes(arm.run_starts[kind] + 1) if arm.crosses_lines and start > settled else 0
            if count_bits(passed) >= CROWDED and not arm.table.anchored:
                hit = min(window + LANES - 1 - leading_zeros(passed), last)
            settled, accepted, taken = _run(arm.table, state, text, start, hit, last)
            if accepted:
                # An arm that crosses lines can accept the line feed ahead of the text.
                settled = line_end(text, max(settled, 0))
                words_at(marks)[settled >> 6] |= 1 << (settled & 63)
                outcome |= MARKED if arm.exact else MARKED | DOUBTS_ALL
                outcome |= DOUBTS_NON_ASCII if arm.approximate and taken & 0x80 else 0
            else:
                settled += 1
            passed &= (passed - 1) & ~first_lanes(settled - window)
        window = max(window + LANES, settled)
    return outcome


@kernel
def possible_starts(arm: Record, line: int, at: int, non_ascii: bool) -> int:
    """A bit for each of the 64 places from `at` on where a match may start."""
    probes, first = arm.opening_probes, 3 * _probe_kind(arm, non_ascii)
    bits: int = lanes_passing(line + at - arm.left, probes[first], probes[first + 1], probes[first + 2])
    # The byte before the line means nothing, so it cannot rule the first place out.
    return bits | (arm.left if at == 0 else 0)


@kernel
def match_from(arm: Record, line: int, start: int, length: int) -> tuple[int, int]:
    """Where the arm's preferred match from `start` ends (0 if it has none), and how far the attempt went."""
    data, table = bytes_at(line), arm.table
    at = start - arm.left
    state = _advance(table, 0, True, data[at] if at >= 0 else LINE_FEED)
    end, stop = 0, length + arm.right
    while state and at < stop:
        at += 1
        if state & table.last:
            end = at - arm.right
            if arm.lazy:
                break
        state = _advance(table, state, False, data[at])
    return end, at
