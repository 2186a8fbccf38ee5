"""What one thread lends the kernels to match a pattern with, and Python's answers to their questions."""

import ctypes
import os
from array import array
from itertools import chain
from typing import NamedTuple

from tgrepd_engine.kernels.pattern import layout
from tgrepd_engine.kernels.pattern.layout import ONLY_SEARCHER, STOPPED
from tgrepd_engine.pattern.engines.matcher import Matcher
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.runtime.threads import CORES
from tgrepd_engine.text.lines import Span
from tgrepd_protocol.search import SearchParams

Callback = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)
# The work between two polls. A poll waits for the GIL, so only a quick job's are frequent.
QUICK_PATIENCE, PATIENCE = costs.QUICK_ALLOWANCE // 4, costs.QUICK_ALLOWANCE * 4


class Pattern(NamedTuple):
    matcher: Matcher
    params: SearchParams
    job: Job


class Matching:
    """Gives a `layout.Matching` for a `with` block, and then raises whatever stopped a kernel."""

    _idle: "list[Matching]" = []  # noqa: RUF012
    _pattern: Pattern

    def __init__(self) -> None:
        self._callback = Callback(self._answer)
        self._record = layout.Matching(callback=ctypes.cast(self._callback, ctypes.c_void_p).value or 0)
        self._error: BaseException | None = None
        self._replaced_line: tuple[int, ...] = ()
        self._replacements: dict[Span, bytes] = {}

    @classmethod
    def borrow(cls, query: layout.Query, pattern: Pattern) -> "Matching":
        try:
            matching = cls._idle.pop()
        except IndexError:
            matching = cls()
        matching._pattern, record = pattern, matching._record
        record.query, record.work = ctypes.addressof(query), 0
        record.patience = QUICK_PATIENCE if pattern.job.quick else PATIENCE
        return matching

    def __enter__(self) -> layout.Matching:
        return self._record

    def __exit__(self, *exception: object) -> None:
        error, self._error = self._error, None
        del self._pattern
        if self._replaced_line:
            self._replaced_line, self._replacements = (), {}
        if len(self._idle) < 2 * CORES + 2:
            self._idle.append(self)
        if error:
            try:
                raise error
            finally:
                # Its traceback refers to this frame, and would keep both alive until a collection.
                del error

    def _answer(self, question: int) -> int:
        if self._error:
            return STOPPED
        try:
            self._pattern.job.check()
            return _ANSWERS[question](self)
        except BaseException as error:
            self._error = error
            return STOPPED

    def _poll(self) -> int:
        self._pattern.job.spend(self._record.work)
        self._record.work = 0
        return 0

    def _text(self) -> bytes:
        self._pattern.job.spend(costs.PYTHON_MATCH + costs.PYTHON_BYTE * self._record.length)
        return ctypes.string_at(self._record.text, self._record.length)

    def _mark_lines(self) -> int:
        text, (matcher, _, job) = self._text(), self._pattern
        marks = (ctypes.c_uint8 * (len(text) // 8 + 1)).from_address(self._record.target)
        found = 0
        for start, end in matcher.matching_lines(text, 0, len(text), job):
            if text[start] & 0xC0 == 0x80:
                return ONLY_SEARCHER
            job.spend(costs.PYTHON_MATCH)
            marks[end - 1 >> 3] |= 1 << (end - 1 & 7)
            found = 1
        return found

    def _find_spans(self) -> int:
        line, (matcher, _, job) = self._text(), self._pattern
        spans = matcher.spans(line, 0, len(line), job)
        self._write(array("i", chain.from_iterable(spans[: self._record.room])).tobytes())
        return len(spans)

    def _replace(self) -> int:
        record, (matcher, params, job) = self._record, self._pattern
        if self._replaced_line != (key := (record.line_serial, record.text, record.length)):
            edits = matcher.replacements(
                self._text(), 0, record.length, os.fsencode(params.replace or ""), job
            )
            self._replaced_line, self._replacements = key, {(start, end): new for start, end, new in edits}
        replacement = self._replacements[record.start, record.end]
        self._write(replacement[: record.room])
        return len(replacement)

    def _write(self, data: bytes) -> None:
        ctypes.memmove(self._record.target, data, len(data))


_ANSWERS = {
    layout.POLL: Matching._poll,
    layout.MARK_LINES: Matching._mark_lines,
    layout.FIND_SPANS: Matching._find_spans,
    layout.REPLACE: Matching._replace,
}
