"""Kernels that turn a query's arms into tables, probes and a plan.

An arm's plan is a list of clauses, rarest first. A block is a candidate for the arm if its signature has
one gram of every clause.
"""

from ctypes import sizeof

from tgrepd_engine.kernels.index.layout import HAS_NON_ASCII, HAS_ODD_PARTNER
from tgrepd_engine.kernels.index.signature import row_of
from tgrepd_engine.kernels.machine import Record, entry_point, ints_at, kernel, lowest_bit, memmove
from tgrepd_engine.kernels.pattern.layout import (
    ALL_WEIGHTS,
    MOST_CLAUSES,
    STRETCH_SHIFT,
    WEIGHT_SHIFT,
    WIDEST_CLAUSE,
    Clause,
    Step,
)
from tgrepd_engine.kernels.pattern.records import arm_at, clause_at, outline_at, query_at, step_at

CLAUSE_BYTES, STEP_BYTES = sizeof(Clause), sizeof(Step)
NO_PROBE = 1 << 62
PROBE_BITS = 0xFFFFFFFF
SHORTEST_STRETCH = 6
ONLY_LINE_FEED = 1 << ord("\n")


@kernel
def _build_table(table: Record, steps: int, count: int) -> None:
    optional = 0
    for index in range(count):
        step = step_at(steps, index)
        optional |= step.optional << index
        if not step.optional:
            table.final = 1 << index
        for quarter in range(4):
            accepts, repeats = step.accepts[quarter], step.repeats[quarter]
            while accepts:
                table.accepts[64 * quarter + lowest_bit(accepts)] |= 1 << index
                accepts &= accepts - 1
            while repeats:
                table.repeats[64 * quarter + lowest_bit(repeats)] |= 1 << index
                repeats &= repeats - 1
    table.optional = optional
    table.before_optional = (optional >> 1) & ~optional
    table.last_optional = optional & ~(optional >> 1)
    table.last = 1 << (count - 1)
    starts = step_at(steps, 0).accepts
    table.anchored = starts[0] == ONLY_LINE_FEED and not (starts[1] | starts[2] | starts[3])


@kernel
def _best_probes(steps: int, start: int, stop: int, kind: int) -> tuple[int, int, int, int]:
    """The probes of a run's three rarest steps, and then a measure of how many places pass them all."""
    first = second = third = NO_PROBE
    for offset in range(stop - start):
        # The tie-breaker sets probes of equal weight far apart, where they tell more.
        probe = step_at(steps, start + offset).probes[kind] | (offset * 37 % 64) << 32 | offset
        first, second, third = (
            min(first, probe),
            min(second, max(first, probe)),
            min(third, max(second, probe)),
        )
    chance = 1
    for probe in (first, second, third):
        chance *= min(probe >> WEIGHT_SHIFT, ALL_WEIGHTS)
    second, third = first if second == NO_PROBE else second, first if third == NO_PROBE else third
    return first & PROBE_BITS, second & PROBE_BITS, third & PROBE_BITS, chance


@kernel
def _longest_stretch(steps: int, start: int, stop: int, kind: int) -> int:
    """See `layout.Arm`. 0 if no stretch tells much more than three probes do."""
    best, began = 0, start
    for index in range(start, stop):
        probe = step_at(steps, index).probes[kind]
        if probe != step_at(steps, began).probes[kind]:
            began = index
        if index + 1 - began >= SHORTEST_STRETCH:
            best = max(best, index + 1 - began << STRETCH_SHIFT | probe & PROBE_BITS | began - start)
    return best


@kernel
def _ends_as_it_starts(steps: int, index: int, kind: int) -> bool:
    """Whether a step is `x+`, or the `x*` of `xx*`, for an x of one byte. The next step then follows an x."""
    step, previous = step_at(steps, index), step_at(steps, max(index - 1, 0))
    same: bool = not step.optional or previous.fixed[kind] != 0
    # ASCII text is in the first two quarters.
    for quarter in range(4 if kind else 2):
        same &= step.repeats[quarter] == step.accepts[quarter]
        same &= not step.optional or step.accepts[quarter] == previous.accepts[quarter]
    return same


