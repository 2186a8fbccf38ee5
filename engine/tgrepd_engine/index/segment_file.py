"""A segment as a file. docs/index-format.md specifies the format."""

import os
import struct
from itertools import chain
from typing import NamedTuple

import numpy as np
import xxhash

from tgrepd_engine.index.segment import BLOCK, DOCUMENT, Backing, Draft, Segment, ids_of
from tgrepd_engine.kernels.index.layout import ROWS
from tgrepd_engine.kernels.layout import TEXT_BYTES
from tgrepd_platform.memory import Array
from tgrepd_platform.shared_files import SharedFile

MAGIC = b"tgrepdix"
# Raise this with any change to a layout, the hash of grams, the folding, content ids or the stamp.
VERSION = 2
HEADER = struct.Struct("<8s2Qq3Q8x")


class Header(NamedTuple):
    magic: bytes
    version: int
    checksum: int
    rank: int
    words: int
    blocks: int
    documents: int

    @property
    def blocks_at(self) -> int:
        return HEADER.size + ROWS * 8 * self.words

    @property
    def documents_at(self) -> int:
        return self.blocks_at + BLOCK.itemsize * self.blocks


def write(draft: Draft, file: SharedFile) -> None:
    """Nothing is synced: a file that a power cut leaves incomplete fails its checksum."""
    digest = xxhash.xxh3_64()
    with open(file.descriptor, "wb", closefd=False) as target:
        target.seek(HEADER.size)
        for array in chain(draft.bands(), [draft.blocks, draft.documents]):
            data = array.reshape(-1).view(np.uint8).data
            digest.update(data)
            target.write(data)
        target.seek(0)
        counts = draft.words, len(draft.blocks), len(draft.documents)
        target.write(HEADER.pack(MAGIC, VERSION, digest.intdigest(), draft.rank, *counts))
    # Any later write then changes the time, even within this tick of the clock.
    os.utime(file.descriptor, (0, 0))


def _header(file: SharedFile, size: int) -> Header | None:
    head = os.pread(file.descriptor, HEADER.size, 0)
    header = Header(*HEADER.unpack(head.ljust(HEADER.size)))
    expected = MAGIC, VERSION, header.documents_at + DOCUMENT.itemsize * header.documents
    is_sound = (header.magic, header.version, size) == expected and header.words and header.documents
    return header if is_sound and header.blocks <= 64 * header.words else None


def read_ids(file: SharedFile) -> tuple[Header, Array] | None:
    """What a file claims to hold, unchecked."""
    if not (header := _header(file, os.fstat(file.descriptor).st_size)):
        return None
    table = os.pread(file.descriptor, DOCUMENT.itemsize * header.documents, header.documents_at)
    return header, ids_of(np.frombuffer(table, DOCUMENT, len(table) // DOCUMENT.itemsize))


def read(file: SharedFile, name: bytes) -> Segment | None:
    """None if the file is damaged, or of another version."""
    status = os.fstat(file.descriptor)
    if not (header := _header(file, status.st_size)):
        return None
    data = file.map(status.st_size)
    signatures, tables = data[HEADER.size : header.blocks_at], data[header.blocks_at :].copy()
    digest = xxhash.xxh3_64(signatures.data)
    digest.update(tables.data)
    blocks, documents = np.split(tables, [BLOCK.itemsize * header.blocks])
    segment = Segment(
        name,
        header.rank,
        signatures.view(np.uint64).reshape(ROWS, header.words),
        blocks.view(BLOCK),
        documents.view(DOCUMENT),
        Backing(file, status.st_size, status.st_mtime_ns),
    )
    is_sound = digest.intdigest() == header.checksum and segment.draft().name == name
    return segment if is_sound and _is_in_bounds(segment) else None


def _is_in_bounds(segment: Segment) -> bool:
    """The kernels check nothing, so whatever they use as an index or a length is checked here."""
    blocks, documents = segment.blocks, segment.documents

    def below(values: Array, limit: int) -> bool:
        return bool(((values >= 0) & (values < limit)).all())

    return (
        below(blocks["document"], len(documents))
        and below(blocks["length"], TEXT_BYTES + 1)
        and below(blocks["offset"], 1 << 62)
        and below(documents["first_block"], len(blocks) + 1)
        and below(documents["first_block"].astype(np.int64) + documents["block_count"], len(blocks) + 1)
    )
