"""An inotify instance, and the paths that its watches stand for."""

import os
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
        self._paths: dict[int, set[bytes]] = {}

    def __len__(self) -> int:
        return len(self._paths)

    def add(self, path: bytes, is_directory: bool) -> None:
        """Raises OSError."""
        watch = self.queue.add_watch(self._base + path, _EVENTS | (flags.ONLYDIR if is_directory else 0))
        table = self.directories if is_directory else self.files
        if table.get(path) != watch:
            self.remove(path)
            table[path] = watch
            self._paths.setdefault(watch, set()).add(path)

    def remove(self, path: bytes) -> None:
        watch = self.directories.pop(path, None) or self.files.pop(path, None)
        if watch is None:
            return
        self._paths[watch].discard(path)
        if not self._paths[watch]:
            del self._paths[watch]
            with suppress(OSError):  # The kernel has dropped it if the inode is gone.
                self.queue.rm_watch(watch)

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
        self.queue.close()
        self.directories, self.files, self._paths = {}, {}, {}
