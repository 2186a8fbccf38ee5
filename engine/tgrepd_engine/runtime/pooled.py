"""Buffers that are kept for the next search."""

from typing import Any, ClassVar, Self

from tgrepd_engine.runtime.cores import CORES


class Pooled:
    """Use `with Kind.borrow() as buffers`."""

    _idle: ClassVar[list[Any]]

    def __init_subclass__(cls) -> None:
        cls._idle = []

    @classmethod
    def borrow(cls) -> Self:
        try:
            idle: Self = cls._idle.pop()
        except IndexError:
            return cls()
        return idle

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.shrink()
        if len(self._idle) < 2 * CORES + 2:
            self._idle.append(self)

    def shrink(self) -> None:
        """Give back what an unusually large use has touched."""
