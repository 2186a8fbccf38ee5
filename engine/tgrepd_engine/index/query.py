"""Packs arms and their plan for the kernels, and chooses the bytes that are probed for."""

import ctypes
import struct
from array import array
from functools import lru_cache
from typing import NamedTuple

from tgrepd_engine.index.memory import address
from tgrepd_engine.kernels import layout
from tgrepd_engine.kernels.loader import kernels
from tgrepd_engine.pattern.arms import ASCII, CONTINUATIONS, Arm, Step
from tgrepd_engine.pattern.plan import FOLD, Plan

ARM = struct.Struct("8q24s")
AUTOMATON_BYTES = ctypes.sizeof(layout.Automaton)

# Roughly how many of each byte ten thousand bytes of source hold. Only speed depends on these.
COMMONNESS = {
    1500: b" ",
    500: b"et_",
    300: b"\n\tainorsc",
    150: b"dlpumf0,()\xd0\xd1",
    80: b"ghvb;*-=.ETSARCI" + bytes(range(0xE3, 0xEA)),
    45: b'xkwy/>1"DLMNOP',
    22: b"{}#2:BFGUH3",
    10: b"qz&[]<4568VKXW'",
}
WEIGHTS = [
    next((weight for weight, members in COMMONNESS.items() if byte in members), 5) for byte in range(256)
]


class Probe(NamedTuple):
    weight: int
    # Fold, low and span.
    test: bytes


@lru_cache(maxsize=4096)
def _probe(accepts: int) -> Probe:
    """The one range, with case folded or not, that holds a set and the fewest other bytes."""
    members = [byte for byte in range(256) if accepts >> byte & 1] or [0]
    options = []
    for fold in (0, FOLD):
        low, high = min(byte | fold for byte in members), max(byte | fold for byte in members)
        weight = sum(WEIGHTS[byte] for byte in range(256) if low <= byte | fold <= high)
        options.append(Probe(weight, bytes((fold, low, high - low))))
    return min(options)


class Packed(NamedTuple):
    record: bytes
    # For ASCII text, then for any: the step's probe unless it is optional, and whether it is one byte wide.
    probes: tuple[Probe | None, Probe | None]
    fixed: tuple[bool, bool]


@lru_cache(maxsize=4096)
def _packed(step: Step) -> Packed:
    record = b"".join(number.to_bytes(32, "little") for number in (step.accepts, step.repeats))
    record += step.optional.to_bytes(8, "little")
    if step.optional:
        return Packed(record, (None, None), (False, False))
    probes = _probe(step.accepts & ASCII or step.accepts), _probe(step.accepts)
    return Packed(record, probes, (not step.repeats & ~CONTINUATIONS, not step.repeats))


def _best_probes(steps: list[Packed], kind: int) -> tuple[int, bytes]:
    """The lead and the three probes of the most telling run of steps at fixed distances from each other."""
    runs: list[tuple[int, list[tuple[Probe, int]]]] = [(0, [])]
    for at, step in enumerate(steps):
        if probe := step.probes[kind]:
            runs[-1][1].append((probe, at - runs[-1][0]))
        if not step.fixed[kind]:
            runs.append((at + 1, []))
    best = (2.0, 0, runs[0][1])
    for start, run in runs:
        rarest = sorted(run)[:3]
        chance = 1.0
        for probe, _ in rarest:
            chance *= min(1.0, probe.weight / 10_000)
        if rarest and chance < best[0]:
            best = (chance, start, rarest)
    _, start, rarest = best
    return -1 if start else 0, b"".join([bytes((offset,)) + probe.test for probe, offset in (rarest * 3)[:3]])


class Query:
    """Owns the memory behind a `layout.Query`."""

    def __init__(self, arms: list[Arm], *, invert: bool, enough: int | None, before: int, after: int) -> None:
        self.plan = Plan(arms)
        self._grams = array("i")
        step_records: list[bytes] = []
        arm_records = []
        for arm, clauses in zip(arms, self.plan.clauses, strict=True):
            first_gram = len(self._grams)
            for clause in clauses:
                if len(clause) > 1:
                    self._grams.extend([gram | layout.OR_NEXT for gram in clause[:-1]])
                self._grams.append(clause[-1])
            steps = list(map(_packed, arm.steps))
            loose = any([step.loose for step in arm.steps])  # noqa: C419 (a list is faster at this size)
            any_lead, any_probes = _best_probes(steps, 1)
            ascii_lead, ascii_probes = _best_probes(steps, 0) if loose else (any_lead, any_probes)
            extent = len(step_records), len(steps), first_gram, len(self._grams) - first_gram
            arm_records.append(
                ARM.pack(*extent, arm.exact, loose, ascii_lead, any_lead, ascii_probes + any_probes)
            )
            step_records += [step.record for step in steps]
        self._arms = b"".join(arm_records)
        self._automata = array("b", bytes(AUTOMATON_BYTES * len(arms)))
        unbounded = 1 << 40
        self._record = layout.Query(
            address(self._arms),
            len(arms),
            self._automata.buffer_info()[0],
            self._grams.buffer_info()[0],
            invert,
            unbounded if enough is None else min(enough, unbounded),
            min(before, unbounded),
            min(after, unbounded),
        )
        self.address = ctypes.addressof(self._record)
        all_steps = b"".join(step_records)
        kernels().build_automata(self.address, address(all_steps))
