"""The fast engine: candidate blocks go through the search kernel in tasks, on every core."""

import os
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterator
from ctypes import addressof, sizeof
from functools import partial
from itertools import chain
from typing import NamedTuple

from tgrepd_engine.files.paths import with_slash
from tgrepd_engine.files.request import Request
from tgrepd_engine.index.index import NO_INDEX
from tgrepd_engine.kernels.boundary import address_of
from tgrepd_engine.kernels.files.names import Names
from tgrepd_engine.kernels.index import layout as index_layout
from tgrepd_engine.kernels.scratch import Scratch
from tgrepd_engine.kernels.search import layout
from tgrepd_engine.kernels.search.calls import sift
from tgrepd_engine.pattern.engines.matcher import Matcher
from tgrepd_engine.pattern.syntax.measure import plain_runs
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.cores import CORES
from tgrepd_engine.runtime.costs import UNLIMITED
from tgrepd_engine.runtime.threads import SEARCHING, in_order, meanwhile
from tgrepd_engine.search.batch import Batch
from tgrepd_engine.search.hits import Consumer, Hits
from tgrepd_engine.search.large_files import skip_to_first_match
from tgrepd_engine.search.query import Query
from tgrepd_engine.search.searcher import Unsifted
from tgrepd_engine.search.terms import terms_for
from tgrepd_engine.text.kinds import HAS_BOM, HAS_LATE_NUL, HAS_NUL
from tgrepd_engine.workspace.snapshot import Listed
from tgrepd_engine.workspace.table import FileSet
from tgrepd_protocol.search import SearchParams

UNIT_BYTES = sizeof(index_layout.Unit)
# A task is long enough to repay handing it to a thread, and short enough to share out evenly. Tasks shrink
# while their hits overflow a batch, since a task's batches cannot be made side by side.
LEAST_TASK_UNITS, USUAL_TASK_UNITS, MOST_TASK_UNITS = 8, 128, 768
# A short search does best with one task a core, since threads take turns at the Python around each.
LARGEST_SHARE_UNITS = 400
# For a consumer that stops early, files are taken in stretches that grow by this factor.
FIRST_STRETCH, STRETCH_GROWTH = 1024, 4
MOST_PARTS_TRIED = 4


class Target(NamedTuple):
    """Files, as the kernel is told of them. It keeps alive what `terms` points to."""

    files: Listed | FileSet
    names: Names
    prefix: bytes
    selected: bytes
    terms: layout.Terms
    query: Query


class Task:
    """A run of units. It is one batch ahead of the consumer, on any thread, unless a long line is next."""

    def __init__(self, sifter: "Sifter", target: Target, units: bytes, low: int, high: int) -> None:
        self._sifter, self._target, self._units = sifter, target, units
        count = len(units) // UNIT_BYTES
        self.record = layout.Task(address_of(units), count, high, low, runs_ahead=True, descriptor=-1)
        self.found: list[Hits | Unsifted] = []
        self.is_finished = False

    def __del__(self) -> None:
        if self.record.descriptor >= 0:
            os.close(self.record.descriptor)

    def advance(self) -> "Task":
        sifter, task, (files, names, prefix, _, terms, query) = self._sifter, self.record, self._target
        wants, job = sifter.consumer.wants(), sifter.job
        task.detail, task.room, task.finds_spans = wants.detail, wants.room, wants.spans
        task.first_room = wants.room
        outcome, held = layout.FOR_SEARCHER, 0
        while outcome == layout.FOR_SEARCHER and held < layout.BATCH_BYTES:
            with Batch.borrow() as batch:
                with Scratch.borrow() as scratch, query.matching() as matching:
                    outcome = layout.PAUSED
                    while outcome in (layout.PAUSED, layout.OPENED_LARGE):
                        if outcome == layout.OPENED_LARGE:
                            skip_to_first_match(terms, task, query, job, self)
                        job.check()
                        outcome = sift(terms, task, matching.record, batch.record, scratch.record)
                        job.spend(task.work * (costs.UNINDEXED_BYTE if isinstance(files, Listed) else 0))
                if batch.record.file_count or batch.record.total:
                    self.found.append(hits := batch.hits(terms.replaces))
                    held += len(hits.text) + len(hits.lines)
            if outcome == layout.FOR_SEARCHER:
                position = task.position - 1
                path = prefix + names[position][terms.cut :]
                self.found.append(
                    Unsifted(
                        path,
                        position,
                        files.explicit,
                        task.released_through,
                        is_sized=isinstance(files, FileSet),
                    )
                )
        self.is_finished, task.runs_ahead = outcome == layout.FINISHED, outcome != layout.AWAITS_TURN
        return self


