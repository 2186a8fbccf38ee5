"""Keeps long requests from crowding out short ones, and within `--max-cpu`.

The interpreter's lock is not fair: with many busy threads, the event loop waits behind all of them. So a
request that has used its free allowance rests between slices of work, for so long that on average only a
few long ones are awake. It also makes way while a short one is being answered. Resting excludes nobody, so
it cannot deadlock with the engine's locks.
"""

import threading
import time
from collections.abc import Callable

from tgrepd_engine.runtime.job import Job

_FREE_CPU_SECONDS = 0.01
_SLICE_SECONDS = 0.005
# How soon a resting job notices that the others have ended.
_NAP_SECONDS = 0.2
# More threads awake than this only fight over the interpreter.
_MAX_AWAKE = 2.0
_CROWDED_SECONDS = 0.1
# A long job makes way for at most so long at a time, and then works for as long as it waited.
_MAKE_WAY_SECONDS, _MAKE_WAY_POLL_SECONDS = 0.01, 0.0005


class Pacer:
    def __init__(self, cores: float) -> None:
        self.awake = min(cores, _MAX_AWAKE)
        self.long_jobs: set[Job] = set()
        # Searches in progress that have not yet turned out to be long.
        self.short_jobs: set[Job] = set()
        # When a request was last answered on the event loop.
        self.last_quick = 0.0


class PacedJob(Job):
    """`on_long` is called once, when the free allowance is used up. It may raise."""

    def __init__(self, pacer: Pacer, on_long: Callable[[], None] | None = None) -> None:
        super().__init__()
        self._on_long = on_long
        self._pacer = pacer
        self._thread: int | None = None
        self._woken = threading.Event()
        self._free_until = self._awake_since = self._works_until = 0.0

    def begin_pacing(self) -> None:
        """Called by the request's own thread. The engine's shared threads never rest."""
        self._thread = threading.get_ident()
        self._free_until = time.thread_time() + _FREE_CPU_SECONDS
        self._awake_since = time.monotonic()
        self._pacer.short_jobs.add(self)

    def step_aside(self) -> None:
        """The job has been waiting, or is over, and takes no share."""
        self._pacer.long_jobs.discard(self)
        self._pacer.short_jobs.discard(self)
        self._awake_since = time.monotonic()

    def share_of(self, cores: int) -> int:
        """Leave a core to short requests for as long as they keep coming."""
        crowded = self._pacer.last_quick > max(self.started, time.monotonic() - _CROWDED_SECONDS)
        return super().share_of(max(1, cores - crowded))

    def cancel(self) -> None:
        super().cancel()
        self._woken.set()

    def check(self) -> None:
        super().check()
        if threading.get_ident() != self._thread:
            return
        pacer, now = self._pacer, time.monotonic()
        if pacer.short_jobs and self in pacer.long_jobs and now > self._works_until:
            self._make_way(now)
        if now - self._awake_since < _SLICE_SECONDS:
            return
        if time.thread_time() > self._free_until:
            if on_long := self._on_long:
                self._on_long = None
                on_long()
            pacer.short_jobs.discard(self)
            pacer.long_jobs.add(self)
            self._rest(now, now - self._awake_since)
        self._awake_since = time.monotonic()

    def _make_way(self, began: float) -> None:
        while self._pacer.short_jobs and time.monotonic() < began + _MAKE_WAY_SECONDS:
            time.sleep(_MAKE_WAY_POLL_SECONDS)
        self._works_until = 2 * time.monotonic() - began

    def _rest(self, began: float, worked: float) -> None:
        while True:
            until = began + worked * (len(self._pacer.long_jobs) / self._pacer.awake - 1)
            remaining = min(until, self.deadline or until) - time.monotonic()
            super().check()
            if remaining <= 0:
                return
            self._woken.wait(min(remaining, _NAP_SECONDS))
