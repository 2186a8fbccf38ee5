"""What a workspace remembers between daemons: which document each file had. It names no file."""

import os
import struct
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import xxhash

from tgrepd_engine.index.directory import MANIFEST, NAME_BYTES, Directory
from tgrepd_engine.index.identity import short_hash
from tgrepd_engine.index.segment_file import VERSION
from tgrepd_platform.memory import Array

MAGIC = b"tgrepdws"
HEADER = struct.Struct("<8s2Q8s4Q")
SEGMENT_ENTRY = struct.Struct(f"<{NAME_BYTES}sQ")


class Owner(NamedTuple):
    """A workspace's root. Another directory at the same path is another owner."""

    root: bytes
    inode: int

    @property
    def name(self) -> bytes:
        return short_hash(b"%d %b" % (self.inode, self.root))

    def is_gone(self) -> bool:
        try:
            return os.stat(self.root).st_ino != self.inode
        except OSError as error:
            return isinstance(error, FileNotFoundError | NotADirectoryError)


class Manifest(NamedTuple):
    """`segments` has each one's name and number of documents, which are numbered straight through.

    The file whose path and stamp hash to `keys[i]` had `documents[i]`.
    """

    owner: Owner
    key_fingerprint: bytes
    segments: list[tuple[bytes, int]]
    keys: Array
    documents: Array


def write(directory: Directory, manifest: Manifest) -> None:
    owner = manifest.owner
    entries = [SEGMENT_ENTRY.pack(*segment) for segment in manifest.segments]
    files = manifest.keys.astype("<i8").tobytes(), manifest.documents.astype("<i4").tobytes()
    body = b"".join([owner.root, *entries, *files])
    counts = len(owner.root), len(entries), len(manifest.keys)
    checksum = xxhash.xxh3_64_intdigest(body)
    with (
        directory.creating(owner.name, MANIFEST) as file,
        open(file.descriptor, "wb", closefd=False) as target,
    ):
        target.write(HEADER.pack(MAGIC, VERSION, checksum, manifest.key_fingerprint, owner.inode, *counts))
        target.write(body)


def read(directory: Directory, name: bytes) -> Manifest | None:
    """None if it is missing, damaged or of another version. Other failures raise OSError."""
    data = b""
    with (
        suppress(FileNotFoundError),
        directory.open(name, MANIFEST) as file,
        open(file.descriptor, "rb", closefd=False) as source,
    ):
        data = source.read() or b""
    magic, version, checksum, fingerprint, inode, root_length, segment_count, file_count = HEADER.unpack(
        data[: HEADER.size].ljust(HEADER.size)
    )
    segments_at = HEADER.size + root_length
    keys_at = segments_at + SEGMENT_ENTRY.size * segment_count
    expected = MAGIC, VERSION, xxhash.xxh3_64_intdigest(memoryview(data)[HEADER.size :]), len(data)
    if (magic, version, checksum, keys_at + 12 * file_count) != expected:
        return None
    return Manifest(
        Owner(data[HEADER.size : segments_at], inode),
        fingerprint,
        list(SEGMENT_ENTRY.iter_unpack(data[segments_at:keys_at])),
        np.frombuffer(data, "<i8", file_count, keys_at),
        np.frombuffer(data, "<i4", file_count, keys_at + 8 * file_count),
    )
