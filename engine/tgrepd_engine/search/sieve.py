"""Searches with the kernels: plan, candidate blocks, matching lines, in that order and on every core."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain

import numpy as np

from tgrepd_engine.kernels.index import layout
from tgrepd_engine.kernels.scratch import Scratch
from tgrepd_engine.kernels.search import layout as search_layout
from tgrepd_engine.kernels.search.calls import sift, widen
from tgrepd_engine.pattern.arms import EVERY_LINE, NON_ASCII, Arm, arms_of
from tgrepd_engine.pattern.engines.matcher import Matcher
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.costs import UNLIMITED
from tgrepd_engine.runtime.threads import CORES, SEARCHING, in_order
from tgrepd_engine.search.deliveries import Deliveries, Delivery
from tgrepd_engine.search.line_sender import LineSender
from tgrepd_engine.search.query import Query
from tgrepd_engine.search.sink import Need, Sink
from tgrepd_engine.workspace.snapshot import Listed, Request, with_slash
from tgrepd_engine.workspace.table import NO_INDEX, FileSet
from tgrepd_protocol.search import SearchParams

UNIT = np.dtype(layout.Unit)
UNIT_BYTES = UNIT.itemsize
QUICK_ARMS = 16
# A task is long enough to repay handing it to a thread, and short enough to share out evenly.
TASK_UNITS = range(100, 768)
# With more arms than this, a file that the index does not narrow is better left to `Searcher`.
MOST_UNINDEXED_ARMS = 64


class Sieve:
    def __init__(
        self,
        params: SearchParams,
        matcher: Matcher,
        request: Request,
        sink: Sink,
        first: Listed | FileSet,
        read_file: Callable[[bytes, bool], None],
    ) -> None:
        self._params, self._matcher, self._request = params, matcher, request
        self._sink, self._job = sink, request.job
        self._context = bool(params.before_context or params.after_context)
        # Where lines cannot be judged alone, the kernels only say which files `Searcher` must read.
        self._decodes = params.encoding != "auto"
        by_count = self._context and params.max_count is not None
        self._files_only = matcher.multiline or params.crlf or by_count or self._decodes
        # The index holds a binary file only up to its first NUL, which is enough unless more is searched.
        self._skip_binary = not (params.text or params.binary or self._decodes or self._sink.every_file)
        arms = arms_of(
            matcher.tree, multiline=matcher.multiline, crlf=params.crlf, look_up=not self._job.quick
        )
        if len(arms) > QUICK_ARMS:
            self._job.spend(costs.UNBOUNDED)
        if self._decodes:
            # Decoding leaves ASCII files as they are, and any other is a candidate.
            arms.append(Arm([NON_ASCII], True))
        if self._files_only:
            arms = [Arm(EVERY_LINE, True)] if params.invert_match else [Arm(arm.steps, True) for arm in arms]
        self._many_arms = len(arms) > MOST_UNINDEXED_ARMS
        self._query = Query(
            arms,
            (first.table.index if isinstance(first, FileSet) else NO_INDEX).row_weights,
            invert=params.invert_match and not self._files_only,
            enough=1 if self._files_only or self._sink.need is Need.PRESENCE else params.max_count,
            before=params.before_context,
            after=params.after_context,
            skip_binary=self._skip_binary
            and all(start.is_directory for start in request.starts)
            and not self._sink.tallies,
        )
        self._job.plan = self._query
        sender = LineSender(params, self._query, self._sink, self._job)
        self._deliveries = Deliveries(params, self._sink, sender, read_file)
        self._files = self._scanned = 0

    def run(self, parts: Iterable[Listed | FileSet]) -> int:
        """Returns how many files were in scope."""
        tasks = (task for part in parts for task in self._tasks(part))
        try:
            for deliveries in in_order(tasks, SEARCHING, self._job.share_of):
                for deliver in deliveries:
                    deliver()
                    if self._sink.done:
                        return self._files
        finally:
            self._job.origin = (
                "index" if not self._scanned else "mixed" if self._scanned < self._files else "scan"
            )
        return self._files

    def _tasks(self, part: Listed | FileSet) -> Iterator[Callable[[], list[Delivery]]]:
        """Split a part's candidates into tasks, never within a file."""
        self._job.check()
        if isinstance(part, Listed):
            part = FileSet.of(with_slash(self._request.cwd), part.paths, part.explicit, NO_INDEX)
        units = self._candidates(part)
        positions = units.cast("i")[:: UNIT_BYTES // 4]
        count = len(positions)
        self._files += part.count
        self._job.candidates += count
        size = min(max(count // (3 * CORES) + 1, TASK_UNITS.start), TASK_UNITS.stop)
        first, low = 0, part.low
        for at in range(size, count - size + 1, size):
            if (stop := bisect_left(positions, positions[at], first)) > first:
                yield partial(
                    self._sift, part, units[first * UNIT_BYTES : stop * UNIT_BYTES], low, positions[at]
                )
                first, low = stop, positions[at]
        yield partial(self._sift, part, units[first * UNIT_BYTES :], low, part.high)

    def _candidates(self, span: FileSet) -> memoryview:
        """The span's candidate blocks and its files that must be read, in order, as `layout.Unit`s."""
        beyond_index = layout.HAS_LATE_NUL if self._matcher.multiline else 0
        if span.explicit or not self._skip_binary:
            beyond_index = layout.HAS_NUL | layout.HAS_BOM * self._decodes
        units = span.units(self._query.record, beyond_index, self._job)
        self._scanned += (unindexed := span.unindexed_count(beyond_index))
        if unindexed and self._many_arms:
            segments = np.frombuffer(units, UNIT)["segment"]
            segments[segments == layout.READ_WHOLE] = layout.FOR_SEARCHER
        return units

    def _lines_to_keep(self, need: Need) -> int:
        """Past so many matching lines, the sink wants only their number."""
        params = self._params
        if self._files_only or not (need is Need.LINES or need is Need.RENDERED):
            return -1
        if params.cursor or params.files_only or params.max_count is not None:
            return UNLIMITED
        return self._sink.room()

    def _sift(self, span: FileSet, units: memoryview, low: int, high: int) -> list[Delivery]:
        """Everything that the sink must hear of the files from `low` to `high`, whose units these are."""
        need = self._sink.need
        keep, count = self._lines_to_keep(need), len(units) // UNIT_BYTES
        where = self._query.record, span.table.segments_address, span.table.names.record, bytes(units)
        deliveries: list[Delivery] = []
        done = 0
        while low < high:
            self._job.check()
            with Scratch.borrow() as scratch:
                record = scratch.record
                stop = sift(*where, done, count, keep, scratch.record)
                reached = high if stop == count else units.cast("i")[stop * UNIT_BYTES // 4]
                if self._files_only:
                    scratch.found["sure"][: record.found_count] = -1
                    record.deferred_count = record.found_count
                elif record.unsure_count:
                    self._confirm(scratch)
                if keep < 0 or not self._context:
                    deliveries += self._deliveries.of(span, low, reached, scratch, need)
                else:
                    with Scratch.borrow() as widened:
                        widen(*where, scratch.record, widened.record)
                        if widened.record.deferred_count > record.deferred_count and keep < record.total:
                            # A file has changed meanwhile, so lines that were not kept may be needed.
                            keep = UNLIMITED
                            continue
                        deliveries += self._deliveries.of(span, low, reached, widened, need)
            done, low = stop, reached
        return deliveries

    def _confirm(self, scratch: Scratch) -> None:
        """Ask the regex engine about the unsure lines, and drop those that are not wanted."""
        record = scratch.record
        lines, found = scratch.lines[: record.line_count], scratch.found[: record.found_count]
        text = scratch.output[: record.output_used]
        unsure = lines["flags"] & search_layout.UNSURE != 0
        lengths = lines["end"] - lines["start"]
        doubtful = (text if record.unsure_count == len(lines) else text[np.repeat(unsure, lengths)]).tobytes()
        edges = list(chain.from_iterable(self._matcher.matching_runs(doubtful, 0, len(doubtful), self._job)))
        # A line's end lies past an odd number of edges only if it is in a run.
        matched = np.searchsorted(edges, lengths[unsure].cumsum()) % 2 == 1
        kept = ~unsure
        kept[unsure] = matched != self._params.invert_match
        files = np.repeat(np.arange(len(found)), found["line_count"])
        found["sure"] += np.bincount(files[kept & unsure], minlength=len(found))
        record.total += int(np.count_nonzero(kept & unsure))
        found["line_count"] = np.bincount(files[kept], minlength=len(found))
        record.line_count = int(np.count_nonzero(kept))
        lines[: record.line_count] = lines[kept]
