"""The directories that a daemon holds, each under a lock that ends with the process.

Files are reached through the open directory and never through a link, since a repository can put
anything in `.tgrepd/`.
"""

import fcntl
import os
import re
import shutil
import stat
from contextlib import suppress

from tgrepd_protocol.discovery import is_private
from tgrepd_protocol.errors import InvalidInput

_IGNORE = ".gitignore"
# Holds the inode and change time of the ignore file, which no clone, copy or archive can reproduce.
_SEAL = "seal"
_IGNORE_EVERYTHING = b"*\n"
# What a directory can hold and still count as empty. The first is a daemon's first write, under way.
_NOBODYS = {f"{_IGNORE}.new", ".DS_Store", "lost+found"}
# Every name that a daemon makes in a state directory, however briefly.
_OURS = re.compile(
    r"(\.gitignore|seal|serve\.(json|sock|log|log\.1)|\d{20}\.segment|marker-\d+|tmp\w{8})(\.new)?"
)
# Microsoft's tgrep keeps its index here, and its clients look here for a server's record.
_TGREPS = ".tgrep"


def require_dedicated(path: str) -> None:
    """Refuse an `index-path` that holds anything of the user's, since it would be hidden, or overwritten."""
    if os.path.basename(path) == _TGREPS:
        return
    try:
        names = set(os.listdir(path)) - _NOBODYS
    except (FileNotFoundError, PermissionError):
        return  # Nothing there can be harmed.
    except OSError as error:
        raise InvalidInput(f"--index-path {path}: {error.strerror}") from None
    foreign = [name for name in names if not _OURS.fullmatch(name)]
    # Users have files named `.gitignore` and `serve.json` too.
    if foreign or (names and not _ignores_everything(path)):
        raise InvalidInput(
            f"--index-path {path} holds other files, such as {min(foreign or names)!r}; "
            "name a new or empty directory"
        )


def _ignores_everything(directory: str) -> bool:
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    with suppress(OSError), open(os.open(f"{directory}/{_IGNORE}", flags), "rb") as file:
        return file.read(100) == _IGNORE_EVERYTHING
    return False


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
        if not self.has(_IGNORE):
            self.write(_IGNORE, _IGNORE_EVERYTHING)

    def _fingerprint(self) -> bytes:
        found = os.lstat(_IGNORE, dir_fd=self._descriptor)
        return b"%d %d\n" % (found.st_ino, found.st_ctime_ns)
