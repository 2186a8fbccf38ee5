"""Where compiled kernels are kept, and which of those files may be run.

A file is a checksum of its own name and its code, then the code. The checksum catches damage; owners and
modes keep strangers out. Both are checked through open descriptors, so a swapped path changes nothing.
"""

import fcntl
import os
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

import xxhash

from tgrepd_engine.kernels.sources import HERE
from tgrepd_engine.runtime.job import Job
from tgrepd_platform.directories import cache_directory

PREFIX = "kernels-"
CHECKSUM_BYTES = 16
# Other processors may share an installation, and other installations a cache.
OTHER_OBJECTS_KEPT = 15
POLL_SECONDS = 0.05


def _checksum(name: str, code: bytes) -> bytes:
    return xxhash.xxh3_128_digest(name.encode() + code)


class Shelf:
    """A directory of objects. A `shared` one is beside the package's bytecode, and serves every user."""

    def __init__(self, path: str, *, shared: bool) -> None:
        self._path, self._shared = path, shared
        # Whoever owns the package can change what it does anyway.
        self._owners = {os.geteuid(), 0, os.stat(HERE).st_uid} if shared else {os.geteuid()}
        # The cache may be inside a checkout, whose files are ours too. But git makes none of them private.
        self._mode = 0o644 if shared else 0o600

    @contextmanager
    def _opened(self) -> Iterator[int]:
        directory = os.open(self._path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            self._require_trusted(directory, 0o777)
            yield directory
        finally:
            os.close(directory)

    def _require_trusted(self, descriptor: int, widest_mode: int) -> None:
        found = os.fstat(descriptor)
        if found.st_uid not in self._owners or found.st_mode & 0o777 & ~widest_mode:
            raise PermissionError(f"another user could have written to {self._path}")

    def names(self) -> list[str]:
        with suppress(OSError), self._opened() as directory:
            return [name for name in os.listdir(directory) if name.startswith(PREFIX)]
        return []

    def read(self, name: str) -> bytes | None:
        """None unless the object is there, ours and whole."""
        with suppress(OSError), self._opened() as directory:
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
            with open(name, "rb", opener=lambda *_: os.open(name, flags, dir_fd=directory)) as file:
                self._require_trusted(file.fileno(), self._mode | 0o111)
                checksum, code = file.read(CHECKSUM_BYTES), file.read()
            if checksum == _checksum(name, code):
                return code
        return None

    def make_writable(self) -> bool:
        """Create the directory if need be. False if we cannot keep objects in it."""
        with suppress(OSError):
            if not os.path.isdir(self._path):
                os.makedirs(self._path, 0o700, exist_ok=True)
                if self._shared:
                    os.chmod(self._path, 0o755)
            with self._opened():
                return os.access(self._path, os.W_OK)
        return False

    @contextmanager
    def locked(self, job: Job) -> Iterator[None]:
        """So that of several processes that start at once, one compiles. Writing is safe without it."""
        with self._opened() as directory:
            # Some network file systems cannot lock a directory.
            with suppress(OSError):
                while not _try_lock(directory):
                    job.check()
                    time.sleep(POLL_SECONDS)
            yield

    def write(self, name: str, code: bytes) -> None:
        with self._opened() as directory:
            draft = f"{name}.{os.urandom(4).hex()}.new"
            descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=directory)
            with open(descriptor, "wb") as file:
                file.write(_checksum(name, code) + code)
                # Whatever the umask: a daemon's would hide the object from the installation's other users.
                os.fchmod(descriptor, self._mode)
            os.replace(draft, name, src_dir_fd=directory, dst_dir_fd=directory)

    def prune(self, current: Collection[str]) -> None:
        with self._opened() as directory:
            others = [name for name in self.names() if name not in current]
            others.sort(key=lambda name: os.lstat(name, dir_fd=directory).st_mtime, reverse=True)
            for name in others[OTHER_OBJECTS_KEPT:]:
                os.unlink(name, dir_fd=directory)


def _try_lock(descriptor: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def shelves() -> list[Shelf]:
    """In order of preference."""
    beside, cache = Shelf(os.path.join(HERE, "__pycache__"), shared=True), cache_directory()
    return [beside, Shelf(cache, shared=False)] if os.path.isabs(cache) else [beside]
