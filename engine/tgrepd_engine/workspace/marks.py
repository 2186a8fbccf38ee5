"""Applies a request's filters to a subtree, and marks each entry by what is to be done with it."""

import os
from contextlib import suppress
from functools import cache, partial

import numpy as np

from tgrepd_engine.files.descent import EXCLUDED, Visit
from tgrepd_engine.files.filters import admitted
from tgrepd_engine.files.globs import IGNORE, INCLUDE, NO_VERDICT, Listing, judge
from tgrepd_engine.files.ignore import Rules
from tgrepd_engine.files.request import Request
from tgrepd_engine.kernels.files.calls import select_files
from tgrepd_engine.kernels.files.layout import FILE, LINK, LISTED, SELECTED, SPECIAL, UNLISTED, Columns
from tgrepd_engine.kernels.scratch import Scratch
from tgrepd_engine.runtime import costs
from tgrepd_engine.workspace.subtree import Subtree
from tgrepd_engine.workspace.verdicts import IgnoreChoice, passes_through_cwd
from tgrepd_platform.memory import Array, address

# Beside SELECTED: a directory in scope whose contents the catalogue lacks, one whose contents it has, and a
# link, which filters can judge only once it is followed.
TO_WALK, ENTERED, TO_FOLLOW = 2, 3, 4
# By their last two bits.
_VERDICTS = (NO_VERDICT, INCLUDE, EXCLUDED, IGNORE)


def _marks(passing: dict[int, int], failing: dict[int, int], hidden_file: int = 0) -> bytes:
    """The table of `select_files`, from the marks for each kind of entry."""
    marks = bytearray()
    for kind in range(LISTED + 1):
        marks += bytes([failing.get(kind, 0), passing.get(kind, 0)]) * 2
    marks[4 * FILE] |= hidden_file
    return bytes(marks)


FOR_SEARCH = _marks({FILE: SELECTED, UNLISTED: TO_WALK}, {})
FOR_FOLLOWING = _marks({FILE: SELECTED, UNLISTED: TO_WALK, LINK: TO_FOLLOW}, {LINK: TO_FOLLOW})
# Whatever could change the answer. Ignore files are among the hidden files.
FOR_SWEEP = _marks(
    {FILE: SELECTED, SPECIAL: SELECTED, UNLISTED: TO_WALK, LISTED: ENTERED, LINK: TO_FOLLOW},
    {SPECIAL: SELECTED, LINK: TO_FOLLOW},
    hidden_file=SELECTED,
)


@cache
def _admits(hidden: bool, use_ignores: bool) -> bytes:
    """Every outcome of `admitted`, for the kernel to look up."""
    return bytes(
        admitted(by_glob, by_ignore if use_ignores or by_ignore == EXCLUDED else NO_VERDICT, by_type, visible)
        for by_glob in _VERDICTS
        for by_type in _VERDICTS
        for by_ignore in _VERDICTS
        for visible in (hidden, True)
    )


class Marker:
    def __init__(self, subtree: Subtree, request: Request, choice: IgnoreChoice) -> None:
        self._subtree, self._request = subtree, request
        self._admits = _admits(request.scope.hidden, not choice.is_empty)
        self._verdicts = choice.column(subtree)
        self._cases = self._cases_by_filters()

    def marks(self, table: bytes, largest: int | None) -> tuple[bytes, int]:
        """A byte for each entry, and how many are SELECTED."""
        subtree, deepest = self._subtree, self._request.scope.max_depth
        catalog = subtree.catalog
        columns = catalog.columns
        if self._verdicts is not catalog.verdicts:
            columns = Columns.from_buffer_copy(columns)
            columns.verdicts = address(self._verdicts)
        depth = costs.UNLIMITED
        if deepest is not None:
            depth = min(catalog.depths.data[subtree.position] + deepest - subtree.top.depth, depth)
        size = -1 if largest is None else min(largest, 1 << 62)
        with Scratch.borrow() as scratch:
            target = scratch.spare(len(subtree))
            rules = self._admits, table, self._cases, depth, size
            count = select_files(columns, subtree.low, subtree.high, *rules, target)
            return scratch.spared(target, len(subtree)), count

    def _cases_by_filters(self) -> bytes | None:
        """For each entry, where in `_admits` its verdicts by glob and by type lead."""
        subtree, scope, filters = self._subtree, self._request.scope, self._request.filters
        if not (filters.globs or filters.types or filters.deny or scope.one_file_system or scope.output_file):
            return None
        by_glob = self._by_glob()
        if filters.deny:
            by_glob[self._denied()] = IGNORE
        if scope.one_file_system:
            by_glob[self._on_other_devices()] = IGNORE
        if scope.output_file:
            by_glob[self._the_output(*scope.output_file)] = IGNORE
        cases = (by_glob & 3) << 5
        if filters.types:
            by_type = subtree.verdicts(filters.types, filters.unmatched_by_type, subtree.prefix)
            cases |= (by_type * ~subtree.is_directory & 3) << 3
        return bytes(cases)

    def _by_glob(self) -> Array:
        subtree, filters = self._subtree, self._request.filters
        typed = subtree.descent.typed
        if not (filters.globs and passes_through_cwd(subtree.top.shown, self._request.cwd)):
            return subtree.verdicts(filters.globs, filters.unmatched_by_glob, typed(subtree.top).prefix)

        def by_glob(visit: Visit, _: Rules, listing: Listing) -> dict[int, int]:
            files = (at for at, is_directory in enumerate(listing.is_directory) if not is_directory)
            verdicts = dict.fromkeys(files, filters.unmatched_by_glob)
            typed(visit).judge(partial(judge, filters.globs), listing, verdicts)
            return verdicts

        return subtree.judged(np.arange(subtree.low, subtree.high), by_glob)

    def _denied(self) -> Array:
        subtree, base, deny = self._subtree, self._request.root.base, self._request.filters.deny
        assert deny is not None
        seen_as = subtree.top.real.removeprefix(base)
        denied: Array = subtree.verdicts(deny.rules, NO_VERDICT, seen_as) == IGNORE
        in_doubt = np.zeros(len(subtree), bool)
        for rule in deny.folded_rules:
            in_doubt |= subtree.matching_when_folded(rule.glob, seen_as)
        places = np.flatnonzero(in_doubt & ~denied)
        if len(places):
            denied[places] = subtree.judged(
                places + subtree.low,
                lambda visit, _, listing: dict.fromkeys(deny.among(base, visit.real, listing), True),
            )
        return denied

    def _on_other_devices(self) -> list[int]:
        own = self._subtree.top.ancestors[0][0] if self._subtree.top.ancestors else None
        return [at for at, device in self._devices(self._subtree.is_directory) if device != own]

    def _the_output(self, device: int, inode: int) -> list[int]:
        same_number = self._subtree.catalog.inodes[self._subtree.extent].view(np.uint64) == inode
        return [at for at, found in self._devices(same_number) if found == device]

    def _devices(self, mask: Array) -> list[tuple[int, int]]:
        subtree, devices = self._subtree, []
        names, places = subtree.catalog.names, np.flatnonzero(mask).tolist()
        subtree.job.spend(costs.STAT * len(places))
        for at in places:
            with suppress(OSError):
                devices.append((at, os.stat(names.base + names[subtree.low + at]).st_dev))
        return devices
