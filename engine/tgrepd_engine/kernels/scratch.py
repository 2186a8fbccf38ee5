"""The buffers that a thread lends to the kernels."""

import ctypes

import numpy as np

from tgrepd_engine.kernels import layout
from tgrepd_engine.kernels.files.layout import LONGEST_PATH
from tgrepd_engine.runtime.pooled import Pooled
from tgrepd_platform.memory import HUGE_PAGE, Array, address, allocate, release_after

# What idle buffers may keep of their pages.
KEPT_BYTES = 1 << 20


class Scratch(Pooled):
    def __init__(self) -> None:
        self._text = allocate(layout.TEXT_BYTES + 2 * layout.MARGIN)
        self._path = allocate(2 * LONGEST_PATH)
        self.record = layout.Scratch(address(self._text) + layout.MARGIN, address(self._path), descriptor=-1)
        self.address = ctypes.addressof(self.record)
        self._spare: Array = np.empty(0, np.uint8)
        self._spare_address = 0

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

    def shrink(self) -> None:
        if self.record.largest_use > 2 * KEPT_BYTES:
            self.record.largest_use = 0
            release_after(self._text, KEPT_BYTES)
            release_after(self._spare, KEPT_BYTES)
