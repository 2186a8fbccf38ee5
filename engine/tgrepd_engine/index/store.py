"""Keeps segments on disk, one file each, written once. docs/index-format.md specifies the format."""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np
import xxhash

from tgrepd_engine.index.segment import BLOCK, DOCUMENT, Segment, allocate_signatures
from tgrepd_engine.kernels import layout as shared_layout
from tgrepd_engine.kernels.index import layout
from tgrepd_engine.runtime.threads import INDEXING, in_order
from tgrepd_engine.workspace.table import Index
from tgrepd_platform.memory import Array

MAGIC = b"tgrepdix"
# Raise this with any change to the layout, the hash of grams, the folding or the stamp.
VERSION = 1
HEADER = struct.Struct("<8s5Q")


def _arrays(segment: Segment) -> list[Array]:
    return [
        array.reshape(-1).view(np.uint8) for array in (segment.signatures, segment.blocks, segment.documents)
    ]


def _checksum(segment: Segment) -> int:
    digest = xxhash.xxh3_64()
    for array in _arrays(segment):
        digest.update(array.data)
    return digest.intdigest()


def _file_name(segment: Segment) -> bytes:
    return b"%020d.segment" % segment.number


def _is_ours(name: bytes) -> bool:
    return name[:20].isdigit() and name[20:] in (b".segment", b".segment.new")


def save(index: Index, directory: bytes, threads: int) -> None:
    """Write the segments that are missing, and delete every other.

    Nothing is synced: a file that a power cut leaves incomplete fails its checksum.
    """
    wanted = {_file_name(segment): segment for segment in index.segments}
    present = set(filter(_is_ours, os.listdir(directory)))
    for name in present - wanted.keys():
        with suppress(OSError):
            os.unlink(os.path.join(directory, name))
    missing = wanted.keys() - present
    writes = (partial(_write, wanted[name], os.path.join(directory, name)) for name in missing)
    list(in_order(writes, INDEXING, lambda cores: threads))


def _write(segment: Segment, path: bytes) -> None:
    counts = segment.signatures.shape[1], len(segment.blocks), len(segment.documents)
    try:
        with open(os.open(path + b".new", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(HEADER.pack(MAGIC, VERSION, _checksum(segment), *counts))
            file.writelines(array.data for array in _arrays(segment))
        os.replace(path + b".new", path)
    except OSError:
        with suppress(OSError):
            os.unlink(path + b".new")
        raise


def load(directory: bytes) -> Iterator[Segment]:
    """The sound segments, oldest first. Any other is deleted, and its files are indexed again."""
    with suppress(OSError):
        for name in sorted(filter(_is_ours, os.listdir(directory))):
            path = os.path.join(directory, name)
            with suppress(OSError):
                if name.endswith(b".segment") and (segment := _read(path, int(name[:20]))):
                    yield segment
                else:
                    os.unlink(path)


def _read(path: bytes, number: int) -> Segment | None:
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size < HEADER.size:
            return None
        magic, version, checksum, words, blocks, documents = HEADER.unpack(file.read(HEADER.size))
        expected = (
            HEADER.size + layout.ROWS * 8 * words + BLOCK.itemsize * blocks + DOCUMENT.itemsize * documents
        )
        if (
            (magic, version, size) != (MAGIC, VERSION, expected)
            or blocks > 64 * words
            or not (words and documents)
        ):
            return None
        segment = Segment(
            allocate_signatures(words),
            np.empty(blocks, BLOCK),
            np.empty(documents, DOCUMENT),
            np.zeros(blocks + 1, np.int64),
            number=number,
        )
        for array in _arrays(segment):
            file.readinto(array.data)
    segment.weigh_rows()
    return segment if _checksum(segment) == checksum and _is_in_bounds(segment) else None


def _is_in_bounds(segment: Segment) -> bool:
    """The kernels check nothing, so whatever they use as an index or a length is checked here."""
    blocks, documents = segment.blocks, segment.documents

    def below(values: Array, limit: int) -> bool:
        return bool(((values >= 0) & (values < limit)).all())

    return (
        below(blocks["document"], len(documents))
        and below(blocks["length"], shared_layout.TEXT_BYTES + 1)
        and below(documents["first_block"], len(blocks) + 1)
        and below(documents["first_block"].astype(np.int64) + documents["block_count"], len(blocks) + 1)
    )
