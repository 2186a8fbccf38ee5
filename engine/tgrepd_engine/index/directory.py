"""The store's directory, and how files enter and leave it while other daemons use it.

A file is written under a temporary name and renamed, so nobody sees part of one. Whoever uses a file holds
a lock on it, which ends with the process, and only a file that nobody holds is removed.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tgrepd_platform.shared_files import SharedFile

SEGMENT, MANIFEST, CLAIM, SECRET, UNFINISHED = b"segment", b"manifest", b"claim", b"secret", b"new"
NAME_BYTES = 16
_FILE_NAME = re.compile(rb"([0-9a-f]{32})\.([a-z]+)")


class Directory:
    """Each file has a name of 16 bytes, spelled in hexadecimal, and a kind as its suffix."""

    def __init__(self, state: bytes) -> None:
        self.path = os.path.join(state, b"index")

    def path_of(self, name: bytes, kind: bytes) -> bytes:
        return b"%b/%b.%b" % (self.path, name.hex().encode(), kind)

    def names(self, kind: bytes) -> list[bytes]:
        try:
            found = map(_FILE_NAME.fullmatch, os.listdir(self.path))
        except OSError:
            return []
        return [bytes.fromhex(each[1].decode()) for each in found if each and each[2] == kind]

    def open(self, name: bytes, kind: bytes) -> SharedFile:
        return SharedFile(self.path_of(name, kind))

    @contextmanager
    def creating(self, name: bytes, kind: bytes, *, replace: bool = True) -> Iterator[SharedFile]:
        """A new file, already held, which gets its name when the block ends. It stays open."""
        # Not its parent too: that may lie in a tree that has been deleted.
        with suppress(FileExistsError):
            os.mkdir(self.path, 0o700)
        temporary, path = self.path_of(os.urandom(NAME_BYTES), UNFINISHED), self.path_of(name, kind)
        file = SharedFile(temporary, os.O_RDWR | os.O_CREAT | os.O_EXCL)
        try:
            file.hold()
            yield file
            if replace:
                with suppress(OSError):
                    os.rmdir(path)
                os.replace(temporary, path)
            else:
                with suppress(FileExistsError):
                    os.link(temporary, path)
        finally:
            with suppress(OSError):
                os.unlink(temporary)

    def remove(self, name: bytes, kind: bytes) -> int:
        """Whoever holds it. Returns the bytes freed."""
        try:
            size = os.lstat(path := self.path_of(name, kind)).st_size
            os.unlink(path)
        except OSError:
            return 0
        return size

    def remove_unheld(self, name: bytes, kind: bytes) -> int:
        with suppress(OSError), self.open(name, kind) as file:
            return self.remove(name, kind) if file.take() else 0
        return 0
