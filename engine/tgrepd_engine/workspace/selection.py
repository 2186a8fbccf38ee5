"""Selects a request's files from a catalogue. A selection is kept for as long as its catalogue."""

import os
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from tgrepd_engine.files.descent import Visit
from tgrepd_engine.files.ignore import CONTROL_NAMES, Rules
from tgrepd_engine.files.paths import as_typed, parent_of, with_slash
from tgrepd_engine.files.problems import ProblemLog
from tgrepd_engine.files.request import Request, Start
from tgrepd_engine.files.walk import Walker
from tgrepd_engine.kernels.files.layout import FILE, SELECTED
from tgrepd_engine.kernels.files.names import Names
from tgrepd_engine.workspace.catalog import Catalog, keep
from tgrepd_engine.workspace.marks import (
    ENTERED,
    FOR_FOLLOWING,
    FOR_SEARCH,
    FOR_SWEEP,
    TO_FOLLOW,
    TO_WALK,
    Marker,
)
from tgrepd_engine.workspace.snapshot import Listed
from tgrepd_engine.workspace.subtree import Subtree
from tgrepd_engine.workspace.table import FileSet
from tgrepd_engine.workspace.verdicts import IgnoreChoice, passes_through_cwd
from tgrepd_platform.memory import Array

_ONLY_SELECTED = bytes(mark == SELECTED for mark in range(256))


# A `Visit` is a directory that must be walked.
Part = FileSet | Listed | Visit


class Selection:
    """The `files` beneath a directory, and what stands in for the entries that lead outside those."""

    def __init__(self, files: FileSet, inserts: dict[int, list[Part]]) -> None:
        self.files, self._inserts = files, sorted(inserts.items())
        self.parts = self.between(files.low, files.high)
        self.problems = ProblemLog()
        # The links that were followed, and the stamps of what they led to.
        self.links: tuple[Names, list[int]] | None = None
        # Those links and where they led, relative to the root.
        self.link_ends: list[bytes] = []

    def between(self, low: int, high: int) -> list[Part]:
        parts: list[Part] = []
        for position, inserted in self._inserts:
            if low <= position < high and inserted:
                parts += [self.files.between(low, position), *inserted]
                low = position
        parts.append(self.files.between(low, high))
        return [part for part in parts if not isinstance(part, FileSet) or part.count]

    def is_current(self) -> bool:
        """A link can lead through places that the catalogue knows nothing of."""
        return not self.links or (all(self.links[1]) and self.links[0].stamps() == self.links[1])


