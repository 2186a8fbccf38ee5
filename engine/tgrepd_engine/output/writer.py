"""Writes hits in a format, through the format kernel."""

import ctypes
from collections.abc import Callable
from typing import Any

from tgrepd_engine.kernels.boundary import address_of
from tgrepd_engine.kernels.layout import MARGIN
from tgrepd_engine.kernels.output import calls
from tgrepd_engine.kernels.output.layout import FLUSH, OUTPUT_BYTES, Printer
from tgrepd_engine.output.programs import Format
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.runtime.pooled import Pooled
from tgrepd_engine.search.hits import Hits

Callback = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)


class Outlet(Pooled):
    """The compiled kernel's output buffer, and its way back to the writer that has borrowed this."""

    answer: Callable[[int, int, int], int] | None = None

    def __init__(self) -> None:
        self.buffer = ctypes.create_string_buffer(OUTPUT_BYTES + MARGIN)
        self._function = Callback(lambda *question: self.answer and self.answer(*question))
        self.callback = ctypes.cast(self._function, ctypes.c_void_p).value or 0

    def shrink(self) -> None:
        self.answer = None


class Writer:
    """`send` gets the output in pieces of bounded size, which can end anywhere. `printer` has the totals."""

    def __init__(self, format: Format, job: Job) -> None:
        self._format, self._job = format, job
        self.printer: Any = Printer.from_buffer_copy(format.template)
        self.printer.address, self.printer.room = ctypes.addressof(self.printer), OUTPUT_BYTES
        self._error: BaseException | None = None
        self._interpreting_cost = 0

    def write(
        self, hits: Hits, send: Callable[[bytes], None], first: int = 0, stop: int = costs.UNLIMITED
    ) -> None:
        """Its files, and those of its lines from `first` to `stop`."""
        printer, self._send = self.printer, send
        printer.text, printer.spans = address_of(hits.text), address_of(hits.spans)
        printer.replacements = address_of(hits.replacements) if hits.replacements else 0
        if printer.rewrites_lines and hits.spans:
            work = bytearray(len(hits.spans) + len(hits.text))
            printer.work_spans = address_of(work)
            printer.work = printer.work_spans + len(hits.spans)
        arguments = address_of(hits.files), hits.file_count, address_of(hits.lines), first, stop
        if self._job.has_kernels or self._is_worth_compiled(hits):
            with Outlet.borrow() as outlet:
                printer.output, printer.callback, outlet.answer = (
                    ctypes.addressof(outlet.buffer),
                    outlet.callback,
                    self._answer,
                )
                calls.write_hits(printer, *arguments)
                self._answer(FLUSH, 0, 0)
        else:
            from tgrepd_engine.kernels.output.format import write_hits

            printer.pieces, printer.ask = [], self._answer
            write_hits(printer, *arguments)
            self._answer(FLUSH, 0, 0)
            del printer.ask
        del self._send
        if self._error:
            try:
                raise self._error
            finally:
                # Its traceback refers to this writer, and would keep both alive until a collection.
                self._error = None

    def _is_worth_compiled(self, hits: Hits) -> bool:
        work = costs.INTERPRETED_ROW * (hits.line_count + hits.file_count + len(hits.spans) // 8)
        self._job.spend(work)
        self._interpreting_cost += work
        if self._interpreting_cost > costs.LOADING_KERNELS:
            from tgrepd_engine.kernels.loader import are_compiled

            self._interpreting_cost, self._job.has_kernels = 0, are_compiled()
        return self._job.has_kernels

    def _answer(self, question: int, start: int, end: int) -> int:
        """An error cannot pass through a kernel, so it is kept until the kernel has stopped."""
        printer = self.printer
        used = 0
        if question == FLUSH:
            used, printer.used = printer.used, 0
            printer.flushed += used
        try:
            if printer.stopped:
                return 0
            if question != FLUSH:
                from tgrepd_engine.output.preview import graphemes_size

                return graphemes_size(ctypes.string_at(start, end - start), printer.max_columns)
            if used:
                self._job.spend(used * costs.OUTPUT_BYTE)
                self._send(self._taken_output(used))
        except BaseException as error:
            self._error, printer.stopped = error, 1
        return 0

    def _taken_output(self, length: int) -> bytes:
        if self.printer.output:
            return ctypes.string_at(self.printer.output, length)
        output, self.printer.pieces = b"".join(self.printer.pieces), []
        return output
