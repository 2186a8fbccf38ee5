"""Keeps long requests from crowding out short ones, and within `--max-cpu`.

The interpreter's lock is not fair: with many busy threads, the event loop waits behind all of them. So a
request that has used its free allowance rests between slices of work, for as long as keeps the long ones
together within their share. Resting excludes nobody, so it cannot deadlock with the engine's locks.
"""

import threading
import time

from tgrepd_engine.job import Job

_FREE_SECONDS = 0.02
_SLICE_SECONDS = 0.005
_NAP_SECONDS = 0.02  # bounds the delay of a cancellation
# More busy threads than this only fight over the interpreter.
_MAX_BUSY_THREADS = 2.0


class Pacer:
    def __init__(self, cores: float) -> None:
        self.share = min(cores, _MAX_BUSY_THREADS)
        self.long_jobs: set[Job] = set()


class PacedJob(Job):
    def __init__(self, pacer: Pacer) -> None:
        super().__init__()
        self._pacer = pacer
        self._thread: int | None = None
        self._paid_until = self._next_look = 0.0

    def begin_pacing(self) -> None:
        """Called by the request's own thread. The engine's shared threads never rest."""
        self._thread = threading.get_ident()
        self._paid_until = time.thread_time() + _FREE_SECONDS

    def step_aside(self) -> None:
        """The job is waiting or over, and takes no share."""
        self._pacer.long_jobs.discard(self)

    def check(self) -> None:
        super().check()
        if time.monotonic() < self._next_look or threading.get_ident() != self._thread:
            return
        used = time.thread_time() - self._paid_until
        if used > 0:
            self._paid_until += used
            self._pacer.long_jobs.add(self)
            began = time.monotonic()
            while (rest := began + self._rest_for(used) - time.monotonic()) > 0:
                time.sleep(min(rest, _NAP_SECONDS))
                super().check()
        self._next_look = time.monotonic() + _SLICE_SECONDS

    def _rest_for(self, used: float) -> float:
        return used * (len(self._pacer.long_jobs) / self._pacer.share - 1)
