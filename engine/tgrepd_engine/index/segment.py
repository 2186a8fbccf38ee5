"""A segment: the blocks and signatures of a batch of documents. It never changes."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tgrepd_engine.index.identity import ID, short_hash
from tgrepd_engine.kernels.index import layout
from tgrepd_platform.memory import Array, address, allocate
from tgrepd_platform.shared_files import SharedFile

BLOCK, DOCUMENT = np.dtype(layout.Block), np.dtype(layout.Document)
_DOCUMENT_ID = np.dtype({"names": ["id"], "formats": [ID], "itemsize": DOCUMENT.itemsize})
# A full segment has about so many blocks.
SEGMENT_BLOCKS = 8192
# Signatures are copied a band of rows at a time, in about so much memory.
BAND_BYTES = 1 << 20
LONG_BLOCK_BYTES = 1 << 17


def ids_of(documents: Array) -> Array:
    """A view of their content ids."""
    return documents.view(_DOCUMENT_ID)["id"]


def allocate_signatures(words: int) -> Array:
    return allocate(layout.ROWS * words * 8, huge=True).view(np.uint64).reshape(layout.ROWS, words)


def row_bands(bytes_a_row: int) -> Iterator[slice]:
    step = max(1, BAND_BYTES // bytes_a_row)
    return (slice(row, row + step) for row in range(0, layout.ROWS, step))


class Draft(NamedTuple):
    """A segment to be. Its signatures are the `parts` side by side.

    Of two segments that hold a document, every daemon prefers the one of lower `rank`, which is a time.
    """

    parts: list[Array]
    blocks: Array
    documents: Array
    rank: int

    @property
    def name(self) -> bytes:
        """Daemons that index the same contents make the same segment, and so keep one between them."""
        return short_hash(ids_of(self.documents).tobytes())

    @property
    def words(self) -> int:
        return sum(part.shape[1] for part in self.parts)

    def bands(self) -> Iterator[Array]:
        if len(self.parts) == 1:
            yield self.parts[0]
        else:
            for rows in row_bands(8 * self.words):
                yield np.concatenate([part[rows] for part in self.parts], axis=1)

    def in_memory(self) -> "Segment":
        signatures = self.parts[0]
        if len(self.parts) > 1:
            signatures = np.concatenate(self.parts, axis=1, out=allocate_signatures(self.words))
        return Segment(self.name, self.rank, signatures, self.blocks, self.documents)


class Backing(NamedTuple):
    """The file that a segment's signatures are mapped from, as it was before they were checked."""

    file: SharedFile
    size: int
    time: int


@dataclass(eq=False)
class Segment:
    """See `layout.Segment`. The kernels trust its blocks and documents, so those are never mapped."""

    name: bytes
    rank: int
    signatures: Array
    blocks: Array
    documents: Array
    backing: Backing | None = None

    @property
    def private_bytes(self) -> int:
        return self.blocks.nbytes + self.documents.nbytes + (0 if self.backing else self.signatures.nbytes)

    @property
    def mapped_bytes(self) -> int:
        return self.signatures.nbytes if self.backing else 0

    @property
    def weights(self) -> Array:
        """Each document's share of the segment, in blocks."""
        return np.asarray(np.maximum(self.documents["block_count"], 1))

    @cached_property
    def long_blocks(self) -> dict[int, int]:
        """The length of each block that holds a very long line."""
        lengths = self.blocks["length"]
        return {int(block): int(lengths[block]) for block in np.flatnonzero(lengths > LONG_BLOCK_BYTES)}

    @cached_property
    def row_weights(self) -> Array:
        """How many blocks have each row."""
        words = self.signatures.shape[1]
        counts = [np.bitwise_count(self.signatures[rows]).sum(1, np.int32) for rows in row_bands(words)]
        return np.asarray(64 * words - np.concatenate(counts))

    def find(self, ids: Array) -> Array:
        """Each content's document, or -1."""
        own = ids_of(self.documents).copy()
        nearest = self._id_order[np.minimum(own.searchsorted(ids, sorter=self._id_order), len(own) - 1)]
        return np.where(own[nearest] == ids, nearest, -1)

    @cached_property
    def _id_order(self) -> Array:
        return ids_of(self.documents).argsort().astype(np.int32)

    def is_damaged(self) -> bool:
        if not self.backing:
            return False
        now = os.fstat(self.backing.file.descriptor)
        return (now.st_size, now.st_mtime_ns) != (self.backing.size, self.backing.time)

    def is_stored(self) -> bool:
        return self.backing is not None and os.fstat(self.backing.file.descriptor).st_nlink > 0

    def draft(self) -> Draft:
        return Draft([self.signatures], self.blocks, self.documents, self.rank)

    def record(self) -> layout.Segment:
        record = layout.Segment(
            signatures=address(self.signatures),
            words=self.signatures.shape[1],
            block_count=len(self.blocks),
            blocks=address(self.blocks),
            documents=address(self.documents),
            descriptor=-1,
        )
        if self.backing:
            file, record.file_size, record.file_time = self.backing
            record.descriptor = file.descriptor
        return record


def place_blocks(blocks: Array, documents: Array) -> None:
    """Tell each document which blocks name it."""
    documents["block_count"] = counts = np.bincount(blocks["document"], minlength=len(documents))
    documents["first_block"] = counts.cumsum() - counts


def merged(sources: list[tuple[Segment, Array]]) -> Draft:
    """Copy the documents that each segment's mask admits. No text is read again."""
    chosen = [np.flatnonzero(mask[segment.blocks["document"]]) for segment, mask in sources]
    documents = np.concatenate([segment.documents[mask] for segment, mask in sources])
    blocks = np.concatenate(
        [segment.blocks[some] for (segment, _), some in zip(sources, chosen, strict=True)]
    )
    blocks["document"] = np.repeat(np.arange(len(documents)), documents["block_count"])
    place_blocks(blocks, documents)
    signatures = allocate_signatures(max(1, -(-len(blocks) // 64)))
    for rows in row_bands(64 * signatures.shape[1]):
        band = signatures[rows].view(np.uint8)
        bits, done = np.ones((len(band), 8 * band.shape[1]), np.uint8), 0
        for (segment, _), some in zip(sources, chosen, strict=True):
            held = segment.signatures[rows].view(np.uint8).take(some >> 3, axis=1)
            bits[:, done : done + len(some)] = held & (1 << (some & 7)).astype(np.uint8)
            done += len(some)
        band[:] = np.packbits(bits, axis=1, bitorder="little")
    return Draft([signatures], blocks, documents, time.time_ns())