@kernel
def _choose_probes(arm: Record, steps: int, count: int, kind: int) -> None:
    """Probe the most telling run of steps that lie at fixed distances from each other."""
    least_chance, start = NO_PROBE, 0
    for index in range(count):
        step = step_at(steps, index)
        if step.fixed[kind] and index < count - 1:
            continue
        stop = index + 1 - step.optional
        if start < stop:
            first, second, third, chance = _best_probes(steps, start, stop, kind)
            at, opening = 3 * kind, arm.opening_probes
            if least_chance == NO_PROBE:
                opening[at], opening[at + 1], opening[at + 2] = first, second, third
            if chance < least_chance:
                least_chance = chance
                arm.probes[at], arm.probes[at + 1], arm.probes[at + 2] = first, second, third
                arm.run_starts[kind], arm.stretches[kind] = start, _longest_stretch(steps, start, stop, kind)
        start = index if _ends_as_it_starts(steps, index, kind) else index + 1


@kernel
def _add_clause(arm: Record, weights: int) -> None:
    """Move the spare clause to its place among the arm's. Leaving any out is safe."""
    new = clause_at(arm.clauses, MOST_CLAUSES + 1)
    new.weight = 0
    for at in range(new.count):
        new.rows[at] = row_of(new.grams[at])
        new.weight += ints_at(weights)[new.rows[at]]
    place = arm.clause_count
    for at in range(arm.clause_count - 1, -1, -1):
        old = clause_at(arm.clauses, at)
        if old.weight == new.weight and old.grams[0] == new.grams[0]:
            return
        if old.weight > new.weight:
            place = at
    target = arm.clauses + CLAUSE_BYTES * place
    memmove(target + CLAUSE_BYTES, target, CLAUSE_BYTES * (arm.clause_count - place))
    memmove(target, arm.clauses + CLAUSE_BYTES * (MOST_CLAUSES + 1), CLAUSE_BYTES)
    arm.clause_count = min(arm.clause_count + 1, MOST_CLAUSES)


@kernel
def _spell_grams(clause: Record, steps: int, length: int) -> bool:
    """Every gram that so many steps can match, unless there are too many to tell anything."""
    count, odd = 1, 0
    for index in range(length):
        count *= step_at(steps, index).choice_count
        odd |= step_at(steps, index).odd
    if not 0 < count <= WIDEST_CLAUSE:
        return False
    for number in range(count):
        gram, rest = 0, number
        for index in range(length - 1, -1, -1):
            step = step_at(steps, index)
            gram = gram << 8 | step.choices[rest % step.choice_count]
            rest //= step.choice_count
        clause.grams[number] = gram
    clause.grams[count] = HAS_ODD_PARTNER
    clause.count = count + odd
    return True


@kernel
def _plan(arm: Record, steps: int, count: int, weights: int) -> None:
    spare = clause_at(arm.clauses, MOST_CLAUSES + 1)
    for index in range(count):
        step = step_at(steps, index)
        if not (step.optional or step.accepts[0] or step.accepts[1]):
            spare.count, spare.grams[0] = 1, HAS_NON_ASCII
            _add_clause(arm, weights)
    for length in (4, 3):
        for index in range(count - length + 1):
            if _spell_grams(spare, steps + STEP_BYTES * index, length):
                _add_clause(arm, weights)


@entry_point
def prepare_query(query_address: int, outlines: int, steps: int, clauses: int, weights: int) -> int:
    """Fill the query's zeroed arms from their outlines, and from all their steps in a row.

    `clauses` has room for MOST_CLAUSES + 2 an arm. `weights` says how many blocks each signature row marks.
    """
    query = query_at(query_address, 0)
    query.gives_spans = 1
    for number in range(query.arm_count):
        arm, outline = arm_at(query.arms, number), outline_at(outlines, number)
        count = outline.step_count + 0
        arm.exact, arm.left, arm.right = outline.exact, outline.left, outline.right
        arm.lazy, arm.crosses_lines, arm.least_width = (
            outline.lazy,
            outline.crosses_lines,
            outline.least_width,
        )
        arm.clauses = clauses + CLAUSE_BYTES * (MOST_CLAUSES + 2) * number
        for index in range(count):
            arm.approximate |= step_at(steps, index).approximate
        query.approximate |= arm.approximate
        query.gives_spans &= outline.gives_spans
        _build_table(arm.table, steps, count)
        for kind in range(2):
            _choose_probes(arm, steps, count, kind)
        _plan(arm, steps, count, weights)
        steps += STEP_BYTES * count
    return 0
