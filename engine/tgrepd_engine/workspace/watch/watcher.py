"""What every watch mode shares. By itself it serves the modes that use no events."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from structlog.typing import FilteringBoundLogger

from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.workspace import IndexSettings, Workspace

_CANCEL_CHECK_SECONDS = 0.02


class Place(NamedTuple):
    """What to watch. Both paths are resolved."""

    root: bytes
    state: bytes | None
    settings: IndexSettings
    log: FilteringBoundLogger


class Watcher:
    """Owns a workspace and tells it what changed. `changed` says that there may be something to index.

    A watcher that can no longer keep its promise falls back to `sweep`, which needs no events.
    """

    # Seconds between calls of `tend` while nothing is known to have changed.
    tend_interval = float("inf")

    def __init__(self, place: Place, changed: Callable[[], None], mode: str, reason: str) -> None:
        self.workspace = Workspace(place.root, place.state, place.settings, self._watch, place.log)
        self.workspace.may_lag = mode in ("poll", "none")
        if mode == "sweep":
            self.workspace.before_selecting = self._sweep
        self.mode, self._reason = mode, reason
        self._place = place
        self._base = place.root.rstrip(b"/") + b"/"
        self._changed = changed
        self._lock = threading.Lock()

    def settle(self, job: Job) -> None:
        """The barrier: afterwards a view holds every write that the mode promises."""

    def tend(self, job: Job) -> None:
        """Housekeeping, on the background thread."""

    def close(self) -> None:
        """Release what the system holds for us. The workspace must not answer afterwards."""

    def status(self) -> dict[str, Any]:
        watches = self._count_watches()
        return {
            "watch_mode": self.mode,
            "watch_reason": self._reason,
            "watcher_active": watches > 0,
            "watches": watches,
        }

    def _count_watches(self) -> int:
        return 0

    def _watch(self, path: bytes, is_directory: bool) -> None:
        """The workspace is about to list this directory, or has met this hard-linked file."""
        self._changed()

    def _sweep(self, paths: list[bytes], job: Job) -> None:
        self.workspace.sweep(paths, job)
        self._changed()

    def _fall_back(self, reason: str) -> None:
        # In this order, since a barrier that sees the new mode leaves the work to the view.
        self.workspace.before_selecting = self._sweep
        self.mode, self._reason = "sweep", reason
        self._place.log.warning("sweeping before each answer", reason=reason)

    def _is_state(self, path: bytes) -> bool:
        state = self._place.state
        return state is not None and (self._base + path + b"/").startswith(state + b"/")

    @contextmanager
    def _turn(self, job: Job) -> Iterator[None]:
        """Hold the lock. A quick job never waits for it, and any other can be cancelled meanwhile."""
        if not self._lock.acquire(blocking=False):
            job.spend(costs.UNBOUNDED)
            while not self._lock.acquire(timeout=_CANCEL_CHECK_SECONDS):
                job.check()
        try:
            yield
        finally:
            self._lock.release()
