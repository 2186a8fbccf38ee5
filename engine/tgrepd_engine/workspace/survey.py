"""Brings a catalogue into line with the disk. One thread at a time."""

import os
import stat
import time
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from tgrepd_engine.files.filters import HIDDEN_INITIAL
from tgrepd_engine.files.globs import NO_VERDICT, Listing, Typed
from tgrepd_engine.files.ignore import CONTROL_NAMES, Complaint, Ignores, Rules
from tgrepd_engine.files.walk import control_names, list_directory
from tgrepd_engine.index.index import NO_INDEX
from tgrepd_engine.kernels.files.layout import FILE, LINK, LISTED, SPECIAL, UNLISTED
from tgrepd_engine.kernels.files.names import STATUS, Names
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.runtime.threads import SEARCHING, in_order
from tgrepd_engine.workspace.adoption import NOTHING_KNOWN, Known, adopt, known_in
from tgrepd_engine.workspace.catalog import (
    COLUMNS,
    EXCLUDED,
    Catalog,
    Splice,
    deserves_listing,
)
from tgrepd_engine.workspace.snapshot import Snapshot, path_order
from tgrepd_engine.workspace.sweep import STATS_PER_TASK
from tgrepd_engine.workspace.witnesses import Witnesses
from tgrepd_platform.memory import Array
from tgrepd_protocol.search import Scope

# The most that a quick job takes on: changed paths, and entries to copy.
QUICK_PATHS = 8
QUICK_ENTRIES = 100_000
# The key of the complaints about ignore files above the root.
ABOVE_ROOT = b"/"

# A path, whether it is a directory, and the verdict on it. Files in a row that have no verdict make one
# entry, with NULs between their paths, and the last field says how many.
Entry = tuple[bytes, bool, int, int]


def parent_of(path: bytes) -> bytes:
    return path.rpartition(b"/")[0]


