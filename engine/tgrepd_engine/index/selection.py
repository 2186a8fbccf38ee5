"""Applies a request's filters to the catalogue, a whole column at a time."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from tgrepd_engine.files.filters import Filters, admitted
from tgrepd_engine.files.globs import IGNORE, NO_VERDICT, Glob, Rule
from tgrepd_engine.index.catalog import EXCLUDED, FILE, LISTED, UNLISTED, Catalog
from tgrepd_engine.index.memory import Array
from tgrepd_engine.index.table import Span
from tgrepd_engine.job import Job
from tgrepd_protocol.search import Scope

QUICK_PATHS = 2000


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
        self._depths = catalog.depths[self._extent] - catalog.depths[position]
        self._kinds = catalog.kinds[self._extent]

    def parts(self, scope: Scope, filters: Filters, use_ignores: bool) -> list[Span | Unlisted]:
        catalog, kinds = self._catalog, self._kinds
        reached = self._reached(scope, filters, use_ignores)
        selected = reached & (kinds == FILE)
        if scope.max_filesize is not None:
            selected &= catalog.sizes[self._extent] <= scope.max_filesize
        if scope.output_file:
            for at in np.flatnonzero(
                catalog.inodes[self._extent].view(np.uint64) == scope.output_file[1]
            ).tolist():
                selected[at] &= catalog.device_of(self._low + at) != scope.output_file[0]
        parts: list[Span | Unlisted] = []
        done = 0
        for at in np.flatnonzero(reached & (kinds == UNLISTED)).tolist():
            path = catalog.names[self._low + at]
            parts.append(Span(catalog.table, self._low + done, selected[done:at], self._shown, self._cut))
            parts.append(Unlisted(path, self._shown + path[self._cut :] + b"/", int(self._depths[at])))
            done = at
        return [*parts, Span(catalog.table, self._low + done, selected[done:], self._shown, self._cut)]

    def _reached(self, scope: Scope, filters: Filters, use_ignores: bool) -> Array:
        """The entries that pass, as do all the directories above them."""
        catalog = self._catalog
        by_ignore = catalog.verdicts[self._extent]
        if not use_ignores:
            by_ignore = np.where(by_ignore == EXCLUDED, by_ignore, NO_VERDICT)
        by_type = self._verdicts(filters.types, filters.unmatched_by_type, self._typed)
        reached: Array = admitted(
            self._verdicts(filters.globs, filters.unmatched_by_glob, self._typed),
            by_ignore,
            by_type * (self._kinds < UNLISTED) if filters.types else by_type,
            catalog.visible[self._extent] | scope.hidden,
        )
        if filters.deny:
            reached &= self._verdicts(filters.deny, NO_VERDICT, None) != IGNORE
        if scope.max_depth is not None:
            reached &= self._depths <= min(scope.max_depth, 0xFFFF)
        barred = np.flatnonzero(~reached & (self._kinds == LISTED)).tolist()
        if len(barred) > 50:
            self._job.expect_slow()
        end = 0
        for at in barred:
            if at >= end:
                end = catalog.extent(catalog.names[self._low + at])[1] - self._low
                reached[at:end] = False
        return reached

    def _verdicts(self, rules: tuple[Rule, ...], unmatched: int, prefix: bytes | None) -> Array:
        """Rules see paths as `prefix` and then the part beneath the directory, or else from the root."""
        if not rules:
            return np.zeros(len(self._kinds), np.int8)
        is_directory = self._kinds >= UNLISTED
        verdicts = ~is_directory * np.int8(unmatched)
        for glob, verdict, directories_only in rules:
            matching = self._matching(glob, prefix)
            np.putmask(verdicts, matching & is_directory if directories_only else matching, verdict)
        return verdicts

    def _matching(self, glob: Glob, prefix: bytes | None) -> Array:
        names = self._catalog.names
        matching = np.zeros(len(self._kinds), bool)
        if glob.suffixes and max(map(len, glob.suffixes)) <= 8:
            for suffix in glob.suffixes:
                matching |= names.tails[self._extent] & np.uint64(256 ** len(suffix) - 1) == int.from_bytes(
                    suffix
                )
        elif (
            names.text.find(glob.needle.lstrip(b"\0"), names.starts[self._low], names.starts[self._high]) >= 0
        ):
            if len(matching) > QUICK_PATHS:
                self._job.expect_slow()
            self._job.check()
            paths = self._paths
            if prefix is not None and not glob.name_only and paths and prefix != paths[0][: self._cut]:
                paths = [prefix + path[self._cut :] for path in paths]
            literal, matches = glob.literal, glob.matches
            matching[[at for at, path in enumerate(paths) if path.find(literal) >= 0 and matches(path)]] = (
                True
            )
        return matching

    @cached_property
    def _paths(self) -> list[bytes]:
        return self._catalog.names.between(self._low, self._high)
