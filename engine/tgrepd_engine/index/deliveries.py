"""Turns what the kernels found into calls on a sink. They are prepared on any thread, then made in order."""

import ctypes
from collections.abc import Callable
from functools import partial

import numpy as np

from tgrepd_engine.index.memory import FOUND, Array, Scratch, address
from tgrepd_engine.index.table import Span
from tgrepd_engine.job import Job
from tgrepd_engine.kernels import layout
from tgrepd_engine.kernels.loader import kernels
from tgrepd_engine.sink import BinaryMode, Need, Sink
from tgrepd_protocol.search import SearchParams

Delivery = Callable[[], None]
QUICK_LINES = 600


class Deliveries:
    def __init__(
        self, params: SearchParams, sink: Sink, job: Job, read_file: Callable[[bytes, bool], None]
    ) -> None:
        self._params, self._sink, self._job, self._read_file = params, sink, job, read_file
        self._context = bool(params.before_context or params.after_context)

    def of(self, span: Span, low: int, high: int, scratch: Scratch, need: Need) -> list[Delivery]:
        """For the files from `low` to `high`. Nothing in the result refers to the scratch."""
        sink = self._sink
        found = scratch.found[: scratch.record.found_count]
        if self._params.max_count is not None:
            self._limit(found, scratch, min(self._params.max_count, 1 << 40))
        deliveries: list[Delivery] = []
        if sink.every_file or sink.tallies:
            others = span.selected[low - span.low : high - span.low].copy()
            others[found["position"][found["sure"] != 0] - low] = False
            if sink.every_file:
                found = _with_zeros(found, np.flatnonzero(others) + low)
            else:
                size = span.sizes[low - span.low : high - span.low].sum(where=others)
                deliveries.append(partial(sink.ruled_out, int(np.count_nonzero(others)), int(size)))
        counts = found["sure"].tolist()
        first = first_line = 0
        while first < len(counts):
            if counts[first] < 0:
                path = span.prefix + span.table.names[int(found[first]["position"])][span.cut :]
                deliveries.append(partial(self._read_file, path, span.explicit))
                first += 1
                continue
            stop = counts.index(-1, first) if -1 in counts[first:] else len(counts)
            run, total = found[first:stop], sum(counts[first:stop])
            if need is Need.TOTAL:
                deliveries.append(partial(sink.totalled, total))
            elif need in (Need.COUNTS, Need.PRESENCE):
                run = run if sink.every_file else run[run["sure"] > 0]
                deliveries.append(partial(sink.counted, span.shown(run["position"]), run["sure"].tolist()))
            else:
                stop_line = first_line + sum(run["line_count"].tolist())
                if need is Need.LINES:
                    deliveries.append(self._lines(span, run, scratch, first_line, stop_line, total))
                elif total:
                    deliveries.append(
                        partial(sink.rendered, self._render(span, scratch, first_line, stop_line), total)
                    )
                first_line = stop_line
            first = stop
        return deliveries

    @staticmethod
    def _limit(found: Array, scratch: Scratch, most: int) -> None:
        """Keep the first `most` matching lines of each file."""
        lines = scratch.lines[: scratch.record.line_count]
        firsts = found["line_count"].cumsum() - found["line_count"]
        kept = lines[np.arange(len(lines)) - firsts[lines["file"]] < most]
        lines[: len(kept)] = kept
        found["sure"], found["line_count"] = (
            np.minimum(found["sure"], most),
            np.minimum(found["line_count"], most),
        )

    def _render(self, span: Span, scratch: Scratch, first: int, stop: int) -> bytes:
        names, (with_path, numbered) = span.table.names.record, self._sink.layout
        shown = layout.Names(address(span.prefix), len(span.prefix), names.text, names.starts)
        cut = span.cut if with_path else -1
        render = partial(
            kernels().render,
            scratch.address,
            first,
            stop,
            ctypes.addressof(shown),
            cut,
            numbered,
            self._context,
        )
        output = np.empty(render(0), np.uint8)
        return output[: render(address(output))].tobytes()

    def _lines(
        self, span: Span, found: Array, scratch: Scratch, first: int, stop: int, total: int
    ) -> Delivery:
        lines = scratch.lines[first:stop].copy()
        text = scratch.output[: scratch.record.output_used].tobytes()
        return partial(self._send_lines, span, found.copy(), lines, text, total)

    def _send_lines(self, span: Span, found: Array, lines: Array, text: bytes, total: int) -> None:
        sink, params, names = self._sink, self._params, span.table.names
        binary: BinaryMode = (
            "text" if params.text else "convert" if params.binary or span.explicit else "quit"
        )
        stop = 0
        for position, _, count, line_count in found.tolist() if sink.need is Need.LINES else ():
            if sink.done or sink.need is Need.TOTAL:
                break
            first, stop = stop, stop + line_count
            path = span.prefix + names[position][span.cut :]
            if not (count or sink.every_file) or not sink.wants_lines(path):
                continue
            if stop > QUICK_LINES:
                self._job.expect_slow()
            total -= count
            sink.begin(path, binary)
            previous = None
            for at, (number, offset, start, end, _, flags) in enumerate(lines[first:stop].tolist()):
                if not at & 1023:
                    self._job.check()
                if self._context and previous is not None and number != previous + 1:
                    sink.context_break()
                previous = number
                send = sink.context if flags & layout.CONTEXT else sink.matched
                if flags & layout.UNTERMINATED:
                    more = send(text[start : end - 1], 0, end - 1 - start, number, offset)
                else:
                    more = send(text, start, end, number, offset)
                if not more:
                    break
            sink.finish(int(span.sizes[position - span.low]) if sink.tallies else 0)
        sink.totalled(total)


def _with_zeros(found: Array, positions: Array) -> Array:
    zeros = np.zeros(len(positions), FOUND)
    zeros["position"] = positions
    merged = np.concatenate([found[found["sure"] != 0], zeros])
    return merged.take(merged["position"].argsort())