class Surveyor:
    """Paths are relative to the root, which is b"". `watch` hears of a directory before it is listed."""

    def __init__(self, source: Snapshot, scope: Scope, watch: Callable[[bytes, bool], None]) -> None:
        self._source, self._scope, self._watch = source, scope, watch
        self._surveys = 0
        self._forget_rules()

    def first(self, job: Job) -> Catalog:
        """List the whole tree."""
        columns: dict[str, Any] = {name: np.empty(0, kind) for name, kind in COLUMNS.items()}
        empty = Catalog(
            names=Names.of(self._source.base, []), index=NO_INDEX, witnesses=self._witnesses, **columns
        )
        return self._replace(empty, [b""], NOTHING_KNOWN, job)

    def refreshed(
        self, catalog: Catalog, paths: Collection[bytes], job: Job, *, by_stamp: bool = False
    ) -> Catalog:
        """Look again at each path and everything beneath it.

        A named file loses its document unless `by_stamp`, since a write through a mapping may keep its stamp.
        """
        if len(paths) > QUICK_PATHS or len(catalog.names) > QUICK_ENTRIES:
            job.spend(costs.UNBOUNDED)
        listed: dict[bytes, bool] = {}
        targets = _outermost(self._target(catalog, path, listed) for path in paths)
        reusable = []
        for target in targets:
            if is_directory := self._is_directory(target):
                job.spend(costs.UNBOUNDED)
            if is_directory or by_stamp:
                reusable.append(catalog.extent(target))
        # Stopping halfway would lose changes that the caller has already taken from its watcher.
        changed = self._replace(catalog, targets, known_in(catalog, reusable), Job())
        others = self._other_links(catalog, changed, targets)
        return self._replace(changed, others, NOTHING_KNOWN, Job()) if others else changed

    def _forget_rules(self) -> None:
        self._witnesses = Witnesses(self._source.base)
        self._ignores = Ignores(self._scope, self._source.root, self._witnesses.read)
        self._inherited = self._ignores.above(self._source.base)
        # Only for the directories that have control names of their own.
        self._rules: dict[bytes, Rules] = {}
        above = self._ignores.take_complaints()
        self._complaints: dict[bytes, list[Complaint]] = {ABOVE_ROOT: above} if above else {}

    def _rules_in(self, directory: bytes) -> Rules:
        while directory and directory not in self._rules:
            directory = parent_of(directory)
        return self._rules.get(directory, self._inherited)

    def _read_rules(self, directory: bytes, present: frozenset[bytes]) -> tuple[Rules, list[Complaint]]:
        inherited = self._rules_in(parent_of(directory)) if directory else self._inherited
        rules = self._ignores.within(os.path.join(self._source.base, directory, b""), present, inherited)
        return rules, self._ignores.take_complaints()

    def _is_directory(self, path: bytes) -> bool | None:
        """None if there is nothing there."""
        try:
            return stat.S_ISDIR(os.lstat(self._source.base + path).st_mode)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:
            return False

    def _target(self, catalog: Catalog, path: bytes, listed: dict[bytes, bool]) -> bytes:
        """What must be looked at again when `path` changes. `listed` remembers directories between calls."""
        while path:
            parent = parent_of(path)
            if parent not in listed:
                position = catalog.find(parent)
                listed[parent] = position is not None and catalog.kinds[position] == LISTED
            if listed[parent]:
                if os.path.basename(path) in CONTROL_NAMES:
                    known = self._rules_in(parent), self._complaints.get(parent, [])
                    if self._read_rules(parent, CONTROL_NAMES) != known:
                        return parent
                break
            path = parent
        return path

    def _judged(self, directory: bytes, listing: Listing) -> list[Entry]:
        prefix = directory and directory + b"/"
        absolute = self._source.base + prefix
        verdicts = self._ignores.verdicts(self._rules_in(directory), absolute, Typed(prefix), listing)
        verdicts.update(dict.fromkeys(self._source.excluded(absolute, listing), EXCLUDED))
        state = self._source.state_among(absolute, listing)
        names, is_directory = listing.names, listing.is_directory
        entries: list[Entry] = []
        first = 0
        for at in sorted({*compress(range(len(names)), is_directory), *verdicts, *state, len(names)}):
            if first < at:
                entries.append(
                    (prefix + (b"\0" + prefix).join(names[first:at]), False, NO_VERDICT, at - first)
                )
            if at < len(names) and at not in state:
                entries.append((prefix + names[at], is_directory[at], verdicts.get(at, NO_VERDICT), 1))
            first = at + 1
        return entries

    def _children(self, directory: bytes) -> list[Entry] | None:
        self._watch(directory, True)
        try:
            listing = list_directory(self._source.base + directory)[1]
        except OSError:
            return None
        if present := control_names(listing):
            self._rules[directory], complaints = self._read_rules(directory, present)
            if complaints:
                self._complaints[directory] = complaints
        return self._judged(directory, listing)

    def _entry(self, target: bytes) -> list[Entry]:
        """The target itself if it exists, with what was known of the rules beneath it forgotten."""
        if not target:
            self._forget_rules()
            return [(b"", True, NO_VERDICT, 1)]
        is_directory = self._is_directory(target)
        if is_directory:
            for known in (self._rules, self._complaints):
                for directory in [each for each in known if (each + b"/").startswith(target + b"/")]:
                    del known[directory]
        if is_directory is None:
            return []
        return self._judged(parent_of(target), Listing([os.path.basename(target)], [is_directory]))

    def _entries(self, target: bytes, job: Job) -> Iterator[tuple[bytes, int, int, int]]:
        """Everything at and beneath a path, in order, with a kind in place of whether it is a directory."""
        pending = self._entry(target)
        while pending:
            path, is_directory, verdict, count = pending.pop()
            kind = UNLISTED if is_directory else FILE
            if is_directory and deserves_listing(path, verdict):
                job.check()
                if (children := self._children(path)) is not None:
                    kind = LISTED
                    pending += reversed(children)
            yield path, kind, verdict, count

    def _replace(self, catalog: Catalog, targets: list[bytes], known: Known, job: Job) -> Catalog:
        began, base = time.time_ns(), self._source.base
        # Packed as they come: objects for a million entries would take more memory than the index.
        text, kinds, verdicts, statuses = bytearray(), array("B"), array("b"), bytearray()
        splices = []

        def stat_task(start: int) -> Callable[[], Array]:
            some = Names.packed(base, bytes(text[start:]))
            return partial(some.stat, 0, len(some), now=began)

        def listing() -> Iterator[Callable[[], Array]]:
            """Listing holds the interpreter, so other cores stat what has been listed meanwhile."""
            start = done = 0
            for target in targets:
                first = len(kinds)
                for path, kind, verdict, count in self._entries(target, job):
                    text.extend(path + b"\0")
                    kinds.extend(array("B", [kind]) * count)
                    verdicts.extend(array("b", [verdict]) * count)
                    if len(kinds) - done >= STATS_PER_TASK:
                        yield stat_task(start)
                        start, done = len(text), len(kinds)
                splices.append(Splice(*catalog.extent(target), first, len(kinds)))
            yield stat_task(start)

        for some in in_order(listing(), SEARCHING, job.share_of):
            statuses += some.tobytes()
        names = Names.packed(base, bytes(text))
        columns = self._columns(names, np.array(kinds), np.array(verdicts), np.frombuffer(statuses, STATUS))
        columns |= adopt(known, names, columns["kinds"], columns["stamps"])
        for path in names.at(np.flatnonzero(columns["linked"])):
            self._watch(path, False)
        return replace(
            catalog.spliced(splices, names, columns),
            witnesses=self._witnesses,
            global_rules=self._ignores.global_rules,
            complaints=dict(self._complaints),
        )

    def _columns(self, names: Names, kinds: Array, verdicts: Array, statuses: Array) -> dict[str, Array]:
        self._surveys += 1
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
            "surveys": np.full(len(names), self._surveys),
        }
        return {name: np.array(column, COLUMNS[name]) for name, column in values.items()}

    def _other_links(self, before: Catalog, after: Catalog, targets: list[bytes]) -> list[bytes]:
        """The files that share an inode with one just surveyed: an event names only one of them."""
        if not (before.linked.any() or after.linked.any()):
            return []
        inodes = [np.empty(0, np.int64)]
        for catalog in (before, after):
            for target in targets:
                extent = slice(*catalog.extent(target))
                inodes.append(catalog.inodes[extent][catalog.linked[extent]])
        others = np.isin(after.inodes, np.concatenate(inodes)) & (after.surveys != self._surveys)
        return after.names.at(np.flatnonzero(others & (after.kinds == FILE)))


def _outermost(paths: Iterable[bytes]) -> list[bytes]:
    """In order, and without those that lie beneath another."""
    kept: list[bytes] = []
    for path in sorted(set(paths), key=path_order):
        if not kept or (kept[-1] and not path.startswith(kept[-1] + b"/")):
            kept.append(path)
    return kept
