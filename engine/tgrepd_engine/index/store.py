"""The segments of all of a user's workspaces. Many daemons use them, and each tidies up after all."""

import errno
import glob
import os
import threading
import time
from collections.abc import Container, Iterator
from contextlib import suppress
from weakref import WeakValueDictionary

import numpy as np

from tgrepd_engine.index import manifest, segment_file
from tgrepd_engine.index.directory import (
    CLAIM,
    MANIFEST,
    NAME_BYTES,
    SECRET,
    SEGMENT,
    UNFINISHED,
    Directory,
)
from tgrepd_engine.index.identity import SECRET_BYTES, Key, short_hash
from tgrepd_engine.index.lookup import Lookup
from tgrepd_engine.index.segment import Draft, Segment, ids_of
from tgrepd_platform.memory import Array, spill

# A workspace that no daemon has served for so long is forgotten.
UNUSED_SECONDS = 30 * 24 * 3600
_SECRET_NAME = bytes(NAME_BYTES)


class Store:
    """One daemon's use of the store under `state`. With none, or a full disk, segments stay in memory."""

    def __init__(self, state: bytes | None) -> None:
        self.directory = Directory(state) if state else None
        self.key = Key(os.urandom(SECRET_BYTES))
        # Of two daemons that race to index like checkouts, the one that began first is preferred throughout.
        self.rank = time.time_ns()
        self._lock = threading.RLock()
        self._loaded: WeakValueDictionary[bytes, Segment] = WeakValueDictionary()
        self._lookup = Lookup()
        # The number of blocks in each segment of the lookup.
        self.sizes: dict[bytes, int] = {}
        with suppress(OSError):
            self.key = self.save_key()
        # Version 1 kept its segments beside the store.
        for path in glob.glob(glob.escape(state) + b"/" + b"[0-9]" * 20 + b".segment") if state else ():
            with suppress(OSError):
                os.unlink(path)

    def save_key(self) -> Key:
        """The store's key, which is ours if it had none."""
        if not self.directory:
            return self.key
        exists = os.path.lexists(self.directory.path_of(_SECRET_NAME, SECRET))
        if not (exists and _read_key(self.directory)):
            with self.directory.creating(_SECRET_NAME, SECRET, replace=exists) as file:
                os.write(file.descriptor, self.key.secret + short_hash(self.key.secret))
        return _read_key(self.directory) or self.key

    def load(self, name: bytes) -> Segment | None:
        """None if it is gone or damaged. It is safe from removal for as long as the result lives."""
        segment = self._loaded.get(name)
        return segment if segment and not segment.is_damaged() else self._read(name)

    def add(self, draft: Draft) -> Segment:
        """The segment is mapped if it could be written."""
        try:
            return self.write(draft)
        except OSError:
            return self._note(draft.in_memory())

    def write(self, draft: Draft) -> Segment:
        if segment := self._read(name := draft.name):
            return segment
        with self._on_disk().creating(name, SEGMENT) as file:
            segment_file.write(draft, file)
        if not (segment := segment_file.read(file, name)):
            raise OSError(errno.EIO, "a segment did not read back as it was written")
        return self._note(segment)

    def set_aside(self, part: Array) -> Array:
        """Move signatures that are being built out of memory."""
        return spill(part, self._on_disk().path)

    def refresh(self) -> None:
        """Learn of the segments that other daemons have added."""
        with self._lock:
            names = {*self._loaded, *(self.directory.names(SEGMENT) if self.directory else ())}
            if len(self.sizes) > 2 * len(names) + 64:
                self.forget()
            for name in names - self.sizes.keys():
                if segment := self._loaded.get(name):
                    self._note(segment)
                    continue
                with suppress(OSError), self._on_disk().open(name, SEGMENT) as file:
                    if found := segment_file.read_ids(file):
                        self._list(name, found[0].rank, found[0].blocks, found[1])

    def forget(self) -> None:
        """Give back the memory that finding contents takes, until the next `refresh`."""
        with self._lock:
            self._lookup, self.sizes = Lookup(), {}

    def holders(self, ids: Array, preferred: Container[bytes] = ()) -> Iterator[tuple[bytes, Array]]:
        """The segments that seem to hold some of these contents, best first, and where in `ids` those are."""
        with self._lock:
            found, ranks = self._lookup.holders(ids), self._lookup.ranks
        for name in sorted(found, key=lambda name: (name not in preferred, ranks[name], name)):
            yield name, found[name]

    def find(self, ids: Array, preferred: Container[bytes]) -> tuple[list[Segment], Array]:
        """Segments that hold some of these contents, and a mask of the contents that none holds."""
        segments, missing = [], np.ones(len(ids), bool)
        for name, places in self.holders(ids, preferred):
            if missing[places].any() and (segment := self.load(name)):
                missing[places] &= segment.find(ids[places]) < 0
                segments.append(segment)
        return segments, missing

    def collect(self) -> None:
        if self.directory:
            collect(self.directory)

    def close(self) -> None:
        """Let go of every segment, and remove those that only this daemon needed. Searches may go on."""
        for segment in list(self._loaded.values()):
            if segment.backing:
                segment.backing.file.let_go()
        self.collect()

    def _on_disk(self) -> Directory:
        if not self.directory:
            raise OSError(errno.EROFS, "there is no directory for the index")
        return self.directory

    def _read(self, name: bytes) -> Segment | None:
        if self.directory:
            with suppress(OSError):
                file = self.directory.open(name, SEGMENT)
                file.hold()
                if segment := segment_file.read(file, name):
                    return self._note(segment)
                self.directory.remove(name, SEGMENT)
        return None

    def _note(self, segment: Segment) -> Segment:
        with self._lock:
            self._loaded[segment.name] = segment
            if segment.name not in self.sizes:
                self._list(segment.name, segment.rank, len(segment.blocks), ids_of(segment.documents))
        return segment

    def _list(self, name: bytes, rank: int, blocks: int, ids: Array) -> None:
        self._lookup.add(name, rank, ids)
        self.sizes[name] = blocks


