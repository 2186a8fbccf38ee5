"""The buffers that a thread lends to the kernels."""

import ctypes

import numpy as np

from tgrepd_engine.kernels import layout
from tgrepd_engine.kernels.files import layout as files_layout
from tgrepd_engine.kernels.search import layout as search_layout
from tgrepd_engine.runtime.threads import CORES
from tgrepd_platform.memory import HUGE_PAGE, address, allocate, release_after

FOUND, LINE = np.dtype(search_layout.Found), np.dtype(search_layout.Line)


class Scratch:
    """One thread's kernel buffers, borrowed with `with Scratch.borrow() as scratch`."""

    MOST_FILES = 4096
    MOST_LINES = 1 << 19
    # What an idle scratch may keep of each buffer.
    KEPT_BYTES = 1 << 20
    _idle: "list[Scratch]" = []  # noqa: RUF012

    def __init__(self) -> None:
        marks = layout.TEXT_BYTES // 8 + 8
        self._text = allocate(layout.TEXT_BYTES + 2 * layout.MARGIN)
        self._path = allocate(2 * files_layout.LONGEST_PATH)
        self._hit, self._sure = allocate(marks), allocate(marks)
        self.output = allocate(layout.TEXT_BYTES)
        self.found = allocate(self.MOST_FILES * FOUND.itemsize).view(FOUND)
        self.lines = allocate(self.MOST_LINES * LINE.itemsize).view(LINE)
        self.record = layout.Scratch(
            text=address(self._text) + layout.MARGIN,
            path=address(self._path),
            hit=address(self._hit),
            sure=address(self._sure),
            found=address(self.found),
            lines=address(self.lines),
            line_room=self.MOST_LINES,
            output=address(self.output),
            output_room=len(self.output),
            descriptor=-1,
        )
        self.address = ctypes.addressof(self.record)
        self._spare, self._spare_address = np.empty(0, np.uint8), 0

    def spare(self, size: int) -> int:
        """The address of so many bytes for any use, until the next call."""
        if size >= len(self._spare):
            self._spare = allocate(max(2 * size, HUGE_PAGE))
            self._spare_address = address(self._spare)
        return self._spare_address

    def spared(self, start: int, size: int) -> bytes:
        """A copy of what a kernel wrote in the spare bytes."""
        self.record.largest_use = max(self.record.largest_use, size)
        return ctypes.string_at(start, size)

    @classmethod
    def borrow(cls) -> "Scratch":
        try:
            return cls._idle.pop()
        except IndexError:
            return cls()

    def __enter__(self) -> "Scratch":
        return self

    def __exit__(self, *exception: object) -> None:
        if self.record.largest_use > 2 * self.KEPT_BYTES:
            self.record.largest_use = 0
            for buffer in (
                self._text,
                self._hit,
                self._sure,
                self.output,
                self.lines.view(np.uint8),
                self._spare,
            ):
                release_after(buffer, self.KEPT_BYTES)
        if len(self._idle) < 2 * CORES + 2:
            self._idle.append(self)
