"""Makes a segment out of pieces of text."""

from collections.abc import Callable

import numpy as np

from tgrepd_engine.index.segment import (
    BLOCK,
    DOCUMENT,
    SEGMENT_BLOCKS,
    Draft,
    allocate_signatures,
    ids_of,
    place_blocks,
)
from tgrepd_engine.kernels.index import layout
from tgrepd_engine.kernels.index.calls import sign_pieces
from tgrepd_platform.memory import Array, address, allocate

# Signatures are made in parts of so many blocks. Only a huge file needs more than one.
PART_BLOCKS = 2 * SEGMENT_BLOCKS


class Builder:
    """`set_aside` keeps a full part out of memory, or raises OSError."""

    def __init__(self, set_aside: Callable[[Array], Array]) -> None:
        self._set_aside = set_aside
        self._seen, self._hashes = np.zeros(layout.ROWS, np.uint8), np.empty(4096, np.uint16)
        self._build = layout.Build(seen=address(self._seen), hashes=address(self._hashes))
        self._parts: list[Array] = []
        self._blocks: list[Array] = []
        # For each call of `add`: the numbers of the documents that it completed, and their records.
        self._completed: list[tuple[Array, Array]] = []
        self._document_count = 0
        self._begin_part()

    def add(self, pieces: Array, ids: Array) -> None:
        """Index pieces as the reader gave them, and use them up. One at offset 0 begins a document.

        A document whose last piece never comes keeps its blocks, but has no id to be found by.
        """
        pieces["document"] = self._document_count - 1 + (pieces["offset"] == 0).cumsum()
        self._document_count = int(pieces["document"][-1]) + 1
        is_last = pieces["outcome"] == layout.LAST
        last, documents = pieces[is_last], np.zeros(np.count_nonzero(is_last), DOCUMENT)
        ids_of(documents)[:] = ids[is_last]
        documents["size"], documents["flags"] = last["offset"] + last["length"], last["flags"]
        self._completed.append((last["document"], documents))
        done = 0
        while (done := sign_pieces(self._build, address(pieces), done, len(pieces))) < len(pieces):
            self._parts.append(self._set_aside(self._end_part()))
            self._begin_part()

    def finish(self, rank: int) -> Draft | None:
        """None if no document was completed."""
        if not any(len(numbers) for numbers, _ in self._completed):
            return None
        parts = [*self._parts, self._end_part()]
        blocks, documents = np.concatenate(self._blocks), np.zeros(self._document_count, DOCUMENT)
        for numbers, records in self._completed:
            documents[numbers] = records
        place_blocks(blocks, documents)
        return Draft(parts, blocks, documents, rank)

    def _begin_part(self) -> None:
        self._columns = allocate_signatures(PART_BLOCKS // 64).reshape(-1, layout.ROWS)
        self._new_blocks = allocate(PART_BLOCKS * BLOCK.itemsize).view(BLOCK)
        build = self._build
        build.signatures, build.blocks = address(self._columns), address(self._new_blocks)
        build.block_count, build.block_room = 0, PART_BLOCKS

    def _end_part(self) -> Array:
        count = self._build.block_count
        self._blocks.append(self._new_blocks[:count].copy())
        signatures = allocate_signatures(max(1, -(-count // 64)))
        signatures[:] = self._columns[: signatures.shape[1]].T
        del self._columns
        return np.asarray(np.invert(signatures, out=signatures))
