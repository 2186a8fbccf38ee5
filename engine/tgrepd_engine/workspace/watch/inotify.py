"""The default mode on Linux: drain the kernel's event queue before each answer.

The kernel queues an event before the write returns. So every finished write is in one of three places:
the queue, this watcher (then `_unapplied` is set), or the workspace. Events only move in that direction,
and the barrier looks in that order, so on a quiet tree it needs no lock.
"""

import errno
import fcntl
import os
import select
import sys
import termios
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.watch.mounts import LOCAL_KINDS, MOUNT_TABLE, mounts_within
from tgrepd_engine.workspace.watch.watcher import Place, Watcher
from tgrepd_engine.workspace.watch.watches import Watches
from tgrepd_protocol.errors import Cancelled

# About a hundred events.
_QUICK_BYTES = 4096
# Lets a burst gather, and leaves a write that is searched for at once to that search.
_GATHER_MS = 25
# What cannot be watched for these reasons cannot be read either, and its parent reports when that changes.
_UNREADABLE = {errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.ELOOP, errno.ENAMETOOLONG}


class InotifyWatcher(Watcher):
    def __init__(self, place: Place, changed: Callable[[], None]) -> None:
        super().__init__(place, changed, "inotify", "a local filesystem on Linux")
        self._mount_table = open(MOUNT_TABLE, "rb", buffering=0)  # noqa: SIM115 - the thread closes it
        try:
            self._watches = Watches(self._base)
        except OSError:
            self._mount_table.close()
            raise
        self._mounts = mounts_within(self._mount_table.readall(), place.root)
        self._pending: set[bytes] = set()
        self._unapplied = False
        self._overflows = 0
        self._job = Job()
        self._alarm = open(os.eventfd(0), "wb", buffering=0)  # noqa: SIM115
        self._thread = threading.Thread(target=self._run, name="inotify", daemon=True)
        self._thread.start()

    def settle(self, job: Job) -> None:
        queued = self._queued_bytes()
        if not (queued or self._unapplied) or self.mode == "sweep":
            return
        if queued > _QUICK_BYTES:
            job.spend(costs.UNBOUNDED)
        with self._turn(job):
            self._drain(job)

    def tend(self, job: Job) -> None:
        """Drop the watches of whatever has left the workspace."""
        wanted = set(self.workspace.directories())
        spare = self._watches.directories.copy().keys() - wanted
        for path in self._watches.files.copy():
            job.check()
            if os.path.dirname(path) not in wanted or not self._has_other_names(path):
                spare.add(path)
        if spare:
            with self._turn(job):
                # One may have come back meanwhile. Refreshing it watches it again.
                self._unapplied = True
                self._pending |= spare
                for path in spare:
                    self._watches.remove(path)
                self._drain(job)

    def close(self) -> None:
        self._end_thread()
        self._thread.join()

    def status(self) -> dict[str, Any]:
        return {**super().status(), "watch_overflows": self._overflows}

    def _count_watches(self) -> int:
        return len(self._watches)

    def _queued_bytes(self) -> int:
        try:
            return int.from_bytes(fcntl.ioctl(self._watches.queue, termios.FIONREAD, bytes(4)), sys.byteorder)
        except (OSError, ValueError):
            return 0  # It was closed, so the mode is now `sweep`.

    def _drain(self, job: Job) -> None:
        """Under the lock. If this raises, what was read stays pending for the next caller."""
        if self.mode == "sweep":
            return
        self._unapplied = True
        paths, overflowed = self._watches.read()
        self._pending.update(path for path in paths if not self._is_state(path))
        if overflowed:
            self._overflows += 1
            self._place.log.warning("the event queue overflowed")
            # Any directory may have been replaced unseen, and walking it again renews its watch.
            self._pending = {b""}
        if self._pending:
            self.workspace.refresh(self._pending, job)
            self._pending = set()
            self._changed()
        self._unapplied = False

    def _watch(self, path: bytes, is_directory: bool) -> None:
        self._changed()
        if self.mode == "sweep":
            return
        kind = self._mounts.get(path)
        if kind and kind not in LOCAL_KINDS:
            return self._fall_back(f"{self._shown(path)} is on {kind}, where a write may send no event")
        try:
            self._watches.add(path, is_directory)
        except OSError as error:
            if error.errno == errno.ENOSPC:
                self._fall_back("the inotify watch limit (fs.inotify.max_user_watches) was reached")
            elif error.errno not in _UNREADABLE:
                self._fall_back(f"{self._shown(path)} cannot be watched: {error.strerror}")

    def _has_other_names(self, path: bytes) -> bool:
        try:
            return os.lstat(self._base + path).st_nlink > 1 or path in self._mounts
        except OSError:
            return False

    def _shown(self, path: bytes) -> str:
        return (self._base + path).rstrip(b"/").decode(errors="replace")

    def _fall_back(self, reason: str) -> None:
        super()._fall_back(reason)
        self._end_thread()  # The user's other programs need the watches more.

    def _end_thread(self) -> None:
        self._job.cancel()
        with suppress(ValueError):  # It has ended already.
            self._alarm.write((1).to_bytes(8, sys.byteorder))

    def _run(self) -> None:
        try:
            self._follow()
        except Cancelled:
            pass
        except Exception as error:
            self._place.log.exception("the watcher failed")
            self._fall_back(f"the watcher failed with {type(error).__name__}")
        finally:
            with self._lock:
                self.workspace.before_selecting = self._sweep
                self.mode = "sweep"
                self._watches.close()
            self._mount_table.close()
            self._alarm.close()

    def _follow(self) -> None:
        """Drain between requests too, so that the queue does not overflow and the index keeps up."""
        everything, urgent = select.poll(), select.poll()
        everything.register(self._watches.queue, select.POLLIN)
        for poller in (everything, urgent):
            poller.register(self._alarm, select.POLLIN)
            poller.register(self._mount_table, select.POLLPRI)
        mount_table = self._mount_table.fileno()
        self._watch_mounted_files()
        while True:
            ready = dict(everything.poll())
            if mount_table not in ready:
                ready = dict(urgent.poll(_GATHER_MS))
            self._job.check()
            with self._lock:
                if mount_table in ready:
                    self._note_mounts()
                self._drain(self._job)

    def _note_mounts(self) -> None:
        self._unapplied = True
        self._mount_table.seek(0)
        before, self._mounts = self._mounts, mounts_within(self._mount_table.readall(), self._place.root)
        self._pending.update(path for path, _ in before.items() ^ self._mounts.items())
        self._watch_mounted_files()

    def _watch_mounted_files(self) -> None:
        """Like a hard link, a file that is mounted here can be written by another name."""
        for path in self._mounts:
            if os.path.isfile(self._base + path):
                self._watch(path, False)
