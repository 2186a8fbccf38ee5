"""Looks at paths on the disk, and at everything beneath them, and makes a catalogue of what is there."""

import os
import stat
import time
from array import array
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import compress
from typing import Any

import numpy as np

from tgrepd_engine.files.aliases import is_alias, names_in
from tgrepd_engine.files.descent import Descent, Visit, control_names, list_directory
from tgrepd_engine.files.filters import HIDDEN_INITIAL
from tgrepd_engine.files.globs import NO_VERDICT, Listing
from tgrepd_engine.files.ignore import CONTROL_NAMES, Readers, Rules
from tgrepd_engine.files.paths import parent_of, with_slash
from tgrepd_engine.files.problems import Problems
from tgrepd_engine.files.root import Root
from tgrepd_engine.index.index import NO_INDEX
from tgrepd_engine.kernels.files.layout import FILE, LINK, LISTED, SPECIAL, UNLISTED
from tgrepd_engine.kernels.files.names import STATUS, Names
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.runtime.threads import SEARCHING, in_order
from tgrepd_engine.workspace.adoption import NOTHING_KNOWN, Known, adopt
from tgrepd_engine.workspace.catalog import COLUMNS, Catalog, deserves_listing
from tgrepd_engine.workspace.ignore_sources import IgnoreSources, UnwatchedSources
from tgrepd_engine.workspace.sweep import STATS_PER_TASK
from tgrepd_platform.memory import Array
from tgrepd_platform.watching.watcher import Watcher
from tgrepd_protocol.search import Scope

# A path, the way into it if it is a directory, and the verdict on it. Files in a row that have no verdict
# make one row, with NULs between their paths, and the last field says how many.
Row = tuple[bytes, Visit | None, int, int]


def sources_above(root: Root, scope: Scope) -> IgnoreSources:
    """Where a survey of the whole tree starts from."""
    unwatched, controls = UnwatchedSources(), {}
    directory = root.root
    while directory != b"/" and not scope.no_ignore:
        directory = os.path.dirname(directory)
        for path in (with_slash(directory) + name for name in CONTROL_NAMES):
            if (content := unwatched.read(path)) is not None:
                controls[path] = content
    return IgnoreSources(root.root, scope, unwatched, controls)


