"""The default mode on Linux. The kernel queues an event before the write returns, so a drain misses none."""

import errno
import fcntl
import os
import select
import sys
import termios
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from tgrepd_platform.watching.mounts import LOCAL_KINDS, MOUNT_TABLE, mounts_within
from tgrepd_platform.watching.watcher import Watcher
from tgrepd_platform.watching.watches import Watches

# With a short name.
_EVENT_BYTES = 32
# Lets a burst gather, and leaves a write that is searched for at once to that search.
_GATHER_MS = 25
# What cannot be watched for these reasons cannot be read either, and its parent reports when that changes.
_UNREADABLE = {errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.ELOOP, errno.ENAMETOOLONG}


class InotifyWatcher(Watcher):
    def __init__(self, root: bytes) -> None:
        super().__init__("inotify", "a local filesystem on Linux")
        self._root, self._base = root, root.rstrip(b"/") + b"/"
        self._mount_table = open(MOUNT_TABLE, "rb", buffering=0)  # noqa: SIM115
        try:
            self._watches = Watches(self._base)
        except OSError:
            self._mount_table.close()
            raise
        self._alarm = open(os.eventfd(0), "wb", buffering=0)  # noqa: SIM115
        self._mounts: dict[bytes, str] = {}
        self._mounts_changed = False
        self._overflows = 0
        self._read_mounts()

    def watch(self, path: bytes, is_directory: bool) -> None:
        if self.mode == "sweep":
            return
        kind = self._mounts.get(path)
        if kind and kind not in LOCAL_KINDS:
            return self.give_up(f"{self._shown(path)} is on {kind}, where a write may send no event")
        try:
            self._watches.add(path, is_directory)
        except OSError as error:
            if error.errno == errno.ENOSPC:
                self.give_up("the inotify watch limit (fs.inotify.max_user_watches) was reached")
            elif error.errno not in _UNREADABLE:
                self.give_up(f"{self._shown(path)} cannot be watched: {error.strerror}")

    def keep_only(self, paths: Collection[bytes]) -> None:
        for path in [*self._watches.directories, *self._watches.files]:
            if path not in paths and not (path in self._mounts and path in self._watches.files):
                self._watches.remove(path)

    def backlog(self) -> int:
        try:
            queued = fcntl.ioctl(self._watches.queue, termios.FIONREAD, bytes(4))
        except (OSError, ValueError):
            return 0  # It was closed, so the mode is now `sweep`.
        return -(-int.from_bytes(queued, sys.byteorder) // _EVENT_BYTES) + self._mounts_changed

    def drain(self) -> set[bytes]:
        if self.mode == "sweep":
            return set()
        paths, overflowed = self._watches.read()
        if self._mounts_changed:
            paths |= self._read_mounts()
        self._overflows += overflowed
        # Any directory may have been replaced unseen, and listing it again renews its watch.
        return {b""} if overflowed else paths

    gathered = drain

    def wait(self) -> bool:
        everything, urgent = select.poll(), select.poll()
        everything.register(self._watches.queue, select.POLLIN)
        for poller in (everything, urgent):
            poller.register(self._alarm, select.POLLIN)
            poller.register(self._mount_table, select.POLLPRI)
        mount_table = self._mount_table.fileno()
        if mount_table in dict(everything.poll()) or mount_table in dict(urgent.poll(_GATHER_MS)):
            self._mounts_changed = True
        return self.mode != "sweep"

    def give_up(self, reason: str) -> None:
        """The watches are given back too: the user's other programs need them more."""
        super().give_up(reason)
        with suppress(ValueError):  # It is closed already.
            self._alarm.write((1).to_bytes(8, sys.byteorder))

    def close(self) -> None:
        self._watches.close()
        self._mount_table.close()
        self._alarm.close()

    def status(self) -> dict[str, Any]:
        return {**super().status(), "watch_overflows": self._overflows}

    def _count_watches(self) -> int:
        return len(self._watches)

    def _shown(self, path: bytes) -> str:
        return (self._base + path).rstrip(b"/").decode(errors="replace")

    def _read_mounts(self) -> set[bytes]:
        """Returns the mount points that have changed."""
        self._mounts_changed = False
        self._mount_table.seek(0)
        before, self._mounts = self._mounts, mounts_within(self._mount_table.readall(), self._root)
        # Like a hard link, a file that is mounted here can be written by another name.
        for path in self._mounts:
            if os.path.isfile(self._base + path):
                self.watch(path, False)
        return {path for path, _ in before.items() ^ self._mounts.items()}
