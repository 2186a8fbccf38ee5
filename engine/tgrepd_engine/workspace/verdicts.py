"""The ignore verdicts on a catalogue's entries, for whichever ignore files a request leaves on.

The catalogue holds the verdicts of the usual choice. Any other choice gets a column of its own, worked out
from the files as the catalogue read them. That column survives changes: only new entries are judged again.
"""

from functools import cache, cached_property
from operator import attrgetter

import numpy as np

from tgrepd_engine.files.descent import Descent
from tgrepd_engine.files.paths import as_typed, with_slash
from tgrepd_engine.files.problems import ProblemLog, Problems
from tgrepd_engine.files.request import Request
from tgrepd_engine.workspace.catalog import UNJUDGED, keep
from tgrepd_engine.workspace.ignore_sources import IgnoreSources
from tgrepd_engine.workspace.subtree import Subtree
from tgrepd_platform.memory import Array
from tgrepd_protocol.search import IGNORE_ENVIRONMENT

MOST_OTHER_CHOICES = 8
# With more entries to judge than this, first see whether the choice makes any difference.
FEW_ENTRIES = 1000

_flags_of = attrgetter(
    "no_ignore",
    "no_ignore_dot",
    "no_ignore_exclude",
    "no_ignore_global",
    "no_ignore_parent",
    "no_ignore_vcs",
    "no_require_git",
    "ignore_file_case_insensitive",
)


def passes_through_cwd(shown: bytes, cwd: bytes) -> bool:
    """Globs see an absolute path less the caller's directory, which here is only part of the way down."""
    return shown.startswith(b"/") and cwd.startswith(shown)


class IgnoreChoice:
    """One request's. `log` has what was wrong with the files that it named."""

    def __init__(self, request: Request, sources: IgnoreSources) -> None:
        self._request, self._sources, self.log = request, sources, ProblemLog()
        scope, env = request.scope, sources.scope.env or {}
        names_files = bool(scope.ignore_file) and not scope.no_ignore_files
        self.is_empty = not names_files and (scope.no_ignore or (scope.no_ignore_dot and scope.no_ignore_vcs))
        self._key: object = None
        self._typed_files = () if self.is_empty else sources.global_files
        if not self.is_empty and (
            names_files
            or any(_flags_of(scope))
            or (
                scope.env is not None
                and any(scope.env.get(name) != env.get(name) for name in IGNORE_ENVIRONMENT)
            )
            or (sources.relative_gitdirs and request.cwd != sources.root)
        ):
            ignores = self.descent.ignores
            excludes = (ignores.exclude_file(*each) for each in sources.relative_gitdirs)
            contents = tuple(path and self._read(path) for path in excludes)
            self._typed_files = ignores.named_files + ignores.global_files
            self._key = _flags_of(scope), ignores.named_files, ignores.global_files, contents

    @cached_property
    def descent(self) -> Descent:
        """It reads the catalogue's copies of ignore files, so what it works out can be kept."""
        request = self._request
        self._read = cache(self._sources.unwatched.peek)
        readers = self._sources.readers._replace(other=self._read)
        return Descent(request.root, request.scope, request.cwd, self.log, readers)

    def key(self, directory: bytes, shown: bytes) -> object:
        """Equal for searches that give the same entries the same verdicts. None for the catalogue's own."""
        if self._is_spelled_otherwise(directory, shown):
            return self._key, directory, shown, self._request.cwd
        return (self._key, directory) if self._key and self._request.scope.no_ignore_parent else self._key

    def column(self, subtree: Subtree) -> Array:
        """For the whole catalogue, but right only in the subtree."""
        catalog, top = subtree.catalog, subtree.top
        key = self.key(subtree.prefix[:-1], top.shown)
        if self.is_empty and not top.depth:
            return catalog.verdicts
        # What lies behind a link inherits the rules around the link, so its verdicts are not kept.
        is_behind_link = top.depth > 0
        if key is None and not is_behind_link:
            return catalog.verdicts
        column = None if is_behind_link else catalog.other_verdicts.get(key)
        if column is None:
            column = np.full(len(catalog.names), UNJUDGED, np.int8)
            if not is_behind_link:
                keep(catalog.other_verdicts, key, column, MOST_OTHER_CHOICES)
        due = np.flatnonzero(column[subtree.extent] == UNJUDGED) + subtree.low
        if len(due) > FEW_ENTRIES and not is_behind_link and self._makes_no_difference(subtree):
            column[due] = catalog.verdicts[due]
        elif len(due):
            column[due] = subtree.judged(due, self.descent.verdicts)
        return column

    def _is_spelled_otherwise(self, directory: bytes, shown: bytes) -> bool:
        """Whether rules that see typed paths could tell these from the paths in the catalogue."""
        cwd = self._request.cwd
        return bool(self._typed_files) and (
            passes_through_cwd(shown, cwd)
            or not (
                all(file.names_only for file in self._typed_files)
                or as_typed(shown, cwd) == with_slash(directory)
            )
        )

    def _makes_no_difference(self, subtree: Subtree) -> bool:
        """Whether the same files are in force as the catalogue's, in every directory where those change."""
        sources, top = self._sources, subtree.top
        if self._is_spelled_otherwise(subtree.prefix[:-1], top.shown):
            return False
        own = Descent(self._request.root, sources.scope, sources.root, Problems(), sources.readers)
        own_top = own.top(top.real, subtree.prefix)
        beneath = (each[len(top.real) : -1] for each in sources.directories if each.startswith(top.real))
        return all(
            own.ignores.in_force(own.beneath(own_top, relative)[1])
            == self.descent.ignores.in_force(self.descent.beneath(top, relative)[1])
            for relative in {b"", *beneath}
        )
