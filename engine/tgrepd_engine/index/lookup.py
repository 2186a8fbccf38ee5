"""Which of a store's segments may hold a content, without mapping them."""

from collections.abc import Iterator

import numpy as np

from tgrepd_platform.memory import Array

# An entry is the start of an id, with a segment's number in these low bits.
NUMBER_MASK = np.uint64((1 << 24) - 1)
# Recent entries are sorted apart, so that adding a segment costs little, until they are this share of all.
RECENT_SHARE = 1 / 8


def _prefixes(ids: Array) -> Array:
    return np.asarray(np.ascontiguousarray(ids).view(np.uint64)[::2] & ~NUMBER_MASK)


def _sorted(runs: list[Array]) -> Array:
    entries = np.concatenate(runs)
    entries.sort()
    return entries


class Lookup:
    def __init__(self) -> None:
        # The rank of each segment that was added.
        self.ranks: dict[bytes, int] = {}
        self._names: list[bytes] = []
        self._older: Array = np.empty(0, np.uint64)
        self._recent: Array = self._older
        self._unsorted: list[Array] = []

    def add(self, name: bytes, rank: int, ids: Array) -> None:
        self._unsorted.append(_prefixes(ids) | np.uint64(len(self._names)))
        self._names.append(name)
        self.ranks[name] = rank

    def holders(self, ids: Array) -> dict[bytes, Array]:
        """For each segment, where in `ids` the contents are that it seems to hold."""
        matches = list(self._matches(_prefixes(ids)))
        if not matches:
            return {}
        places, numbers = map(np.concatenate, zip(*matches, strict=True))
        order = numbers.argsort()
        distinct, starts = np.unique(numbers[order], return_index=True)
        names = (self._names[number] for number in distinct.tolist())
        return dict(zip(names, np.split(places[order], starts[1:]), strict=True))

    def _matches(self, prefixes: Array) -> Iterator[tuple[Array, Array]]:
        if self._unsorted:
            self._recent, self._unsorted = _sorted([self._recent, *self._unsorted]), []
            if len(self._recent) > RECENT_SHARE * len(self._older):
                self._older, self._recent = _sorted([self._older, self._recent]), np.empty(0, np.uint64)
        for entries in (self._older, self._recent):
            at, stop = entries.searchsorted(prefixes), entries.searchsorted(prefixes | NUMBER_MASK, "right")
            while len(places := np.flatnonzero(at < stop)):
                yield places, entries[at[places]] & NUMBER_MASK
                at += 1
