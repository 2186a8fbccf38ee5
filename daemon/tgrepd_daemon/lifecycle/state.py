"""The directories that a daemon holds, each under a lock that ends with the process."""

import fcntl
import os
from contextlib import suppress

from tgrepd_platform.directories import make_private


class LockedDirectory:
    """An owner-only directory. Raises BlockingIOError if another process holds it."""

    def __init__(self, path: str) -> None:
        self.path = path
        make_private(path)
        try:
            self._descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        except FileNotFoundError:
            raise BlockingIOError(f"{path} was removed by the process that held it") from None
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not self.is_in_place():
                raise BlockingIOError(f"{path} was removed by the process that held it")
        except OSError:
            self.close()
            raise

    def close(self) -> None:
        os.close(self._descriptor)

    def is_in_place(self) -> bool:
        try:
            return os.path.samestat(os.lstat(self.path), os.fstat(self._descriptor))
        except OSError:
            return False

    def has(self, name: str) -> bool:
        return os.access(name, os.F_OK, dir_fd=self._descriptor)

    def write(self, name: str, content: bytes) -> None:
        """Replace a file atomically, and follow no link."""
        self.remove(f"{name}.new")
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with open(os.open(f"{name}.new", flags, 0o600, dir_fd=self._descriptor), "wb") as file:
            file.write(content)
        os.rename(f"{name}.new", name, src_dir_fd=self._descriptor, dst_dir_fd=self._descriptor)

    def remove(self, *names: str) -> None:
        for name in names:
            with suppress(FileNotFoundError):
                os.unlink(name, dir_fd=self._descriptor)

    def empty(self) -> None:
        self.remove(*os.listdir(self._descriptor))
