"""The handle through which a caller bounds a request and learns how it was served."""

import time

from tgrepd_engine.runtime import costs
from tgrepd_protocol.errors import Cancelled, TimedOut
from tgrepd_protocol.search import Origin


class NotQuick(Exception):
    """A `quick` job met slow work before it had produced anything. Run it again, on a thread."""


class Job:
    """One request's deadline, cancel flag and account.

    A `quick` job may run on an event loop: it ends within a few milliseconds, or raises `NotQuick`.
    """

    def __init__(self, timeout_ms: float | None = None, *, quick: bool = False) -> None:
        self.started = time.monotonic()
        self.deadline: float | None = None
        self.cancelled = False
        self.quick = quick
        self.spent = 0
        self.threads: int | None = None
        self.limit(timeout_ms)
        # The kernels are loaded, so nothing is saved by doing without them.
        self.has_kernels = False
        # Files that the index answered for, and files that had to be read; of those, some could not be.
        self.files_indexed = self.files_read = self.files_failed = 0
        self.bytes_searched = 0
        self.plan: object = None
        self.candidates = 0
        self.matches = 0

    @property
    def origin(self) -> Origin:
        if self.files_indexed:
            return "mixed" if self.files_read else "index"
        return "index" if self.has_kernels and not self.files_read else "scan"

    def limit(self, timeout_ms: float | None) -> None:
        """Bring the deadline forward to `timeout_ms` after the start."""
        if timeout_ms is not None:
            deadline = self.started + timeout_ms / 1000
            self.deadline = deadline if self.deadline is None else min(self.deadline, deadline)

    def cancel(self) -> None:
        """Safe to call from any thread."""
        self.cancelled = True

    def check(self) -> None:
        """Called between pieces of work, each of which takes well under 100 ms."""
        if self.cancelled:
            raise Cancelled("the request was cancelled")
        if self.deadline is not None and time.monotonic() >= self.deadline:
            raise TimedOut("the deadline passed, so the search is incomplete")

    def spend(self, work: int) -> None:
        """Called ahead of work, with its price from `costs`. Ends a quick job that cannot afford it."""
        self.spent += work
        if self.quick and self.spent > costs.QUICK_ALLOWANCE:
            raise NotQuick

    def share_of(self, cores: int) -> int:
        """How many threads may work on this request just now."""
        return min(self.threads or cores, cores)

    def elapsed_ms(self) -> float:
        return (time.monotonic() - self.started) * 1000
