"""The directories that a daemon holds, each under a lock that ends with the process.

Files are reached through the open directory and never through a link, since a repository can put
anything in `.tgrepd/`.
"""

import fcntl
import os
import shutil
import stat
from contextlib import suppress

from tgrepd_protocol.discovery import is_private
from tgrepd_protocol.index_path import IGNORE, IGNORE_EVERYTHING

# Holds the inode and change time of the ignore file, which no clone, copy or archive can reproduce.
_SEAL = "seal"


class Directory:
    """An owner-only directory, locked. Raises BlockingIOError if another daemon holds it."""

    def __init__(self, path: str) -> None:
        self.path = path
        with suppress(FileExistsError):
            os.mkdir(path, 0o700)
        self._descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            if os.fstat(self._descriptor).st_uid != os.geteuid():
                raise PermissionError(f"{path} belongs to another user")
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not self.is_in_place():
                raise BlockingIOError(f"{path} was removed by the daemon that held it")
            os.fchmod(self._descriptor, 0o700)
            if not is_private(path):
                raise PermissionError(f"{path} cannot be made private")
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

    def open(self, name: str, flags: int) -> int:
        """Whatever has this name and is not a plain file of its own is removed first."""
        with suppress(FileNotFoundError):
            found = os.lstat(name, dir_fd=self._descriptor)
            if not stat.S_ISREG(found.st_mode) or found.st_nlink > 1:
                self.remove(name)
        return os.open(name, flags | os.O_NOFOLLOW, 0o600, dir_fd=self._descriptor)

    def write(self, name: str, content: bytes) -> None:
        """Replace a file atomically."""
        with open(self.open(f"{name}.new", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), "wb") as file:
            file.write(content)
        self.rename(f"{name}.new", name)

    def rename(self, old: str, new: str) -> None:
        os.rename(old, new, src_dir_fd=self._descriptor, dst_dir_fd=self._descriptor)

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            if stat.S_ISDIR(os.lstat(name, dir_fd=self._descriptor).st_mode):
                shutil.rmtree(name, dir_fd=self._descriptor)
            else:
                os.unlink(name, dir_fd=self._descriptor)

    def discard_foreign_content(self) -> None:
        """Empty the directory, unless a daemon on this machine made what it holds."""
        with suppress(OSError), open(self.open(_SEAL, os.O_RDONLY), "rb") as seal:
            if seal.read(100) == self._fingerprint():
                return
        for name in os.listdir(self._descriptor):
            # A socket cannot have been shipped, and may be the one that systemd listens on.
            if not stat.S_ISSOCK(os.lstat(name, dir_fd=self._descriptor).st_mode):
                self.remove(name)
        self.hide_from_git()
        self.write(_SEAL, self._fingerprint())

    def hide_from_git(self) -> None:
        if not self.has(IGNORE):
            self.write(IGNORE, IGNORE_EVERYTHING)

    def _fingerprint(self) -> bytes:
        found = os.lstat(IGNORE, dir_fd=self._descriptor)
        return b"%d %d\n" % (found.st_ino, found.st_ctime_ns)
