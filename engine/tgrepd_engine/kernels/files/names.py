"""A list of paths packed for the kernels."""

import re
import time
from array import array
from functools import cached_property
from typing import Any

import numpy as np

from tgrepd_engine.kernels.files import layout
from tgrepd_engine.kernels.files.calls import gather_names, stat_files
from tgrepd_engine.kernels.scratch import Scratch
from tgrepd_platform.memory import Array, address

STATUS = np.dtype(layout.Status)


class Names:
    """Paths beneath `base`, each ended by a NUL in `text`. `starts` ends with the length of `text`."""

    def __init__(self, base: bytes, text: bytes, starts: Array, follow_links: bool = False) -> None:
        self.base, self.text, self.starts = base, text, starts
        self._offsets = starts.data
        self.record = layout.Names(address(base), len(base), address(text), address(starts), follow_links)
        # Whatever has been worked out from these very names.
        self.derived: dict[object, Any] = {}

    @classmethod
    def of(cls, base: bytes, paths: list[bytes], follow_links: bool = False) -> "Names":
        return cls.packed(base, b"\0".join([*paths, b""]), follow_links)

    @classmethod
    def packed(cls, base: bytes, text: bytes, follow_links: bool = False) -> "Names":
        starts = np.append(0, np.flatnonzero(np.frombuffer(text, np.uint8) == 0) + 1)
        return cls(base, text, starts, follow_links)

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, position: int) -> bytes:
        return self.text[self._offsets[position] : self._offsets[position + 1] - 1]

    def some(self, positions: Array) -> "Names":
        return Names.packed(self.base, self.text_at(positions))

    def between(self, low: int, high: int) -> list[bytes]:
        return self.text[self._offsets[low] : self._offsets[high]].split(b"\0")[:-1]

    def span(self, low: int, high: int) -> memoryview:
        return memoryview(self.text)[self._offsets[low] : self._offsets[high]]

    def at(self, positions: Array, prefix: bytes = b"", cut: int = 0) -> list[bytes]:
        """Several paths, each with its first `cut` bytes replaced by `prefix`."""
        return self.text_at(positions, prefix, cut).split(b"\0")[:-1]

    def text_at(self, positions: Array, prefix: bytes = b"", cut: int = 0) -> bytes:
        """The same, each ended by a NUL."""
        positions = np.ascontiguousarray(positions, np.int64)
        size = int(self.starts[1:][positions].sum() - self.starts[positions].sum())
        text = np.empty(size + (len(prefix) - cut) * len(positions), np.uint8)
        which = self.record, address(positions), len(positions)
        if gather_names(*which, prefix, len(prefix), cut, address(text), len(text)) < 0:
            raise ValueError("a path is shorter than the part to cut from it")
        return text.tobytes()

    def depths_and_initials(self) -> tuple[Array, Array]:
        """How many names each path has, and the first byte of its last."""
        text = np.frombuffer(self.text, np.uint8)
        slashes = np.append(-1, np.flatnonzero(text == ord("/")))
        before = slashes.searchsorted(self.starts)
        last_names = np.maximum(slashes[before[1:] - 1] + 1, self.starts[:-1])
        return np.diff(before) + (np.diff(self.starts) > 1), text[last_names]

    @cached_property
    def tails(self) -> Array:
        """The last eight bytes of each path as a number, for testing suffixes."""
        text, ends = self.text.ljust(8), self.starts[1:] - 1
        words: Array = np.ndarray((len(text) - 7,), ">u8", text, strides=(1,))
        tails = np.asarray(words[np.maximum(ends - 8, 0)], np.uint64)
        tails[:8] >>= np.maximum(64 - 8 * ends[:8], 0).astype(np.uint64)
        return tails

    def ending_in(self, suffix: bytes, low: int, high: int) -> Array:
        """A mask of the paths that end in the last eight bytes of `suffix`."""
        tail = suffix[-8:]
        mask: Array = self.tails[low:high] & np.uint64(256 ** len(tail) - 1) == int.from_bytes(tail)
        return mask

    def holding(self, needle: bytes, low: int, high: int) -> Array:
        """The positions of the paths that hold `needle`."""
        if not needle:
            return np.arange(low, high)
        places = re.compile(re.escape(needle)).finditer(self.text, self._offsets[low], self._offsets[high])
        return np.unique(self.starts.searchsorted([place.start() for place in places], "right") - 1)

    def stat(self, low: int, high: int, *, follow: bool = False, now: int | None = None) -> Array:
        """`now` is when the caller began to look at these files, if that was earlier."""
        statuses = np.empty(high - low, STATUS)
        self._stat_into(address(statuses), 0, low, high, follow, now)
        return statuses

    def stat_at(self, positions: Array) -> Array:
        """`positions` is contiguous, in 64 bits each."""
        statuses = np.empty(len(positions), STATUS)
        self._stat_into(address(statuses), address(positions), 0, len(positions), False, None)
        return statuses

    def stamps(self) -> list[int]:
        """With links followed. Every request pays for this, so it does without NumPy."""
        statuses = array("q", bytes(STATUS.itemsize * len(self)))
        self._stat_into(statuses.buffer_info()[0], 0, 0, len(self), True, None)
        return statuses[:: STATUS.itemsize // 8].tolist()

    def _stat_into(
        self, statuses: int, positions: int, low: int, high: int, follow: bool, now: int | None
    ) -> None:
        with Scratch.borrow() as scratch:
            path = scratch.record.path
            stat_files(self.record, positions, low, high - low, follow, now or time.time_ns(), path, statuses)
