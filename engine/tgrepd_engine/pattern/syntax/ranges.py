"""Sets of code points, as sorted inclusive ranges that neither overlap nor touch."""

from bisect import bisect_left
from collections.abc import Iterable

from tgrepd_engine.pattern.syntax.tree import Ranges

# Every character of more than one byte. Surrogates are not characters.
ALL_WIDE: Ranges = ((0x80, 0xD7FF), (0xE000, 0x10FFFF))


def merged(ranges: Iterable[tuple[int, int]]) -> Ranges:
    result: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if result and low <= result[-1][1] + 1:
            result[-1] = (result[-1][0], max(high, result[-1][1]))
        else:
            result.append((low, high))
    return tuple(result)


def complement(ranges: Iterable[tuple[int, int]]) -> Ranges:
    """The multi-byte characters that are not in `ranges`."""
    taken = merged([(0, 0x7F), (0xD800, 0xDFFF), (0x110000, 0x110000), *ranges])
    return tuple((taken[at - 1][1] + 1, taken[at][0] - 1) for at in range(1, len(taken)))


def without(ranges: Ranges, removed: Ranges) -> Ranges:
    """The multi-byte characters that are in `ranges` and not in `removed`."""
    return complement(complement(ranges) + removed)


def contains(ranges: Ranges, point: int) -> bool:
    after = bisect_left(ranges, (point + 1,))
    return after > 0 and point <= ranges[after - 1][1]


def bit_runs(mask: int) -> list[tuple[int, int]]:
    """The ranges of the bits that are set in `mask`."""
    runs = []
    while mask:
        lowest = mask & -mask
        carried = mask + lowest
        runs.append((lowest.bit_length() - 1, (carried & -carried).bit_length() - 2))
        mask &= carried
    return runs