class Survey:
    """It changes nothing but the watcher, so it can be given up at any point. Paths are root-relative."""

    def __init__(self, root: Root, sources: IgnoreSources, watcher: Watcher, ticket: int, job: Job) -> None:
        self._root, self._sources, self._watcher = root, sources, watcher
        self._ticket, self._job = ticket, job
        self._controls = sources.controls
        readers = Readers(lambda path: self._controls.get(path), sources.unwatched.read)
        self._descent = Descent(root, sources.scope, root.root, Problems(), readers)
        self._top = self._descent.top(root.root, b"")
        self._names_in = cache(names_in)

    def of(self, targets: list[bytes], known: Known = NOTHING_KNOWN) -> Catalog:
        """`targets` are in order, none within another, and in listed directories."""
        began, base = time.time_ns(), self._root.base
        # Packed as they come: objects for a million entries would take more memory than the index.
        text, kinds, verdicts, statuses = bytearray(), array("B"), array("b"), bytearray()

        def stat_task(start: int) -> Callable[[], Array]:
            some = Names.packed(base, bytes(text[start:]))
            return partial(some.stat, 0, len(some), now=began)

        def listing() -> Iterator[Callable[[], Array]]:
            """Listing holds the interpreter, so other cores stat what has been listed meanwhile."""
            start = done = 0
            for path, kind, verdict, count in self._entries(targets):
                text.extend(path + b"\0")
                kinds.extend(array("B", [kind]) * count)
                verdicts.extend(array("b", [verdict]) * count)
                if len(kinds) - done >= STATS_PER_TASK:
                    yield stat_task(start)
                    start, done = len(text), len(kinds)
            yield stat_task(start)

        for some in in_order(listing(), SEARCHING, self._job.share_of):
            statuses += some.tobytes()
        names = Names.packed(base, bytes(text))
        found = np.frombuffer(statuses, STATUS)
        columns: dict[str, Any] = self._columns(names, np.array(kinds), np.array(verdicts), found)
        columns |= adopt(known, names, columns["kinds"], columns["stamps"])
        for position in np.flatnonzero(columns["linked"]).tolist():
            self._watcher.watch(names[position], False)
        sources = self._sources
        if self._controls is not sources.controls:
            sources = replace(sources, controls=self._controls)
        return Catalog(names=names, index=NO_INDEX, sources=sources, **columns)

    def _entries(self, targets: list[bytes]) -> Iterator[tuple[bytes, int, int, int]]:
        """Everything at and beneath the targets, in order, with a kind in place of the way in."""
        self._forget_controls(targets)
        for target in targets:
            self._job.check()
            pending = self._target_row(target)
            while pending:
                path, visit, verdict, count = pending.pop()
                kind = UNLISTED if visit else FILE
                if visit and deserves_listing(path, verdict) and (rows := self._children(visit)) is not None:
                    kind = LISTED
                    pending += reversed(rows)
                yield path, kind, verdict, count

    def _forget_controls(self, targets: list[bytes]) -> None:
        """Those beneath the targets. Whatever is still there is read again."""
        gone = [path for target in targets for path in self._sources.beneath(self._root.base + target)]
        if gone:
            self._controls = dict(self._controls)
            for path in gone:
                del self._controls[path]

    def _target_row(self, target: bytes) -> list[Row]:
        if not target:
            return [(b"", self._top, NO_VERDICT, 1)]
        visit, rules = self._descent.beneath(self._top, parent_of(target))
        name = os.path.basename(target)
        is_directory = is_directory_at(visit.real + name)
        if is_directory is None or is_alias(visit.real, name, self._names_in):
            return []
        return self._rows(visit, rules, Listing([name], [is_directory]))

    def _children(self, visit: Visit) -> list[Row] | None:
        self._job.check()
        self._watcher.watch(visit.shown[:-1], True)
        try:
            listing = list_directory(visit.real, guarded=True)[1]
        except OSError:
            return None
        present = frozenset() if self._sources.scope.no_ignore else control_names(listing)
        for path in (visit.real + name for name in present):
            if (content := self._sources.read_control(path)) is not None:
                if self._controls is self._sources.controls:
                    self._controls = dict(self._controls)
                self._controls[path] = content
        return self._rows(visit, self._descent.rules(visit, present), listing)

    def _rows(self, visit: Visit, rules: Rules, listing: Listing) -> list[Row]:
        verdicts = self._descent.verdicts(visit, rules, listing)
        state = self._root.state_among(visit.real, listing)
        prefix, names, is_directory = visit.shown, listing.names, listing.is_directory
        rows: list[Row] = []
        first = 0
        for at in sorted({*compress(range(len(names)), is_directory), *verdicts, *state, len(names)}):
            if first < at:
                rows.append((prefix + (b"\0" + prefix).join(names[first:at]), None, NO_VERDICT, at - first))
            if at < len(names) and at not in state:
                way_in = self._descent.child(visit, rules, names[at]) if is_directory[at] else None
                rows.append((prefix + names[at], way_in, verdicts.get(at, NO_VERDICT), 1))
            first = at + 1
        return rows

    def _columns(self, names: Names, kinds: Array, verdicts: Array, statuses: Array) -> dict[str, Array]:
        formats = statuses["mode"] & 0o170000
        # What cannot be examined counts as a file, so that a search reports why it cannot be read.
        kinds[(kinds == FILE) & (formats == stat.S_IFLNK)] = LINK
        kinds[(kinds == FILE) & (formats != stat.S_IFREG) & (formats != 0)] = SPECIAL
        depths, initials = names.depths_and_initials()
        values = {
            "sizes": statuses["size"],
            "kinds": kinds,
            "verdicts": verdicts,
            "visible": initials != HIDDEN_INITIAL,
            "depths": depths,
            "stamps": statuses["stamp"],
            "inodes": statuses["inode"],
            "linked": (statuses["links"] > 1) & (kinds == FILE),
            "times": statuses["modified"],
            "surveys": np.full(len(names), self._ticket),
            "checks": np.full(len(names), self._ticket),
        }
        return {name: np.array(column, COLUMNS[name]) for name, column in values.items()}


def is_directory_at(path: bytes) -> bool | None:
    """None if there is nothing there."""
    try:
        return stat.S_ISDIR(os.lstat(path).st_mode)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        return False
