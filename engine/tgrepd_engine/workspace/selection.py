"""Applies a request's filters to the catalogue, a whole column at a time."""

from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from tgrepd_engine.files.filters import Filters, admitted
from tgrepd_engine.files.globs import IGNORE, INCLUDE, NO_VERDICT, Glob, Rule
from tgrepd_engine.kernels.files.calls import select_files
from tgrepd_engine.kernels.files.layout import SELECTED, TO_WALK, UNLISTED
from tgrepd_engine.kernels.scratch import Scratch
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.costs import UNLIMITED
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.catalog import EXCLUDED, Catalog
from tgrepd_engine.workspace.table import FileSet
from tgrepd_platform.memory import Array
from tgrepd_protocol.search import Scope

QUICK_PATHS, QUICK_ENTRIES = 2000, 20_000
# By their last two bits.
VERDICTS = (NO_VERDICT, INCLUDE, EXCLUDED, IGNORE)


@cache
def _admits(hidden: bool, use_ignores: bool) -> bytes:
    """Every outcome of `admitted`, for the kernel to look up."""
    return bytes(
        admitted(by_glob, by_ignore if use_ignores or by_ignore == EXCLUDED else NO_VERDICT, by_type, visible)
        for by_glob in VERDICTS
        for by_type in VERDICTS
        for by_ignore in VERDICTS
        for visible in (hidden, True)
    )


class Unlisted(NamedTuple):
    """A directory that is in scope although the catalogue does not list it, so it must be walked."""

    path: bytes
    shown: bytes
    depth: int


class Selection:
    """The files beneath one listed directory, which prints as `shown` and which globs see as `typed`."""

    def __init__(self, catalog: Catalog, directory: bytes, shown: bytes, typed: bytes, job: Job) -> None:
        self._catalog, self._shown, self._typed, self._job = catalog, shown, typed, job
        position, self._high = catalog.extent(directory)
        self._low = position + 1
        self._cut = len(directory) + bool(directory)
        self._extent = slice(self._low, self._high)
        self._depth: int = catalog.depths.data[position]

    def parts(self, scope: Scope, filters: Filters, use_ignores: bool) -> list[FileSet | Unlisted]:
        catalog, low = self._catalog, self._low
        rules = _admits(scope.hidden, use_ignores), self._cases(filters)
        depth = UNLIMITED if scope.max_depth is None else min(self._depth + scope.max_depth, UNLIMITED)
        size = -1 if scope.max_filesize is None else min(scope.max_filesize, 1 << 62)
        with Scratch.borrow() as scratch:
            target = scratch.spare(self._high - low)
            count = select_files(catalog.columns, low, self._high, *rules, depth, size, target)
            marks = scratch.spared(target, self._high - low)
        if scope.output_file:
            device, inode = scope.output_file
            for at in np.flatnonzero(catalog.inodes[self._extent].view(np.uint64) == inode).tolist():
                if marks[at] == SELECTED and catalog.device_of(low + at) == device:
                    marks, count = b"%b\0%b" % (marks[:at], marks[at + 1 :]), count - 1
        parts: list[FileSet | Unlisted] = []
        done = 0
        while (at := marks.find(TO_WALK, done)) >= 0:
            path, before = catalog.names[low + at], marks.count(SELECTED, done, at)
            parts.append(FileSet(catalog.table, low + done, marks[done:at], before, self._shown, self._cut))
            shown = self._shown + path[self._cut :] + b"/"
            parts.append(Unlisted(path, shown, int(catalog.depths[low + at]) - self._depth))
            done, count = at + 1, count - before
        return [*parts, FileSet(catalog.table, low + done, marks[done:], count, self._shown, self._cut)]

    def _cases(self, filters: Filters) -> bytes | None:
        """For each entry, where in `_admits` its verdicts by glob and by type lead."""
        if not (filters.globs or filters.types or filters.deny):
            return None
        by_glob = self._verdicts(filters.globs, filters.unmatched_by_glob, self._typed)
        by_type = self._verdicts(filters.types, filters.unmatched_by_type, self._typed) * ~self._is_directory
        if filters.deny:
            by_glob[self._verdicts(filters.deny, NO_VERDICT, None) == IGNORE] = IGNORE
        return bytes((by_glob & 3) << 5 | (by_type & 3) << 3)

    @cached_property
    def _is_directory(self) -> Array:
        return self._catalog.kinds[self._extent] >= UNLISTED

    def _verdicts(self, rules: tuple[Rule, ...], unmatched: int, prefix: bytes | None) -> Array:
        """Rules see paths as `prefix` and then the part beneath the directory, or else from the root."""
        is_directory = self._is_directory
        verdicts = ~is_directory * np.int8(unmatched)
        for glob, verdict, directories_only in rules:
            matching = self._matching(glob, prefix)
            np.putmask(verdicts, matching & is_directory if directories_only else matching, verdict)
        return verdicts

    def _matching(self, glob: Glob, prefix: bytes | None) -> Array:
        names = self._catalog.names
        matching = np.zeros(self._high - self._low, bool)
        if glob.suffixes and max(map(len, glob.suffixes)) <= 8:
            for suffix in glob.suffixes:
                matching |= names.tails[self._extent] & np.uint64(256 ** len(suffix) - 1) == int.from_bytes(
                    suffix
                )
            return matching
        if len(matching) > QUICK_ENTRIES:
            self._job.spend(costs.UNBOUNDED)
        positions = names.holding(glob.needle.lstrip(b"\0"), self._low, self._high)
        if len(positions) > QUICK_PATHS:
            self._job.spend(costs.UNBOUNDED)
        self._job.check()
        paths = (
            names.at(positions)
            if prefix is None or glob.name_only
            else names.at(positions, prefix, self._cut)
        )
        literal, matches = glob.literal, glob.matches
        found = [at for at, path in enumerate(paths) if literal in path and matches(path)]
        matching[positions[found] - self._low] = True
        return matching
