"""Searches with the kernels: plan, candidate blocks, matching lines, in that order and on every core."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial

import numpy as np

from tgrepd_engine.index.deliveries import Deliveries, Delivery
from tgrepd_engine.index.memory import Array, Scratch, address
from tgrepd_engine.index.query import Query
from tgrepd_engine.index.table import Index, Span
from tgrepd_engine.kernels import layout
from tgrepd_engine.kernels.loader import kernels
from tgrepd_engine.pattern.arms import EVERY_LINE, NON_ASCII, Arm, arms_of
from tgrepd_engine.pattern.matcher import Matcher
from tgrepd_engine.sink import Need
from tgrepd_engine.source import Listed, Request, with_slash
from tgrepd_engine.threads import CORES, SEARCHING, in_order
from tgrepd_protocol.search import SearchParams

UNIT = np.dtype(layout.Unit)
# A few milliseconds of work each.
QUICK_UNITS = 2000 * CORES
QUICK_BYTES = 1 << 20
QUICK_ARMS = 16
# A task is long enough to repay handing it to a thread, and short enough to share out evenly.
TASK_UNITS = range(100, 2048)
# With more arms than this, a file that the index does not narrow is better left to `Searcher`.
MOST_UNINDEXED_ARMS = 64


class Sieve:
    def __init__(
        self,
        params: SearchParams,
        matcher: Matcher,
        request: Request,
        read_file: Callable[[bytes, bool], None],
    ) -> None:
        self._params, self._matcher, self._request = params, matcher, request
        self._sink, self._job = request.sink, request.job
        self._context = bool(params.before_context or params.after_context)
        # Where lines cannot be judged alone, the kernels only say which files `Searcher` must read.
        self._decodes = params.encoding != "auto"
        by_count = self._context and params.max_count is not None
        self._files_only = matcher.multiline or params.crlf or by_count or self._decodes
        # The index holds a binary file only up to its first NUL, which is enough unless more is searched.
        self._skip_binary = not (params.text or params.binary or self._decodes or self._sink.every_file)
        arms = arms_of(matcher.tree, multiline=matcher.multiline, crlf=params.crlf)
        if len(arms) > QUICK_ARMS:
            self._job.expect_slow()
        if self._decodes:
            # Decoding leaves ASCII files as they are, and any other is a candidate.
            arms.append(Arm([NON_ASCII], True))
        if self._files_only:
            arms = [Arm(EVERY_LINE, True)] if params.invert_match else [Arm(arm.steps, True) for arm in arms]
        self._many_arms = len(arms) > MOST_UNINDEXED_ARMS
        self._query = Query(
            arms,
            invert=params.invert_match and not self._files_only,
            enough=1 if self._files_only or self._sink.need is Need.PRESENCE else params.max_count,
            before=params.before_context,
            after=params.after_context,
            skip_binary=self._skip_binary
            and all(start.is_directory for start in request.starts)
            and not self._sink.tallies,
        )
        self._job.plan = self._query.plan
        self._deliveries = Deliveries(params, self._sink, self._job, read_file)
        self._files = self._scanned = 0

    def run(self, parts: Iterable[Listed | Span]) -> int:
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

    def _tasks(self, part: Listed | Span) -> Iterator[Callable[[], list[Delivery]]]:
        """Split a part's candidates into tasks, never within a file."""
        self._job.check()
        if isinstance(part, Listed):
            part = Span.of(with_slash(self._request.cwd), part.paths, part.explicit, Index())
        units = self._candidates(part)
        self._files += part.count
        self._job.candidates += len(units)
        if len(units) > QUICK_UNITS:
            self._job.expect_slow()
        if len(units) < 2 * TASK_UNITS.start:
            yield partial(self._sift, part, units, part.low, part.high)
            return
        size = min(max(len(units) // (3 * CORES) + 1, TASK_UNITS.start), TASK_UNITS.stop)
        positions = np.ascontiguousarray(units["position"])
        bounds = [part.low, *dict.fromkeys(positions[size::size].tolist()), part.high]
        cuts = positions.searchsorted(bounds).tolist()
        for at in range(len(bounds) - 1):
            yield partial(self._sift, part, units[cuts[at] : cuts[at + 1]], bounds[at], bounds[at + 1])

    def _candidates(self, span: Span) -> Array:
        """The span's candidate blocks and its files that must be read, in order."""
        table = span.table
        beyond_index = layout.HAS_LATE_NUL if self._matcher.multiline else 0
        if span.explicit or not self._skip_binary:
            beyond_index = layout.HAS_NUL | layout.HAS_BOM * self._decodes
        unserved = span.unserved(beyond_index)
        units = np.empty(table.index.block_count + len(unserved), UNIT)
        work = np.zeros(67 * table.index.longest_row, np.int64)
        count = kernels().find_candidates(
            self._query.address,
            table.segments_address,
            len(table.index.segments),
            span.low,
            span.high,
            span.selected_address,
            address(work),
            address(units),
        )
        if count >= 0 and not len(unserved):
            return units[:count]
        count = ~count if count < 0 else count
        if len(unserved) and (table.sizes is None or table.sizes[unserved].sum() > QUICK_BYTES):
            self._job.expect_slow()
        self._scanned += len(unserved)
        units = units[: count + len(unserved)]
        whole = units[count:]
        whole["position"], whole["groups"] = unserved, -1
        whole["segment"] = layout.FOR_SEARCHER if self._many_arms else layout.READ_WHOLE
        return units.take(units["position"].argsort(kind="stable"))

    def _sift(self, span: Span, units: Array, low: int, high: int) -> list[Delivery]:
        """Everything that the sink must hear of the files from `low` to `high`, whose units these are."""
        need = self._sink.need
        keep = need in (Need.LINES, Need.RENDERED) and not self._files_only
        table, units_address = span.table, address(units)
        where = self._query.address, table.segments_address, table.names.address, units_address
        deliveries: list[Delivery] = []
        done = 0
        while low < high:
            self._job.check()
            with Scratch.borrow() as scratch, ExitStack() as stack:
                done = kernels().sift(*where, done, len(units), keep, scratch.address)
                if self._files_only:
                    scratch.found["sure"][: scratch.record.found_count] = -1
                elif scratch.record.unsure_count:
                    self._confirm(scratch)
                result = scratch
                if keep and self._context:
                    result = stack.enter_context(Scratch.borrow())
                    kernels().widen(*where, scratch.address, result.address)
                reached = high if done == len(units) else int(units[done]["position"])
                deliveries += self._deliveries.of(span, low, reached, result, need)
            low = reached
        return deliveries

    def _confirm(self, scratch: Scratch) -> None:
        """Ask the regex engine about the unsure lines, and drop those that are not wanted."""
        record = scratch.record
        lines, found = scratch.lines[: record.line_count], scratch.found[: record.found_count]
        text = scratch.output[: record.output_used]
        unsure = lines["flags"] & layout.UNSURE != 0
        lengths = lines["end"] - lines["start"]
        doubtful = (text if record.unsure_count == len(lines) else text[np.repeat(unsure, lengths)]).tobytes()
        ends = [end for _, end in self._matcher.matching_lines(doubtful, 0, len(doubtful), self._job)]
        matched = np.zeros(record.unsure_count, bool)
        matched[lengths[unsure].cumsum().searchsorted(ends)] = True
        kept = ~unsure
        kept[unsure] = matched != self._params.invert_match
        files = np.repeat(np.arange(len(found)), found["line_count"])
        found["sure"] += np.bincount(files[kept & unsure], minlength=len(found))
        found["line_count"] = np.bincount(files[kept], minlength=len(found))
        record.line_count = np.count_nonzero(kept)
        lines[: record.line_count] = lines[kept]
