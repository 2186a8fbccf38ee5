"""The catalogue with its latest changes laid over it, so that an edit need not copy it."""

from collections.abc import Iterable, Sequence

from tgrepd_engine.files.paths import lies_in, outermost, parent_of, path_order
from tgrepd_engine.runtime.lasting import lasting_property
from tgrepd_engine.workspace.catalog import Catalog, Splice

# Each covered path splits a search in two, and each recent file is read from the disk. So many are allowed
# for each FOR_ENTRIES in the tree, so that an edit's share of a copy does not grow with the tree.
MOST_COVERED_PATHS, MOST_RECENT_ENTRIES, FOR_ENTRIES = 16, 512, 100_000


class Layers:
    """At and beneath the `covered` paths, `recent` holds the truth; elsewhere `base` does. It never changes.

    `recent` also has the directories above those paths, so it is a small catalogue in its own right. None of
    its files is indexed.
    """

    def __init__(self, base: Catalog, recent: Catalog | None = None, covered: Sequence[bytes] = ()) -> None:
        self.base, self.recent, self.covered = base, recent, list(covered)

    def holder(self, path: bytes) -> Catalog:
        if self.recent and any(lies_in(path, covered) for covered in self.covered):
            return self.recent
        return self.base

    def overlaps(self, paths: Iterable[bytes]) -> bool:
        """Whether a change lies at, above or beneath any of these."""
        return any(lies_in(one, other) or lies_in(other, one) for one in paths for other in self.covered)

    def has_entries_of(self, other: "Layers") -> bool:
        """Whether they differ in their index at most. A base that gains or loses an entry has new columns."""
        return self.recent is other.recent and self.base.stamps is other.base.stamps

    def folded(self) -> "Layers":
        """The same entries in one catalogue. This takes time in proportion to the tree."""
        return self._folded if self.recent else self

    def has_room(self, paths: list[bytes], found: Catalog) -> bool:
        entries = len(found.names) + (len(self.recent.names) if self.recent else 0)
        share = max(entries / MOST_RECENT_ENTRIES, len({*self.covered, *paths}) / MOST_COVERED_PATHS)
        return share <= max(len(self.base.names) / FOR_ENTRIES, 1)

    def covering(self, paths: list[bytes], found: Catalog) -> "Layers":
        """With what a survey has `found` at and beneath `paths`."""
        recent = self.recent or self.base.emptied()
        above = set()
        for path in paths:
            while path and recent.find(path := parent_of(path)) is None:
                above.add(path)
        if above:
            places = (
                (recent.extent(path)[0], self.base.extent(path)[0]) for path in sorted(above, key=path_order)
            )
            recent = recent.spliced([Splice(low, low, at, at + 1) for low, at in places], self.base)
        return Layers(self.base, recent.taking(paths, found), outermost([*self.covered, *paths]))

    @lasting_property
    def _folded(self) -> "Layers":
        assert self.recent is not None
        return Layers(self.base.taking(self.covered, self.recent))
