"""For each position in a text, the states from which a match can still be reached.

A set of states is an integer with a bit for each. The sets are worked out from right to left, and each step
is remembered, so most bytes cost two dictionary lookups.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from tgrepd_engine.pattern.engines.looks import character_at, holds, lead_before, width_from
from tgrepd_engine.pattern.engines.states import MATCHED, State
from tgrepd_engine.pattern.syntax.ranges import contains
from tgrepd_engine.pattern.syntax.tree import Chars, Edge, Look
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job

# Every state: all that can be said of text that has not been looked at.
UNKNOWN = -1
LONGEST_CHARACTER = 4
_WORK_BETWEEN_CHECKS = 2000
# Each table of remembered steps is emptied when it holds this many entries, or this many bits of sets.
_MAX_ENTRIES, _MAX_BITS = 1 << 15, 1 << 27

Key = TypeVar("Key")
Value = TypeVar("Value")


class _Symbol(NamedTuple):
    """A position: the states that take its byte or its `width` bytes, and the assertions that hold."""

    narrow: int
    wide: int
    width: int
    looks: int


class Liveness:
    def __init__(self, states: list[State], job: Job) -> None:
        self._size = len(states)
        self._capacity = min(_MAX_ENTRIES, _MAX_BITS // self._size)
        self._work = 0
        takers: dict[object, tuple[Chars, list[int]]] = {}
        looks: dict[tuple[Edge, bool], int] = {}
        # By state, those that lead to it without taking a character, each with the assertion that it needs.
        self._sources: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for index, (action, targets) in enumerate(states):
            self.spend(1, job)
            if isinstance(action, Chars):
                members = id(action) if action.known_wide is None else action.known_wide
                takers.setdefault((action.narrow, members), (action, []))[1].append(index)
                continue
            need = 0
            if isinstance(action, Look):
                need = looks.setdefault((action.edge, action.unicode), 1 << len(looks))
            for target in targets:
                self._sources[target].append((index, need))
        self._takers = list(takers.values())
        self._looks = [(Look(*kind), bit) for kind, bit in looks.items()]
        self._with_sources = self._as_set(self._sources)
        self._by_character: dict[int | str, int] = {}
        self._by_ascii_pair: dict[bytes, _Symbol] = {}
        self._by_neighbours: dict[tuple[bytes, bytes], _Symbol] = {}
        self._closures: dict[tuple[int, int], int] = {}

    def fill(self, live: list[int], shift: int, text: bytes, positions: range, job: Job) -> None:
        """Set `live[at + shift]` for each of the falling `positions`, from the entries after it."""
        by_ascii_pair, closures = self._by_ascii_pair, self._closures
        for done in range(0, len(positions), _WORK_BETWEEN_CHECKS):
            batch = positions[done : done + _WORK_BETWEEN_CHECKS]
            self.spend(len(batch) * (1 + self._size // _WORK_BETWEEN_CHECKS), job)
            for at in batch:
                symbol = by_ascii_pair.get(text[at - 1 : at + 1]) or self._symbol(text, at, job)
                narrow, wide, width, looks = symbol
                taking = live[at + shift + 1] << 1 & narrow
                if wide:
                    taking |= live[at + shift + width] << 1 & wide
                live[at + shift] = closures.get((taking, looks)) or self._close(taking, looks, job)

    def spend(self, work: int, job: Job) -> None:
        self._work += work
        if self._work >= _WORK_BETWEEN_CHECKS:
            self._work = 0
            job.spend(costs.UNBOUNDED)
            job.check()

    def remember(self, table: dict[Key, Value], key: Key, value: Value) -> Value:
        if len(table) >= self._capacity:
            table.clear()
        table[key] = value
        return value

    def _symbol(self, text: bytes, at: int, job: Job) -> _Symbol:
        end = len(text)
        before = text[lead_before(text, at, 0) : at] if at else b""
        after = text[at : at + width_from(text[at])] if at < end else b""
        if symbol := self._by_neighbours.get((before, after)):
            return symbol
        narrow = self._taking(after[0], job) if after else 0
        wide = self._taking(character_at(text, at, end), job) if len(after) > 1 else 0
        looks = sum([bit for look, bit in self._looks if holds(look, text, at, end, job)])
        symbol = _Symbol(narrow, wide, len(after), looks)
        if before and after and (pair := text[at - 1 : at + 1]).isascii():
            return self.remember(self._by_ascii_pair, pair, symbol)
        return self.remember(self._by_neighbours, (before, after), symbol)

    def _taking(self, unit: int | str, job: Job) -> int:
        """The states that take a byte, or a character of several."""
        if (known := self._by_character.get(unit)) is not None:
            return known
        if isinstance(unit, int):
            groups = [group for chars, group in self._takers if chars.narrow >> unit & 1]
        else:
            if any(chars.known_wide is None for chars, _ in self._takers):
                job.spend(costs.UNBOUNDED)
            groups = [group for chars, group in self._takers if unit and contains(chars.wide, ord(unit))]
        members = [index for group in groups for index in group]
        self.spend(len(self._takers) + len(members), job)
        return self.remember(self._by_character, unit, self._as_set(members))

    def _close(self, taking: int, looks: int, job: Job) -> int:
        """`taking`, the match, and every state that leads to one of those without taking a character."""
        digits = f"{taking & self._with_sources:b}"[::-1]
        pending, at = [MATCHED], 0
        while (at := digits.find("1", at + 1)) >= 0:
            pending.append(at)
        reached = {MATCHED}
        while pending:
            self.spend(1, job)
            for source, need in self._sources.get(pending.pop(), ()):
                if looks & need == need and source not in reached:
                    reached.add(source)
                    pending.append(source)
        return self.remember(self._closures, (taking, looks), taking | self._as_set(reached))

    def _as_set(self, members: Iterable[int]) -> int:
        bits = bytearray(self._size // 8 + 1)
        for index in members:
            bits[index >> 3] |= 1 << (index & 7)
        return int.from_bytes(bits, "little")
