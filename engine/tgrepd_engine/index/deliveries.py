"""Turns what the kernels found into calls on a sink. They are prepared on any thread, then made in order."""

import ctypes
from bisect import bisect_left
from collections.abc import Callable
from functools import partial

import numpy as np

from tgrepd_engine.index.memory import FOUND, Array, Scratch, address
from tgrepd_engine.index.table import Span
from tgrepd_engine.job import Job
from tgrepd_engine.kernels import layout
from tgrepd_engine.kernels.loader import kernels
from tgrepd_engine.sink import Need, PlainLines, Sink
from tgrepd_protocol.search import SearchParams

Delivery = Callable[[], None]
QUICK_LINES = 600
# The most that goes to a sink in one piece.
PLAIN_LINES, PLAIN_BYTES = 1024, 1 << 20
LINES_PER_CHECK = 256


class Deliveries:
    def __init__(
        self, params: SearchParams, sink: Sink, job: Job, read_file: Callable[[bytes, bool], None]
    ) -> None:
        self._params, self._sink, self._job, self._read_file = params, sink, job, read_file
        self._context = bool(params.before_context or params.after_context)
        self._sent_singly = 0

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
                path = span.shown_at(int(found[first]["position"]))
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
        firsts = np.repeat(found["line_count"].cumsum() - found["line_count"], found["line_count"])
        kept = lines[np.arange(len(lines)) - firsts < most]
        lines[: len(kept)] = kept
        found["sure"], found["line_count"] = (
            np.minimum(found["sure"], most),
            np.minimum(found["line_count"], most),
        )

    def _render(self, span: Span, scratch: Scratch, first: int, stop: int) -> bytes:
        names, wanted = span.table.names.record, self._sink.layout
        shown = layout.Names(address(span.prefix), len(span.prefix), names.text, names.starts)
        style = layout.WITH_PATH * wanted.with_path | layout.WITH_NUMBER * wanted.with_line_number
        style |= layout.NUL_AFTER_PATH * wanted.nul_after_path | layout.BREAKS * self._context
        render = partial(
            kernels().render, scratch.address, first, stop, ctypes.addressof(shown), span.cut, style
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
        """In bulk while the sink has room, then one by one while it wants them, and the rest as a total."""
        sink = self._sink
        sent, matches = self._send_plain(span, lines, text)
        total -= matches
        stop = 0
        for position, _, _, line_count in found.tolist() if sent < len(lines) or sink.every_file else ():
            if sink.done or sink.need is Need.TOTAL:
                break
            first, stop = max(stop, sent), stop + line_count
            if first < stop or sink.every_file:
                path = span.shown_at(position)
                if sink.wants_lines(path):
                    total -= self._send_file(path, span.explicit, lines[first:stop], text)
                    sink.finish(int(span.sizes[position - span.low]) if sink.tallies else 0)
        sink.totalled(total)

    def _send_plain(self, span: Span, lines: Array, text: bytes) -> tuple[int, int]:
        """Returns how many lines went, and how many of them are matches."""
        sent = matches = 0
        group = 1 + self._params.before_context + self._params.after_context
        if min(len(lines), self._sink.room() * group) > 2 * PLAIN_LINES:
            self._job.expect_slow()
        while sent < len(lines) and (room := self._sink.room()):
            self._job.check()
            some = lines[sent : sent + (PLAIN_LINES if self._context else min(room, PLAIN_LINES))].tolist()
            numbers, _, starts, ends, positions, flags = zip(*some, strict=True)
            is_match = [
                not each & layout.CONTEXT for each in flags[: bisect_left(starts, starts[0] + PLAIN_BYTES)]
            ]
            if sum(is_match) > room:
                del is_match[[at for at, each in enumerate(is_match) if each][room] :]
            count = len(is_match)
            shown = {position: span.shown_at(position) for position in set(positions[:count])}
            paths = [shown[position] for position in positions[:count]]
            texts = [text[start : end - 1] for start, end in zip(starts[:count], ends, strict=False)]
            if not self._sink.plain_lines(PlainLines(paths, numbers[:count], texts, is_match)):
                break
            sent, matches = sent + count, matches + sum(is_match)
        return sent, matches

    def _send_file(self, path: bytes, explicit: bool, lines: Array, text: bytes) -> int:
        """Returns how many matching lines the sink took."""
        sink, params = self._sink, self._params
        sink.begin(path, "text" if params.text else "convert" if params.binary or explicit else "quit")
        matches, previous = 0, None
        for first in range(0, len(lines), LINES_PER_CHECK):
            self._job.check()
            for number, offset, start, end, _, flags in lines[first : first + LINES_PER_CHECK].tolist():
                if self._context and previous is not None and number != previous + 1:
                    sink.context_break()
                previous = number
                self._sent_singly += 1
                if self._sent_singly == QUICK_LINES:
                    self._job.expect_slow()
                send = sink.context if flags & layout.CONTEXT else sink.matched
                matches += not flags & layout.CONTEXT
                if flags & layout.UNTERMINATED:
                    more = send(text[start : end - 1], 0, end - 1 - start, number, offset)
                else:
                    more = send(text, start, end, number, offset)
                if not more or sink.need is Need.TOTAL:
                    return matches
        return matches


def _with_zeros(found: Array, positions: Array) -> Array:
    zeros = np.zeros(len(positions), FOUND)
    zeros["position"] = positions
    merged = np.concatenate([found[found["sure"] != 0], zeros])
    return merged.take(merged["position"].argsort())
