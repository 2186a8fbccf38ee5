"""The first so many of a stream of paths, and a count by directory of the rest."""

from collections import Counter
from collections.abc import Iterable

# So many more are kept, so that a note can still name single files when few are left.
SPARE = 10_000


class Shortlist:
    """Paths come in runs with their ranks. The lowest are first, and equals stay in order."""

    def __init__(self, runs: Iterable[tuple[list[str], list[int]]], most: int) -> None:
        self.paths: list[str] = []
        self._ranks: list[int] = []
        self._dropped: Counter[str] = Counter()
        for paths, ranks in runs:
            self.paths += paths
            self._ranks += ranks
            if len(self.paths) > 2 * (most + SPARE):
                self._keep(most + SPARE)
        self._keep(len(self.paths))
        self.total = len(self.paths) + self._dropped.total()

    def beyond(self, count: int) -> Counter[str]:
        """All but the first so many, as `places` takes them."""
        return Counter(self.paths[max(count, 0) :]) + self._dropped

    def _keep(self, count: int) -> None:
        paths, ranks = self.paths, self._ranks
        order = sorted(range(len(ranks)), key=ranks.__getitem__)
        self._dropped.update(path[: path.rfind("/") + 1] for path in map(paths.__getitem__, order[count:]))
        self.paths, self._ranks = [paths[at] for at in order[:count]], [ranks[at] for at in order[:count]]
