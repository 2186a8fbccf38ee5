"""The modes that use `watchfiles`: as a hint beside sweeps, or as the barrier itself (`events`).

Its own thread gathers changes without waking Python. Asking for them means polling, so we ask only
during a barrier and every few seconds.
"""

import os
import sys
import time
from collections.abc import Callable

from watchfiles._rust_notify import RustNotify

from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.watch.watcher import Place, Watcher

# Linux pays for each directory, so there we name those that matter. Elsewhere one watch covers a tree.
_RECURSIVE = sys.platform != "linux"
_MARKER_SECONDS = 1


class _NothingCame(Exception):
    pass


class _Patience:
    """Ends a wait by raising, since a timeout or a stop would discard an event that lands just then."""

    def __init__(self) -> None:
        self._steps = 2  # One to see changes, and one to return them.

    def is_set(self) -> bool:
        self._steps -= 1
        if self._steps < 0:
            raise _NothingCame
        return False


class PortableWatcher(Watcher):
    tend_interval = 3.0

    def __init__(self, place: Place, changed: Callable[[], None], mode: str, reason: str) -> None:
        super().__init__(place, changed, mode, reason)
        self._notifier: RustNotify | None = None
        self._watched: set[bytes] = set()
        self._linked: set[bytes] = set()
        self._pending: set[bytes] = set()
        # Events may have been missed. Watches cannot be added, so a new directory causes this too.
        self._behind = True
        self._finished = False
        self._settled = 0.0

    def settle(self, job: Job) -> None:
        if self.mode != "events":
            return
        job.spend(costs.UNBOUNDED)
        arrived = time.monotonic()
        with self._turn(job):
            began = time.monotonic()
            if self._settled > arrived:
                return  # A barrier that began after this request has served it too.
            if not self._behind and not self._await_marker(job):
                self._behind = True
            self._apply(job)
            # Events name only one link of a file.
            if linked := self._linked.copy():
                self._sweep(list(linked), job)
            self._settled = began

    def tend(self, job: Job) -> None:
        with self._turn(job):
            self._collect()
            self._apply(job)

    def close(self) -> None:
        with self._lock:
            self.workspace.before_selecting = self._sweep
            self._finish()

    def _count_watches(self) -> int:
        return len(self._watched)

    def _watch(self, path: bytes, is_directory: bool) -> None:
        self._changed()
        if is_directory:
            self._behind |= not _RECURSIVE and path not in self._watched
        else:
            self._linked.add(path)

    def _await_marker(self, job: Job) -> bool:
        """Events come in order, so once a new file's is here, so are those of all earlier writes."""
        marker = b"%s/marker-%d" % (self._place.state, time.monotonic_ns())
        deadline = time.monotonic() + _MARKER_SECONDS
        try:
            os.mkdir(marker)
            os.rmdir(marker)
        except OSError:
            return False
        while self._notifier and time.monotonic() < deadline:
            job.check()
            if marker in self._collect():
                return True
        return False

    def _collect(self) -> set[bytes]:
        """Make the gathered changes pending, and return their absolute paths."""
        if self._notifier is None:
            return set()
        try:
            changes = self._notifier.watch(0, 1, 0, _Patience())
        except _NothingCame:
            return set()
        except (OSError, RuntimeError) as error:  # A name that is not UTF-8 is enough.
            self._give_up(error)
            return set()
        paths = {os.fsencode(change[1]) for change in changes}
        inside = (path[len(self._base) :] for path in paths if (path + b"/").startswith(self._base))
        self._pending.update(path for path in inside if not self._is_state(path))
        return paths

    def _apply(self, job: Job) -> None:
        if self._pending:
            # A directory that was replaced or removed has lost its watch.
            self._behind |= not _RECURSIVE and not self._pending.isdisjoint(self._watched)
            self.workspace.refresh(self._pending, job)
            self._pending = set()
            self._changed()
        if self._behind and not self._finished:
            self._start_over(job)

    def _start_over(self, job: Job) -> None:
        """Watch afresh, then sweep for whatever happened before that."""
        self._detach()
        self._behind = False
        self._linked -= {path for path in self._linked.copy() if not os.path.lexists(self._base + path)}
        directories = [b""] if _RECURSIVE else self.workspace.directories()
        paths = [self._base + path for path in directories]
        if self.mode == "events" and self._place.state:
            paths.append(self._place.state)
        try:
            readable = [path.decode() for path in paths if os.access(path, os.R_OK)]
            self._notifier = RustNotify(readable, False, False, 0, _RECURSIVE, False)
            self._watched = set(directories)
        except FileNotFoundError:
            self._behind = True
        except (OSError, RuntimeError, UnicodeError) as error:
            return self._give_up(error)
        try:
            if self.mode == "events":
                self._sweep([b""], job)
        except BaseException:
            self._behind = True
            raise

    def _give_up(self, error: Exception) -> None:
        self._fall_back(f"watchfiles failed: {error}")
        self._finish()

    def _finish(self) -> None:
        self.mode, self._finished, self.tend_interval = "sweep", True, float("inf")
        self._detach()

    def _detach(self) -> None:
        if self._notifier:
            self._notifier.close()
        self._notifier, self._watched = None, set()
