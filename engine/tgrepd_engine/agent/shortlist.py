"""The first so many of a stream of paths, and a count by directory of the rest."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice, repeat
from operator import itemgetter

# So many more are kept, so that a note can still name single files when few are left.
SPARE = 200
SORTED_AT_ONCE = 40_000


class Shortlist:
    """Paths come in runs with their ranks. The lowest are first, and equals stay in order."""

    def __init__(self, runs: Iterable[tuple[list[str], list[int]]], most: int) -> None:
        self.paths: list[str] = []
        self._ranks: list[int] = []
        self.dropped: Counter[str] = Counter()
        for paths, ranks in runs:
            self.paths += paths
            self._ranks += ranks
            if len(self.paths) > most + SORTED_AT_ONCE:
                self._keep(most + SPARE)
        self._keep(most + SPARE)
        self.total = len(self.paths) + self.dropped.total()

    def _keep(self, count: int) -> None:
        path_at, rank_at = self.paths.__getitem__, self._ranks.__getitem__
        order = sorted(range(len(self.paths)), key=rank_at)
        self.dropped.update(map(itemgetter(0), map(str.rpartition, map(path_at, order[count:]), repeat("/"))))
        self.paths, self._ranks = list(map(path_at, order[:count])), list(map(rank_at, order[:count]))


def beyond(count: int, *lists: Shortlist) -> dict[str, int]:
    """All but the first so many of these lists in a row, as `places` takes them."""
    kept = islice(chain.from_iterable(each.paths for each in lists), count, None)
    dropped = sum((each.dropped for each in lists), Counter[str]())
    return dict.fromkeys(kept, 1) | {name and f"{name}/": number for name, number in dropped.items()}