def _read_key(directory: Directory) -> Key | None:
    """A damaged secret could be guessed, so it has a checksum."""
    with suppress(FileNotFoundError), directory.open(_SECRET_NAME, SECRET) as file:
        data = os.read(file.descriptor, 2 * SECRET_BYTES)
        if short_hash(data[:SECRET_BYTES]) == data[SECRET_BYTES:]:
            return Key(data[:SECRET_BYTES])
    return None


def collect(directory: Directory) -> int:
    """Forget workspaces that are gone or long unused, and remove what nobody needs. Returns bytes freed."""
    freed = 0
    needed: set[bytes] = set()
    for name in directory.names(MANIFEST):
        try:
            found = manifest.read(directory, name)
            age = time.time() - os.lstat(directory.path_of(name, MANIFEST)).st_mtime
        except OSError as error:
            if error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOMEM):
                return freed
            found = None
        if found and age < UNUSED_SECONDS and not found.owner.is_gone():
            needed.update(segment for segment, _ in found.segments)
        else:
            freed += directory.remove(name, MANIFEST)
    return freed + _remove_unheld(directory, needed)


def clean(state: bytes) -> int:
    """Remove all that no running daemon uses, and return the bytes freed."""
    directory = Directory(state)
    freed = _remove_unheld(directory, ())
    left = set(directory.names(SEGMENT))
    for name in directory.names(MANIFEST):
        with suppress(OSError):
            found = manifest.read(directory, name)
            if not (found and any(segment in left for segment, _ in found.segments)):
                freed += directory.remove(name, MANIFEST)
    return freed + collect(directory)


def _remove_unheld(directory: Directory, needed: Container[bytes]) -> int:
    return sum(
        directory.remove_unheld(name, kind)
        for kind in (SEGMENT, UNFINISHED, CLAIM)
        for name in directory.names(kind)
        if name not in needed
    )
