"""Turns what the kernels found into calls on a sink. They are prepared on any thread, then made in order."""

from array import array
from collections.abc import Callable
from ctypes import string_at
from functools import partial

import numpy as np

from tgrepd_engine.kernels.output import layout
from tgrepd_engine.kernels.output.calls import render
from tgrepd_engine.kernels.scratch import FOUND, LINE, Scratch
from tgrepd_engine.runtime.costs import UNLIMITED
from tgrepd_engine.search.line_sender import Lines, LineSender
from tgrepd_engine.search.sink import Need, Sink
from tgrepd_engine.workspace.table import FileSet
from tgrepd_platform.memory import Array
from tgrepd_protocol.search import SearchParams

Delivery = Callable[[], None]


class Deliveries:
    def __init__(
        self, params: SearchParams, sink: Sink, sender: LineSender, read_file: Callable[[bytes, bool], None]
    ) -> None:
        self._params, self._sink, self._sender, self._read_file = params, sink, sender, read_file

    def of(self, span: FileSet, low: int, high: int, scratch: Scratch, need: Need) -> list[Delivery]:
        """For the files from `low` to `high`. Nothing in the result refers to the scratch."""
        sink, record = self._sink, scratch.record
        if not (record.deferred_count or sink.every_file or sink.tallies) and self._params.max_count is None:
            files = string_at(record.found, FOUND.itemsize * record.found_count)
            return [self._run(span, files, scratch, 0, record.line_count, record.total, need)]
        found = scratch.found[: record.found_count]
        if self._params.max_count is not None:
            _limit(found, scratch, min(self._params.max_count, UNLIMITED))
        deliveries: list[Delivery] = []
        if sink.every_file or sink.tallies:
            others = span.mask[low - span.low : high - span.low].copy()
            others[found["position"][found["sure"] != 0] - low] = False
            if sink.every_file:
                found = _with_zeros(found, np.flatnonzero(others) + low)
            else:
                size = span.sizes[low - span.low : high - span.low].sum(where=others)
                deliveries.append(partial(sink.ruled_out, int(np.count_nonzero(others)), int(size)))
        counts = [*found["sure"].tolist(), -1]
        first = first_line = 0
        while first < len(found):
            if counts[first] < 0:
                path = span.shown_at(int(found[first]["position"]))
                deliveries.append(partial(self._read_file, path, span.explicit))
                first += 1
                continue
            stop = counts.index(-1, first)
            run, total = found[first:stop], sum(counts[first:stop])
            stop_line = first_line + sum(run["line_count"].tolist())
            deliveries.append(self._run(span, run.tobytes(), scratch, first_line, stop_line, total, need))
            first, first_line = stop, stop_line
        return deliveries

    def _run(
        self, span: FileSet, files: bytes, scratch: Scratch, first: int, stop: int, total: int, need: Need
    ) -> Delivery:
        """For a run of `layout.Found` files that the kernels served, and their lines."""
        sink, record = self._sink, scratch.record
        if need is Need.TOTAL:
            return partial(sink.totalled, total)
        if need is Need.LINES:
            records = string_at(record.lines + LINE.itemsize * first, LINE.itemsize * (stop - first))
            lines = Lines(files, records, string_at(record.output, record.output_used), total)
            return partial(self._sender.send, span, lines)
        if need is Need.RENDERED:
            return partial(sink.rendered, self._render(span, scratch, first, stop), total)
        found = np.frombuffer(files, FOUND)
        found = found if sink.every_file else found[found["sure"] > 0]
        return partial(sink.counted, span.shown(found["position"]), found["sure"].tolist())

    def _render(self, span: FileSet, scratch: Scratch, first: int, stop: int) -> bytes:
        wanted, params = self._sink.layout, self._params
        style = layout.WITH_PATH * wanted.with_path | layout.WITH_NUMBER * wanted.with_line_number
        style |= layout.NUL_AFTER_PATH * wanted.nul_after_path
        style |= layout.BREAKS * bool(params.before_context or params.after_context)
        paths = span.table.names.record, span.prefix, len(span.prefix), span.cut
        write = partial(render, scratch.record, first, stop, *paths, style)
        output = array("b", [0]) * write(0)
        return string_at(output.buffer_info()[0], write(output.buffer_info()[0]))


def _limit(found: Array, scratch: Scratch, most: int) -> None:
    """Keep the first `most` matching lines of each file."""
    lines = scratch.lines[: scratch.record.line_count]
    firsts = np.repeat(found["line_count"].cumsum() - found["line_count"], found["line_count"])
    kept = lines[np.arange(len(lines)) - firsts < most]
    lines[: len(kept)] = kept
    for column in ("sure", "line_count"):
        found[column] = np.minimum(found[column], most)


def _with_zeros(found: Array, positions: Array) -> Array:
    zeros = np.zeros(len(positions), FOUND)
    zeros["position"] = positions
    merged = np.concatenate([found[found["sure"] != 0], zeros])
    return merged.take(merged["position"].argsort())
