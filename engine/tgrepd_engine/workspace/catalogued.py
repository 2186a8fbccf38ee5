"""The snapshot that answers from a catalogue, and walks only what that does not list."""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import cast

import numpy as np

from tgrepd_engine.files.descent import Descent, Visit
from tgrepd_engine.files.paths import lies_in
from tgrepd_engine.files.problems import Problems
from tgrepd_engine.files.request import Request, Start
from tgrepd_engine.kernels.files.layout import LINK
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.catalog import Catalog, keep
from tgrepd_engine.workspace.layers import Layers
from tgrepd_engine.workspace.live import LiveCatalog
from tgrepd_engine.workspace.ordering import joined
from tgrepd_engine.workspace.overlap import Overlap
from tgrepd_engine.workspace.refresh import fold
from tgrepd_engine.workspace.selection import Part, Selector
from tgrepd_engine.workspace.snapshot import Answer, Listed, Snapshot, walk
from tgrepd_engine.workspace.sweep import every_entry
from tgrepd_engine.workspace.table import FileSet
from tgrepd_platform.memory import Array

# Links split a tree's files into many parts. More than this are searched sooner as one.
MOST_LINKED_PARTS = 16


class CataloguedSnapshot(Snapshot):
    """Making one is the request's barrier. A sweep checks an entry when a search first needs it."""

    def __init__(self, scan: Snapshot, live: LiveCatalog, job: Job) -> None:
        vars(self).update(vars(scan))
        self._live = live
        self._layers, self._ticket = live.barrier(job)
        # After the barrier, during which the watcher may have given up.
        self._sweeps, self.may_lag = live.watcher.mode == "sweep", live.watcher.may_lag
        self._overlap: Overlap | None = None

    def answer(self, work: Callable[[], Answer], job: Job) -> Answer:
        if not self._sweeps:
            return work()
        self._overlap = Overlap(self._live, self._ticket, job)
        return self._overlap.run(work)

    def select(self, request: Request) -> Iterable[Listed | FileSet]:
        parts = super().select(request)
        if request.scope.follow and isinstance(parts, list) and len(parts) > MOST_LINKED_PARTS:
            is_unsorted = request.scope.sort == "path" and not request.scope.sort_reverse
            if is_unsorted and all(isinstance(part, FileSet) for part in parts):
                return self._sorted(parts, request)
        return parts

    def unlisted(self, request: Request) -> list[Visit]:
        selector = Selector(request, self._layers.base)
        directories = (start for start in request.starts if start.is_directory)
        parts = (self._from_catalog(self._layers, selector, start, request) or () for start in directories)
        return [part for some in parts for part in some if isinstance(part, Visit)]

    def _parts(self, request: Request) -> Iterator[Listed | FileSet]:
        """The layers are settled first, so that all parts come from the same ones."""
        directories = [start for start in request.starts if start.is_directory]
        if directories and not request.scope.no_index:
            if self._sweeps:
                self._sweep(directories, request)
            if request.scope.follow and self._links_may_cross_layers(directories, request):
                self._layers = fold(self._layers, request.job)
        return super()._parts(request)

    def _links_may_cross_layers(self, directories: list[Start], request: Request) -> bool:
        layers, base = self._layers, self._layers.base
        if layers.recent is None or LINK in layers.recent.kinds:
            return layers.recent is not None
        selector = Selector(request, base)
        listed = (
            start for start in directories if base.listed(start.real[len(base.names.base) :]) is not None
        )
        return any(layers.overlaps(selector.selection(base, start).link_ends) for start in listed)

    def _beneath(self, directories: list[Start], request: Request) -> Iterator[Listed | FileSet]:
        if request.scope.no_index:
            yield from super()._beneath(directories, request)
            return
        layers = self._layers
        selector = Selector(request, layers.base)
        selector.choice.log.tell(request.problems)
        descent = None
        for start in directories:
            parts = self._from_catalog(layers, selector, start, request)
            for part in [start] if parts is None else parts:
                if isinstance(part, (FileSet, Listed)):
                    yield part
                else:
                    descent = descent or self._descent_on_disk(request)
                    top = descent.top(part.real, part.shown) if isinstance(part, Start) else part
                    yield from walk(request, descent, top)

    def _descent_on_disk(self, request: Request) -> Descent:
        request.job.spend(costs.UNBOUNDED)
        # What is wrong with the ignore files that the request names has been told already.
        descent = Descent(self, request.scope, request.cwd, Problems())
        descent.problems = request.problems
        return descent

    def _sweep(self, directories: list[Start], request: Request) -> None:
        def reach(catalog: Catalog) -> Array:
            selector = Selector(request, catalog)
            return reduce(np.union1d, (selector.reach(catalog, start) for start in directories))

        layers, overlap = self._layers, self._overlap
        if overlap and not request.scope.follow and overlap.takes(layers, reach(layers.base), request.job):
            return
        self._layers = self._live.swept(reach, self._ticket, request.job)
        if request.scope.follow:
            # That may have found a link, which puts more within reach. `reach` sees only those of the base.
            recent = self._layers.recent
            further = every_entry if recent and LINK in recent.kinds else reach
            self._layers = self._live.swept(further, self._ticket, request.job)

    @staticmethod
    def _from_catalog(
        layers: Layers, selector: Selector, start: Start, request: Request
    ) -> list[Part] | None:
        """None if the directory is not listed."""
        directory = start.real[len(layers.base.names.base) :]
        catalog = layers.holder(directory)
        if catalog.listed(directory) is None:
            return None
        selection = selector.selection(catalog, start)
        selection.problems.tell(request.problems)
        covered = [path for path in layers.covered if lies_in(path, directory)]
        recent = layers.recent
        if recent is None or recent is catalog or not covered:
            return selection.parts or [selection.files]
        changed = selector.selection(recent, start)
        parts: list[Part] | None = recent.selections.get((selection, changed))
        if parts is None:
            low = selection.files.low
            parts = []
            for path in covered:
                high, after = catalog.extent(path)
                parts += selection.between(low, high) + changed.between(*recent.extent(path))
                low = after
            parts += selection.between(low, selection.files.high)
            keep(recent.selections, (selection, changed), parts)
        return parts or [selection.files.between(selection.files.low, selection.files.low)]

    def _sorted(self, parts: list[Listed | FileSet], request: Request) -> Iterable[Listed | FileSet]:
        scope, catalog = request.scope, self._layers.base
        if all(isinstance(part, Listed) for part in parts):
            return super()._sorted(parts, request)
        can_keep = scope.sort in ("path", "modified") and all(isinstance(part, FileSet) for part in parts)
        # Only the last is kept, since it is as large as the catalogue.
        key = parts, request.cwd, scope.sort, scope.sort_reverse
        last_key, runs = catalog.selections.get("sorted", (None, []))
        if key != last_key:
            runs = joined(parts, catalog.index, request)
            if can_keep:
                catalog.selections["sorted"] = key, runs
        return cast(list[Listed | FileSet], runs)
