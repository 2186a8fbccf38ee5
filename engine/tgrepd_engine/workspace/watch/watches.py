"""An inotify instance, and the paths that its watches stand for."""

import os
import threading
from contextlib import suppress

from inotify_simple import INotify, flags

# CLOSE_WRITE is the only sign of a write through a mapping.
_EVENTS = (
    flags.MODIFY
    | flags.CLOSE_WRITE
    | flags.ATTRIB
    | flags.CREATE
    | flags.DELETE
    | flags.MOVED_FROM
    | flags.MOVED_TO
    | flags.DONT_FOLLOW
)


class Watches:
    """A watch belongs to an inode, so it can have several paths: links, or an old name and a new."""

    def __init__(self, base: bytes) -> None:
        self.queue = INotify()
        self.directories: dict[bytes, int] = {}
        self.files: dict[bytes, int] = {}
        self._base = base
        # The sets are immutable so that `read` needs no lock.
        self._paths: dict[int, frozenset[bytes]] = {}
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._paths)

    def add(self, path: bytes, is_directory: bool) -> None:
        """Raises OSError."""
        with self._lock:
            if self.queue.closed:
                return
            watch = self.queue.add_watch(self._base + path, _EVENTS | (flags.ONLYDIR if is_directory else 0))
            table = self.directories if is_directory else self.files
            if table.get(path) != watch:
                self._remove(path)
                table[path] = watch
                self._paths[watch] = self._paths.get(watch, frozenset()) | {path}

    def remove(self, path: bytes) -> None:
        with self._lock:
            self._remove(path)

    def read(self) -> tuple[set[bytes], bool]:
        """Empty the queue. Returns the paths that it names, and whether it had overflowed."""
        paths: set[bytes] = set()
        overflowed = False
        for watch, name in {(event.wd, event.name) for event in self.queue.read(timeout=0)}:
            overflowed |= watch == -1
            for path in self._paths.get(watch, ()):
                paths.add(os.path.join(path, os.fsencode(name)) if name else path)
        return paths, overflowed

    def close(self) -> None:
        with self._lock:
            self.queue.close()
            self.directories, self.files, self._paths = {}, {}, {}

    def _remove(self, path: bytes) -> None:
        watch = self.directories.pop(path, None) or self.files.pop(path, None)
        if watch is None:
            return
        if others := self._paths[watch] - {path}:
            self._paths[watch] = others
        else:
            del self._paths[watch]
            with suppress(OSError):  # The kernel has dropped it if the inode is gone.
                self.queue.rm_watch(watch)
