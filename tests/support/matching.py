"""Calls the matching kernels on buffers that border on guard pages."""

import numpy as np

from support.guard_pages import guarded
from tgrepd_engine.kernels.index.layout import ROWS
from tgrepd_engine.kernels.layout import MARGIN
from tgrepd_engine.kernels.pattern.calls import list_spans, mark_text, replace_span
from tgrepd_engine.pattern.engines.matcher import compile_pattern
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.search.query import Query
from tgrepd_platform.memory import address


class Kernels:
    """Each method gives what the kernel wrote, or else the constant that it returned."""

    def __init__(self, params, job=None):
        self.job = job or Job()
        self.query = Query(compile_pattern(params, self.job), params, bytes(4 * ROWS), self.job)

    def line_ends(self, text):
        """Where the line feed of each matching line is."""
        text = text.removesuffix(b"\n")
        framed, marks = _framed(b"\n", text), guarded(8 * (len(text) // 64 + 1))
        with self.query.matching() as matching:
            verdict = mark_text(matching.record, address(framed) + MARGIN, len(text), address(marks))
        ends = np.flatnonzero(np.unpackbits(marks, bitorder="little")).tolist()
        assert bool(ends) == (verdict == 1)
        return verdict if verdict < 0 else ends

    def spans(self, line):
        return [edit[:2] for edit in self.edits(line, replace=False)]

    def edits(self, line, replace=True):
        """Each is asked for twice: with too little room, and then with just enough."""
        framed = _framed(b"a", line)
        where = address(framed) + MARGIN, len(line)
        with self.query.matching() as matching:
            record = matching.record
            pairs = _written(lambda *target: list_spans(record, *where, *target), 8)
            return [
                (
                    *span,
                    replace and _written(lambda *to, at=span: replace_span(record, *where, *at, *to), 1),
                )
                for span in np.frombuffer(pairs, np.int32).reshape(-1, 2).tolist()
            ]


_TEXTS, _TARGETS = guarded(8 << 20), guarded(1 << 20)


def _framed(before, text):
    content = np.frombuffer(before * MARGIN + text + b"\n" + b"a" * (MARGIN - 1), np.uint8)
    _TEXTS[-len(content) :] = content
    return _TEXTS[-len(content) :]


def _written(kernel, item_size):
    end = address(_TARGETS) + len(_TARGETS)
    count = max(kernel(end - item_size, 1), 0)
    assert max(kernel(end - item_size * count, count), 0) == count
    return _TARGETS[len(_TARGETS) - item_size * count :].tobytes()


def kernel_answer(kernels, text):
    """As `patterns.our_answer`."""
    starts = {text.rfind(b"\n", 0, end) + 1: end for end in kernels.line_ends(text)}
    return {start: kernels.edits(text[start:end]) for start, end in starts.items()}
