"""A list of paths packed for the kernels."""

import ctypes
import time
from functools import cached_property

import numpy as np

from tgrepd_engine.index.memory import Array, Scratch, address
from tgrepd_engine.kernels import layout
from tgrepd_engine.kernels.loader import kernels

STATUS = np.dtype(layout.Status)


class Names:
    """Paths beneath `base`, each ended by a NUL in `text`. `starts` ends with the length of `text`."""

    def __init__(self, base: bytes, text: bytes, starts: Array) -> None:
        self.base, self.text, self.starts = base, text, starts
        self._offsets = starts.data
        self.record = layout.Names(address(base), len(base), address(text), address(starts))
        self.address = ctypes.addressof(self.record)

    @classmethod
    def of(cls, base: bytes, paths: list[bytes]) -> "Names":
        return cls(
            base, b"\0".join([*paths, b""]), np.cumsum([0, *map(len, paths)]) + np.arange(len(paths) + 1)
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, position: int) -> bytes:
        return self.text[self._offsets[position] : self._offsets[position + 1] - 1]

    def between(self, low: int, high: int) -> list[bytes]:
        return self.text[self._offsets[low] : self._offsets[high]].split(b"\0")[:-1]

    def at(self, positions: Array, prefix: bytes = b"", cut: int = 0) -> list[bytes]:
        """Several paths, each with its first `cut` bytes replaced by `prefix`."""
        text = self.text
        starts, ends = (self.starts[positions] + cut).tolist(), (self.starts[positions + 1] - 1).tolist()
        return [prefix + text[start:end] for start, end in zip(starts, ends, strict=True)]

    @cached_property
    def tails(self) -> Array:
        """The last eight bytes of each path as a number, for testing suffixes."""
        padded = bytes(8) + self.text
        words: Array = np.ndarray((len(self.text) + 1,), ">u8", padded, strides=(1,))
        return np.asarray(words[self.starts[1:] - 1], np.uint64)

    def stat(self, low: int, high: int, *, follow: bool = False, now: int | None = None) -> Array:
        """`now` is when the caller began to look at these files, if that was earlier."""
        statuses = np.empty(high - low, STATUS)
        with Scratch.borrow() as scratch:
            kernels().stat_files(
                self.address,
                low,
                high - low,
                follow,
                now or time.time_ns(),
                scratch.record.path,
                address(statuses),
            )
        return statuses
