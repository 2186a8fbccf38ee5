"""The modes that use `watchfiles`: as a hint beside sweeps, or as the barrier itself (`events`).

Its own thread gathers changes without waking Python. Asking for them means polling, so we ask only
during a barrier and every few seconds.
"""

import os
import sys
import threading
import time
from collections.abc import Collection
from contextlib import suppress

from watchfiles._rust_notify import RustNotify

from tgrepd_platform.watching.watcher import Watcher

# Linux pays for each directory, so there we name those that matter. Elsewhere one watch covers a tree.
RECURSIVE = sys.platform != "linux"
GATHER_SECONDS = 3.0
_MARKER_SECONDS = 1
# Waiting for a marker takes as long as handling so many events.
_MARKER_EVENTS = 1000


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
    def __init__(self, root: bytes, markers: bytes | None, mode: str, reason: str) -> None:
        super().__init__(mode, reason)
        self._base, self._markers = root.rstrip(b"/") + b"/", markers
        self._notifier: RustNotify | None = None
        self._wanted, self._watched = {b""}, set[bytes]()
        self._changes: set[bytes] = set()
        # Watches cannot be added, so a new directory means starting over. That may miss events.
        self._must_start_over = self._has_gap = True
        self._pause = 0.0
        self._ended = threading.Event()

    def watch(self, path: bytes, is_directory: bool) -> None:
        if not is_directory:
            # Events name only one link of a file.
            if self.mode == "events":
                self.unwatched.add(path)
        elif not RECURSIVE and path not in self._watched:
            self._wanted.add(path)
            self._must_start_over = True

    def keep_only(self, paths: Collection[bytes]) -> None:
        self._wanted = {path for path in self._wanted if path in paths}

    def backlog(self) -> int:
        return _MARKER_EVENTS if self.mode == "events" else 0

    def drain(self) -> set[bytes] | None:
        if not (self._must_start_over or self._await_marker()):
            self._must_start_over = True
        changes = self.gathered()
        if self._has_gap:
            self._has_gap, self._changes = False, changes
            return None
        return changes

    def gathered(self) -> set[bytes]:
        self._collect()
        if self._must_start_over and not self._ended.is_set():
            self._start_over()
        changes, self._changes = self._changes, set()
        return changes

    def wait(self) -> bool:
        pause, self._pause = self._pause, GATHER_SECONDS
        return not self._ended.wait(pause)

    def give_up(self, reason: str) -> None:
        super().give_up(reason)
        self._ended.set()

    def close(self) -> None:
        if self._notifier:
            self._notifier.close()
        self._notifier, self._watched = None, set()

    def _count_watches(self) -> int:
        return len(self._watched)

    def _await_marker(self) -> bool:
        """Events come in order, so once a new file's is here, so are those of all earlier writes."""
        marker = b"%s/%d-%d" % (self._markers, os.getpid(), time.monotonic_ns())
        deadline = time.monotonic() + _MARKER_SECONDS
        try:
            os.mkdir(marker)
            os.rmdir(marker)
        except OSError:
            return False
        while not self._ended.is_set() and time.monotonic() < deadline:
            if marker in self._collect():
                return True
        return False

    def _collect(self) -> set[bytes]:
        """Take the changes that the notifier has gathered, and return their absolute paths."""
        if self._notifier is None:
            return set()
        try:
            changes = self._notifier.watch(0, 1, 0, _Patience())
        except _NothingCame:
            return set()
        except (OSError, RuntimeError) as error:  # A name that is not UTF-8 is enough.
            self.give_up(f"watchfiles failed: {error}")
            return set()
        paths = {os.fsencode(change[1]) for change in changes}
        inside = {path[len(self._base) :] for path in paths if (path + b"/").startswith(self._base)}
        self._changes |= inside
        # A directory that was replaced or removed has lost its watch.
        self._must_start_over |= not RECURSIVE and not inside.isdisjoint(self._watched)
        return paths

    def _start_over(self) -> None:
        self.close()
        self._must_start_over, self._has_gap = False, True
        paths = [self._base + path for path in self._wanted]
        if self.mode == "events" and self._markers:
            with suppress(OSError):
                os.mkdir(self._markers, 0o700)
            paths.append(self._markers)
        try:
            readable = [path.decode() for path in paths if os.access(path, os.R_OK)]
            self._notifier = RustNotify(readable, False, False, 0, RECURSIVE, False)
            self._watched = set(self._wanted)
        except FileNotFoundError:
            self._must_start_over = True
        except (OSError, RuntimeError, UnicodeError) as error:
            self.give_up(f"watchfiles failed: {error}")