class Sifter:
    def __init__(self, params: SearchParams, matcher: Matcher, request: Request, consumer: Consumer) -> None:
        self._params, self._matcher, self._request = params, matcher, request
        self.consumer, self.job = consumer, request.job
        wants = consumer.wants()
        self._query: Query | None = None
        self._is_planned = False
        self._task_units = USUAL_TASK_UNITS if wants.stops_early else MOST_TASK_UNITS

    def hits(self, files: Listed | FileSet) -> Iterator[Hits | Unsifted]:
        target = self._target(files)
        if self.consumer.wants().sizes and isinstance(files, FileSet):
            self.job.bytes_searched += int(files.sizes.sum(where=files.mask))
        runs = (
            in_order(self._tasks(target, *each), SEARCHING, self.job.share_of)
            for each in self._stretches(target)
        )
        for task in chain.from_iterable(runs):
            if task.is_finished:
                self._task_units = min(self._task_units * 3 // 2, MOST_TASK_UNITS)
            else:
                self._task_units = max(task.record.unit_count // 2, LEAST_TASK_UNITS)
            while not task.is_finished:
                found, task.found = task.found, []
                is_helped = task.record.runs_ahead and self.job.share_of(CORES) > 1
                with meanwhile([task.advance], SEARCHING if is_helped else None):
                    yield from _emptying(found)
            yield from _emptying(task.found)
            if isinstance(files, Listed):
                self.job.bytes_searched += task.record.bytes_read

    def _query_for(self, files: Listed | FileSet) -> Query:
        """A plan reads its rarest rows first, so it is made again once an index tells which those are."""
        index = NO_INDEX if isinstance(files, Listed) else files.table.index
        if self._query is None or (index.segments and not self._is_planned):
            query_of = partial(Query, self._matcher, self._params, index.row_weights, self.job)
            query = query_of()
            if query.record.only_chooses_files and isinstance(files, FileSet):
                # Each file that it chooses is read whole, so it pays to find the pattern's rarest part.
                rivals = [query, *map(query_of, plain_runs(self._matcher.tree)[:MOST_PARTS_TRIED])]
                query = min(rivals, key=lambda each: len(files.units(each.record, 0, self.job)))
            self._query = self.job.plan = query
            self._is_planned = bool(index.segments)
        return self._query

    def _target(self, files: Listed | FileSet) -> Target:
        wants, query = self.consumer.wants(), self._query_for(files)
        terms = terms_for(self._params, self._matcher, wants, explicit=files.explicit)
        # The plan then rules no block out.
        query.record.invert |= terms.passthru
        if isinstance(files, Listed):
            names = Names.of(with_slash(self._request.cwd), files.paths, not self._request.guarded)
            prefix, selected = b"", b"\1" * len(files.paths)
        else:
            names = files.table.names
            prefix, selected = files.prefix, files.selected
            terms.segments, terms.cut, terms.low = files.table.segments_address, files.cut, files.low
        if prefix:
            terms.prefix, terms.prefix_length = address_of(prefix), len(prefix)
        if wants.every_file:
            terms.selected = address_of(selected)
        terms.names = addressof(names.record)
        return Target(files, names, prefix, selected, terms, query)

    def _stretches(self, target: Target) -> Iterator[tuple[memoryview, int, int, int]]:
        """Stretches of the files: their units, where they start and end, and the least size of a task."""
        files, job = target.files, self.job
        if isinstance(files, Listed):
            count = len(files.paths)
            job.spend(count * costs.OPENED_FILE)
            job.files_read += count
            yield _whole_files(count), 0, count, 1
            return
        beyond_index = HAS_LATE_NUL if self._matcher.multiline or self._params.mmap else 0
        if not target.terms.skips_binary:
            beyond_index = HAS_NUL | HAS_BOM * (not target.terms.drops_mark)
        low, length = files.low, FIRST_STRETCH if self.consumer.wants().stops_early else UNLIMITED
        while low < files.high:
            stretch = files.between(low, min(low + length, files.high))
            units = stretch.units(target.query.record, beyond_index, job)
            unindexed = stretch.unindexed_count(beyond_index)
            job.files_read += unindexed
            job.files_indexed += stretch.count - unindexed
            is_mostly_read = 2 * unindexed * UNIT_BYTES > len(units)
            share = min(len(units) // UNIT_BYTES // CORES, LARGEST_SHARE_UNITS)
            yield units, low, stretch.high, 1 if is_mostly_read else max(share, USUAL_TASK_UNITS)
            low, length = stretch.high, length * STRETCH_GROWTH

    def _tasks(
        self, target: Target, units: memoryview, low: int, high: int, least: int
    ) -> Iterator[Callable[[], Task]]:
        """A file's units all go to one task. The last tasks are the shortest, so the threads end together."""
        positions = units.cast("i")[:: UNIT_BYTES // 4]
        count, first = len(positions), 0
        self.job.candidates += count
        while low < high:
            size = min(max((count - first) // (2 * CORES), least), self._task_units)
            is_last = count - first <= size * 3 // 2
            stop = count if is_last else bisect_left(positions, positions[first + size - 1] + 1)
            end = high if stop == count else positions[stop]
            some = bytes(units[first * UNIT_BYTES : stop * UNIT_BYTES])
            yield Task(self, target, some, low, end).advance
            first, low = stop, end


def _emptying(found: list[Hits | Unsifted]) -> Iterator[Hits | Unsifted]:
    """So that each batch is freed as soon as it has been taken."""
    found.reverse()
    while found:
        yield found.pop()


def _whole_files(count: int) -> memoryview:
    units = array("i", bytes(index_layout.Unit(segment=index_layout.READ_WHOLE, groups=-1))) * count
    units[:: UNIT_BYTES // 4] = array("i", range(count))
    return memoryview(units).cast("B")