class Selector:
    def __init__(self, request: Request, catalog: Catalog) -> None:
        self._request, self._base = request, catalog.names.base
        self.choice = IgnoreChoice(request, catalog.sources)
        self._links: list[bytes] = []
        self._link_stamps: list[int] = []
        self._link_ends: list[bytes] = []
        self._warnings: list[tuple[bytes, str]] = []

    def selection(self, catalog: Catalog, start: Start) -> Selection:
        """`start` is listed in the catalogue."""
        scope = self._request.scope
        key = self._key(start), scope.max_filesize
        selection: Selection | None = catalog.selections.get(key)
        if selection is None or not selection.is_current():
            self._links, self._link_stamps, self._link_ends, self._warnings = [], [], [], []
            log = self.choice.descent.problems = ProblemLog()
            selection = self._select(self._subtree(catalog, start))
            log.warnings, self.choice.descent.problems = self._warnings, ProblemLog()
            selection.problems = log
            if self._links:
                selection.links = Names.of(b"", self._links), self._link_stamps
                selection.link_ends = [
                    link.removeprefix(self._base) for link in self._links
                ] + self._link_ends
            keep(catalog.selections, key, selection)
        return selection

    def reach(self, catalog: Catalog, start: Start) -> Array:
        """The positions of the entries on which the files beneath `start` depend."""
        key = self._key(start), "reach"
        positions: Array | None = catalog.selections.get(key)
        if positions is not None:
            return positions
        directory = path = start.real[len(self._base) :]
        on_the_way = {path, *(with_slash(path) + name for name in CONTROL_NAMES)}
        while path:
            path = parent_of(path)
            on_the_way |= {path, *(with_slash(path) + name for name in CONTROL_NAMES)}
        reached = np.zeros(len(catalog.names), bool)
        reached[[position for position in map(catalog.find, on_the_way) if position is not None]] = True
        if catalog.listed(directory) is not None:
            subtree = self._subtree(catalog, start)
            marks = Marker(subtree, self._request, self.choice).marks(FOR_SWEEP, None)[0]
            reached[subtree.extent] |= np.frombuffer(marks, np.uint8) != 0
            if self._request.scope.follow and TO_FOLLOW in marks:
                reached[:] = True
        return keep(catalog.selections, key, np.flatnonzero(reached))

    def _key(self, start: Start) -> object:
        request = self._request
        scope, filters, cwd = request.scope, request.filters, request.cwd
        spelling = start.shown, cwd if passes_through_cwd(start.shown, cwd) else as_typed(start.shown, cwd)
        rules = self.choice.is_empty, self.choice.key(start.real[len(self._base) :], start.shown)
        limits = scope.hidden, scope.max_depth, scope.follow, scope.one_file_system, scope.output_file
        by_filters = filters.globs, filters.types, filters.deny, request.root.base
        return start.real, spelling, rules, by_filters, limits

    def _subtree(self, catalog: Catalog, start: Start) -> Subtree:
        descent = self.choice.descent
        top = descent.top(start.real, start.shown)
        return Subtree(catalog, start.real[len(self._base) :], descent, top, self._request.job)

    def _select(self, subtree: Subtree) -> Selection:
        scope = self._request.scope
        marker = Marker(subtree, self._request, self.choice)
        marks, count = marker.marks(FOR_FOLLOWING if scope.follow else FOR_SEARCH, scope.max_filesize)
        if subtree.catalog.sources.with_bad_lines:
            self._note_bad_lines(subtree, marker)
        inserts: dict[int, list[Part]] = {}
        for position in _marked(marks, TO_WALK, subtree.low):
            inserts[position] = [subtree.descent.child(*subtree.way_to(position))]
        links = [(*subtree.way_to(position), position) for position in _marked(marks, TO_FOLLOW, subtree.low)]
        for visit, group in groupby(links, key=lambda link: link[0]):
            inserts |= self._follow(subtree, visit, {name: position for _, _, name, position in group})
        selected = marks.translate(_ONLY_SELECTED) if inserts or links else marks
        spelling = subtree.top.shown, len(subtree.prefix)
        return Selection(FileSet(subtree.catalog.table, subtree.low, selected, count, *spelling), inserts)

    def _follow(self, subtree: Subtree, visit: Visit, links: dict[bytes, int]) -> dict[int, list[Part]]:
        """What the links of one directory lead to, by position. The walker judges them."""
        catalog, paths = subtree.catalog, [visit.real + name for name in links]
        self._links += paths
        self._link_stamps += Names.of(b"", paths).stamps()
        inserts: dict[int, list[Part]] = {}
        for child in Walker(self._request, subtree.descent).children(visit, only=links):
            shown = child if isinstance(child, bytes) else child.shown[:-1]
            name = shown[len(visit.shown) :]
            real = os.path.realpath(visit.real + name) if isinstance(child, bytes) else child.real[:-1]
            path = (real + b"/").removeprefix(self._base)[:-1]
            self._link_ends.append(path)
            if isinstance(child, bytes):
                position = catalog.find(path)
                parts: list[Part] = [Listed([shown])]
                if position is not None and catalog.kinds[position] == FILE:
                    parts = [FileSet(catalog.table, position, b"\1", 1, shown, len(path))]
            elif catalog.listed(path) is None:
                parts = [child]
            else:
                parts = self._select(Subtree(catalog, path, subtree.descent, child, subtree.job)).parts
            inserts[links[name]] = parts
        return inserts

    def _note_bad_lines(self, subtree: Subtree, marker: Marker) -> None:
        """Those in the directories that a walk would have entered."""
        catalog, deepest = subtree.catalog, self._request.scope.max_depth
        marks, ignores = marker.marks(FOR_SWEEP, None)[0], subtree.descent.ignores
        for real in catalog.sources.with_bad_lines:
            if (
                real.startswith(subtree.top.real)
                and (at := catalog.listed(real[len(self._base) : -1])) is not None
            ):
                depth = subtree.top.depth + real.count(b"/", len(subtree.top.real))
                is_entered = at == subtree.position or marks[at - subtree.low] == ENTERED
                if is_entered and (deepest is None or depth < deepest):
                    ignores.within(real, 0, CONTROL_NAMES, Rules())
                    self._warnings += ignores.take_complaints()


def _marked(marks: bytes, mark: int, low: int) -> Iterator[int]:
    at = -1
    while (at := marks.find(mark, at + 1)) >= 0:
        yield low + at
