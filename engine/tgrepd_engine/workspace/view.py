"""A source that answers from a catalogue where it can, and walks where it cannot."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from tgrepd_engine.files.ignore import Ignores
from tgrepd_engine.files.walk import as_typed
from tgrepd_engine.kernels.files.layout import FILE, LINK, LISTED
from tgrepd_engine.kernels.files.names import Names
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.catalog import Catalog
from tgrepd_engine.workspace.selection import Selection, Unlisted
from tgrepd_engine.workspace.snapshot import Listed, Request, Snapshot, Start, with_slash
from tgrepd_engine.workspace.survey import ABOVE_ROOT
from tgrepd_engine.workspace.table import FileSet, Table
from tgrepd_protocol.search import IGNORE_ENVIRONMENT

MOST_REMEMBERED_SELECTIONS = 32


class View(Snapshot):
    """`snapshot` takes the root-relative paths of a request, and gives a catalogue that is current for them.

    Its global ignore file was found through `env`.
    """

    def __init__(
        self,
        source: Snapshot,
        snapshot: Callable[[list[bytes], Job], Catalog],
        env: dict[str, str],
    ) -> None:
        vars(self).update(vars(source))
        self._snapshot, self._env = snapshot, env

    def _parts(self, request: Request) -> Iterable[Listed | FileSet]:
        if request.scope.no_index:
            return super()._parts(request)
        paths = [start.real[len(self.base) :] for start in request.starts]
        catalog = self._snapshot(paths, request.job)
        each = zip(request.starts, paths, strict=True)
        parts = chain.from_iterable(self._from_catalog(catalog, start, path, request) for start, path in each)
        if request.scope.sort == "path" and not request.scope.sort_reverse:
            return parts
        return (self._located(catalog, files, request) for files in self._sorted(parts, request))

    def _from_catalog(
        self, catalog: Catalog, start: Start, path: bytes, request: Request
    ) -> Iterator[Listed | FileSet]:
        position = catalog.find(path)
        if position is None or catalog.kinds.data[position] != (LISTED if start.is_directory else FILE):
            yield from self._beneath(start, request)
        elif not start.is_directory:
            yield FileSet(catalog.table, position, b"\1", 1, start.shown, len(path), explicit=True)
        elif (parts := self._selection(catalog, start, path, request)) is None:
            files = [file for batch in self._walk(start, request) for file in batch.paths]
            yield self._located(catalog, Listed(files), request)
        else:
            for part in parts:
                if isinstance(part, FileSet):
                    yield part
                else:
                    yield from self._walk(
                        Start(part.shown, self.base + part.path, start.mode), request, part.depth
                    )

    def _selection(
        self, catalog: Catalog, start: Start, path: bytes, request: Request
    ) -> list[FileSet | Unlisted] | None:
        """None if the request's rules are not the catalogue's."""
        scope, filters = request.scope, request.filters
        typed = as_typed(start.shown, request.cwd)
        use_ignores = not (scope.no_ignore or (scope.no_ignore_dot and scope.no_ignore_vcs))
        if (
            scope.one_file_system
            # Globs see an absolute path less the caller's directory, which here is only part of the way.
            or (
                start.shown.startswith(b"/")
                and request.cwd.startswith(start.shown)
                and (filters.globs or catalog.global_rules)
            )
            or (scope.ignore_file and not scope.no_ignore_files)
            or (scope.follow and LINK in catalog.kinds[slice(*catalog.extent(path))])
            or (use_ignores and not self._has_same_ignores(catalog, request, typed == (path and path + b"/")))
        ):
            return None
        limits = scope.hidden, scope.max_depth, scope.max_filesize, scope.output_file
        key = path, start.shown, typed, use_ignores, filters.globs, filters.types, filters.deny, limits
        parts: list[FileSet | Unlisted] | None = catalog.selections.get(key)
        if parts is None:
            if len(catalog.selections) >= MOST_REMEMBERED_SELECTIONS:
                catalog.selections.clear()
            parts = Selection(catalog, path, start.shown, typed, request.job).parts(
                scope, filters, use_ignores
            )
            catalog.selections[key] = parts
        # A loop is told by the directories on the way down, so one walk must see them all.
        if scope.follow and len(parts) > 1:
            return None
        if catalog.complaints and use_ignores:
            self._complain(catalog, path, request)
        return parts

    def _has_same_ignores(self, catalog: Catalog, request: Request, typed_from_root: bool) -> bool:
        scope = request.scope
        if (
            scope.no_ignore_dot
            or scope.no_ignore_exclude
            or scope.no_ignore_parent
            or scope.no_ignore_vcs
            or scope.no_require_git
            or scope.ignore_file_case_insensitive
        ):
            return False
        if scope.no_ignore_global:
            return not catalog.global_rules
        env = scope.env
        same_env = env is None or all(env.get(name) == self._env.get(name) for name in IGNORE_ENVIRONMENT)
        if not same_env and Ignores(scope, request.cwd).global_rules != catalog.global_rules:
            return False
        # Global rules are anchored at the caller's directory.
        return typed_from_root or all(rule.glob.name_only for rule in catalog.global_rules)

    @staticmethod
    def _complain(catalog: Catalog, path: bytes, request: Request) -> None:
        """As with ripgrep, a bad ignore file is an error above the searched directory and a warning in it."""
        searched = path and path + b"/"
        for directory, complaints in catalog.complaints.items():
            holder = directory and directory + b"/"
            above = directory == ABOVE_ROOT or (searched.startswith(holder) and searched != holder)
            if above or holder.startswith(searched):
                for file, message in complaints:
                    (request.problems.failed if above else request.problems.warned)(file, message)

    def _located(self, catalog: Catalog, files: Listed, request: Request) -> FileSet:
        """Tie files in any order to their documents."""
        known = {name: at for at, name in enumerate(catalog.names.between(0, len(catalog.names)))}
        real: dict[bytes, bytes] = {}
        positions = []
        for path in files.paths:
            directory, slash, name = path.rpartition(b"/")
            if (directory := directory + slash) not in real:
                real[directory] = with_slash(
                    os.path.realpath(os.path.join(request.cwd, directory))
                ).removeprefix(self.base)
            # The root, which is entry 0, has no document.
            positions.append(known.get(real[directory] + name, 0))
        names = Names.of(with_slash(request.cwd), files.paths)
        table = Table(
            names, catalog.documents[positions], catalog.index, None, catalog.read_stamps[positions]
        )
        return FileSet(table, 0, b"\1" * len(names), len(names), explicit=files.explicit)
