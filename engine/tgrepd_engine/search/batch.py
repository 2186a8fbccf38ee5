"""The memory in which the search kernel gathers hits."""

from ctypes import sizeof, string_at

from tgrepd_engine.kernels.layout import MARGIN, TEXT_BYTES
from tgrepd_engine.kernels.scratch import KEPT_BYTES
from tgrepd_engine.kernels.search import layout
from tgrepd_engine.runtime.pooled import Pooled
from tgrepd_engine.search.hits import FILE_BYTES, LINE_BYTES, Hits
from tgrepd_platform.memory import address, allocate, release_after

SPAN_BYTES = sizeof(layout.Span)


class Batch(Pooled):
    FILE_ROOM, LINE_ROOM, SPAN_ROOM = 1 << 13, 1 << 19, 1 << 22
    TEXT_ROOM = TEXT_BYTES + 2 * layout.BATCH_BYTES

    def __init__(self) -> None:
        sizes = {
            "files": FILE_BYTES * self.FILE_ROOM,
            "lines": LINE_BYTES * self.LINE_ROOM,
            "spans": SPAN_BYTES * self.SPAN_ROOM,
            "replacements": SPAN_BYTES * self.SPAN_ROOM,
            "text": self.TEXT_ROOM + MARGIN,
            "marks": TEXT_BYTES // 8 + MARGIN,
        }
        self._columns = {name: allocate(size) for name, size in sizes.items()}
        self.record = layout.Batch(
            file_room=self.FILE_ROOM,
            line_room=self.LINE_ROOM,
            span_room=self.SPAN_ROOM,
            text_room=self.TEXT_ROOM,
            **{name: address(column) for name, column in self._columns.items()},
        )

    def hits(self, replaces: int) -> Hits:
        batch = self.record
        return Hits(
            string_at(batch.files, FILE_BYTES * batch.file_count),
            string_at(batch.lines, LINE_BYTES * batch.line_count),
            string_at(batch.spans, SPAN_BYTES * batch.span_count),
            string_at(batch.replacements, SPAN_BYTES * batch.span_count) if replaces else b"",
            string_at(batch.text, batch.text_used + MARGIN),
            batch.total,
        )

    def shrink(self) -> None:
        batch = self.record
        if batch.text_used + LINE_BYTES * batch.line_count + SPAN_BYTES * batch.span_count > KEPT_BYTES:
            for column in self._columns.values():
                release_after(column, KEPT_BYTES)
        batch.file_count = batch.line_count = batch.span_count = batch.text_used = batch.total = 0
