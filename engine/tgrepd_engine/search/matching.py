"""What one thread lends the kernels to match a pattern with, and Python's answers to their questions."""

import ctypes
import re
from array import array
from itertools import accumulate, chain
from typing import Self

from tgrepd_engine.kernels.pattern import layout
from tgrepd_engine.kernels.pattern.layout import ONLY_SEARCHER, STOPPED
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.pooled import Pooled
from tgrepd_engine.search.nfa import Pattern
from tgrepd_engine.text.lines import Span
from tgrepd_platform.memory import Array, address, allocate

Callback = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)
# The work between two polls. A poll waits for the GIL, so only a quick job's are frequent.
QUICK_PATIENCE, PATIENCE = costs.QUICK_ALLOWANCE // 4, costs.QUICK_ALLOWANCE * 4
# An idle cache keeps no more of the memory that a long line needed.
KEPT_CHECKPOINT_BYTES = 256 << 10
# See `kernels.pattern.marks._settle`.
STRAY_LINE_START = re.compile(rb"\n[\x80-\xbf]")


class Matching(Pooled):
    """Owns the memory behind a `layout.Matching`. Its DFA lasts while the same pattern borrows it."""

    _pattern: Pattern

    def __init__(self) -> None:
        self._callback = Callback(self._answer)
        self.record = layout.Matching(callback=ctypes.cast(self._callback, ctypes.c_void_p).value or 0)
        self._error: BaseException | None = None
        self._replaced_line: tuple[int, ...] = ()
        self._replacements: dict[Span, bytes] = {}
        self._cache: tuple[layout.DfaCache, Array] | None = None
        self._serial = 0

    def begin(self, query: layout.Query, pattern: Pattern) -> Self:
        self._pattern, record = pattern, self.record
        record.query, record.work = ctypes.addressof(query), 0
        record.patience = QUICK_PATIENCE if pattern.job.quick else PATIENCE
        if self._serial != pattern.serial:
            self._serial, record.asked, record.served = pattern.serial, layout.NO_LINES, layout.NO_LINES
        return self

    def __exit__(self, *exception: object) -> None:
        """Raises whatever STOPPED a kernel."""
        try:
            if self._error:
                raise self._error
        finally:
            super().__exit__()

    def shrink(self) -> None:
        del self._pattern
        self._error, self._replaced_line, self._replacements = None, (), {}
        if self._cache and self._cache[0].most_checkpoint_bytes > KEPT_CHECKPOINT_BYTES:
            self._cache, self._serial = None, 0

    def _answer(self, question: int) -> int:
        if self._error:
            return STOPPED
        try:
            self._pattern.job.check()
            return _ANSWERS[question](self)
        except BaseException as error:
            self._error, self._serial = error, 0
            return STOPPED

    def _poll(self) -> int:
        self._pattern.job.spend(self.record.work)
        self.record.work = 0
        return 0

    def _make_nfa(self) -> int:
        record = self.record
        for lines in range(record.asked, record.served, -1):
            if nfa := self._pattern.nfa(lines):
                self._cache = self._cache or _new_cache()
                record.nfa, record.served = ctypes.addressof(nfa.record), lines
                record.cache = ctypes.addressof(self._cache[0])
                break
        return 0

    def _text(self) -> bytes:
        self._pattern.job.spend(costs.PYTHON_MATCH + costs.PYTHON_BYTE * self.record.length)
        return ctypes.string_at(self.record.text, self.record.length)

    def _mark_lines(self) -> int:
        """The text is whole lines, and its first byte has the bit `start` of the marks."""
        text, job, before = self._text(), self._pattern.job, self.record.start - 1
        if not text.isascii() and STRAY_LINE_START.search(text):
            return ONLY_SEARCHER
        marks = (ctypes.c_uint8 * ((before + len(text)) // 8 + 1)).from_address(self.record.target)
        found = 0
        for _, end in self._pattern.matcher.matching_lines(text, 0, len(text), job):
            job.spend(costs.PYTHON_MATCH)
            marks[before + end >> 3] |= 1 << (before + end & 7)
            found = 1
        return found

    def _find_spans(self) -> int:
        spans = self._pattern.matcher.spans(self._text(), 0, self.record.length, self._pattern.job)
        self._write(array("i", chain.from_iterable(spans[: self.record.room])).tobytes())
        return len(spans)

    def _replace(self) -> int:
        record, pattern = self.record, self._pattern
        if self._replaced_line != (key := (record.line_serial, record.text, record.length)):
            edits = pattern.matcher.replacements(
                self._text(), 0, record.length, pattern.template, pattern.job
            )
            self._replaced_line, self._replacements = key, {(start, end): new for start, end, new in edits}
        replacement = self._replacements[record.start, record.end]
        self._write(replacement[: record.room])
        return len(replacement)

    def _write(self, data: bytes) -> None:
        ctypes.memmove(self.record.target, data, len(data))


def _new_cache() -> tuple[layout.DfaCache, Array]:
    sizes = {part: -(-size // 64) * 64 for part, size in layout.CACHE_BYTES.items()}
    memory = allocate(sum(sizes.values()))
    starts = accumulate(sizes.values(), initial=address(memory))
    return layout.DfaCache(**dict(zip(sizes, starts, strict=False))), memory


_ANSWERS = {
    layout.POLL: Matching._poll,
    layout.MAKE_NFA: Matching._make_nfa,
    layout.MARK_LINES: Matching._mark_lines,
    layout.FIND_SPANS: Matching._find_spans,
    layout.REPLACE: Matching._replace,
}
