"""Packs arms and their plan for the kernels, and chooses the bytes that are probed for."""

import ctypes
import math
import struct
from array import array
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from tgrepd_engine.index.memory import address
from tgrepd_engine.kernels import layout
from tgrepd_engine.kernels.loader import kernels
from tgrepd_engine.pattern.arms import CONTINUATIONS, Arm, Step
from tgrepd_engine.pattern.charsets import ASCII
from tgrepd_engine.pattern.plan import FOLD, Plan

ARM = struct.Struct("<8q6I")
PROBE_BITS = 0xFFFFFFFF
# An offset, under a tie-breaker that sets probes of equal weight far apart, where they tell more.
OFFSETS = [(offset * 37 % 64) << 32 | offset for offset in range(64)]
AUTOMATON_BYTES = ctypes.sizeof(layout.Automaton)

# Roughly how many of each byte ten thousand bytes of source hold. Only speed depends on these.
ALL_WEIGHTS = 10_000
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


@lru_cache(maxsize=4096)
def _probe(accepts: int) -> int:
    """The one range, with case folded or not, that holds a set and the fewest other bytes.

    The low four bytes are the kernel's probe, at offset 0. Its weight lies above, so the rarest sorts first.
    """
    members = [byte for byte in range(256) if accepts >> byte & 1] or [0]
    options = []
    for fold in (0, FOLD):
        low, high = min(byte | fold for byte in members), max(byte | fold for byte in members)
        weight = min(sum(WEIGHTS[byte] for byte in range(256) if low <= byte | fold <= high), ALL_WEIGHTS)
        options.append(weight << 40 | (high - low) << 24 | low << 16 | fold << 8)
    return min(options)


class Packed(NamedTuple):
    """A step. It has no probe if it is optional, and is `fixed` if it is always one byte wide."""

    record: bytes
    loose: bool
    ascii_probe: int | None = None
    ascii_fixed: bool = False
    probe: int | None = None
    fixed: bool = False


@lru_cache(maxsize=4096)
def _packed(step: Step) -> Packed:
    record = b"".join(number.to_bytes(32, "little") for number in (step.accepts, step.repeats))
    record += step.optional.to_bytes(8, "little")
    if step.optional:
        return Packed(record, step.loose)
    in_ascii = _probe(step.accepts & ASCII or step.accepts), not step.repeats & ~CONTINUATIONS
    return Packed(record, step.loose, *in_ascii, _probe(step.accepts), not step.repeats)


def _best_probes(probes: Sequence[int | None], fixed: Sequence[bool]) -> tuple[int, int, int, int]:
    """The lead and the three probes of the most telling run of steps at fixed distances from each other."""
    best = (ALL_WEIGHTS**3 + 1, 0, [0])
    start = 0
    while start < len(probes):
        stop = fixed.index(False, start) + 1 if False in fixed[start:] else len(probes)
        rarest = sorted(
            [probe | at for at, probe in zip(OFFSETS, probes[start:stop], strict=False) if probe]
        )[:3]
        chance = math.prod([probe >> 40 for probe in rarest]) * ALL_WEIGHTS ** (3 - len(rarest))
        if rarest and chance < best[0]:
            best = (chance, -1 if start else 0, rarest)
        start = stop
    first, second, third = (best[2] * 3)[:3]
    return best[1], first & PROBE_BITS, second & PROBE_BITS, third & PROBE_BITS


class Query:
    """Owns the memory behind a `layout.Query`."""

    def __init__(
        self,
        arms: list[Arm],
        *,
        invert: bool = False,
        enough: int | None = None,
        before: int = 0,
        after: int = 0,
        skip_binary: bool = False,
    ) -> None:
        self.plan = Plan(arms)
        self._grams = array("q")
        step_records: list[bytes] = []
        arm_records = []
        any_loose = False
        for arm, clauses in zip(arms, self.plan.clauses, strict=True):
            first_gram = len(self._grams)
            for clause in clauses:
                if len(clause) > 1:
                    self._grams.extend([gram | layout.OR_NEXT for gram in clause[:-1]])
                self._grams.append(clause[-1])
            records, loose, ascii_probes, ascii_fixed, probes, fixed = zip(
                *map(_packed, arm.steps), strict=True
            )
            any_loose |= any(loose)
            in_any = _best_probes(probes, fixed)
            in_ascii = _best_probes(ascii_probes, ascii_fixed) if any(loose) else in_any
            extent = len(step_records), len(records), first_gram, len(self._grams) - first_gram
            leads = in_ascii[0], in_any[0]
            arm_records.append(ARM.pack(*extent, arm.exact, any(loose), *leads, *in_ascii[1:], *in_any[1:]))
            step_records += records
        self._arms = b"".join(arm_records)
        self._automata = array("b", bytes(AUTOMATON_BYTES * len(arms)))
        unbounded = 1 << 40
        self._record = layout.Query(
            address(self._arms),
            len(arms),
            self._automata.buffer_info()[0],
            self._grams.buffer_info()[0],
            any_loose,
            invert,
            skip_binary,
            unbounded if enough is None else min(enough, unbounded),
            min(before, unbounded),
            min(after, unbounded),
        )
        self.address = ctypes.addressof(self._record)
        all_steps = b"".join(step_records)
        kernels().build_automata(self.address, address(all_steps))
