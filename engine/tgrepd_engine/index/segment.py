"""A segment: the blocks, signatures and cached text of one batch of files. It never changes."""

import ctypes
import os
import time
from dataclasses import dataclass, field, replace

import numpy as np

from tgrepd_engine.kernels import layout as shared_layout
from tgrepd_engine.kernels.files.names import Names
from tgrepd_engine.kernels.index import layout
from tgrepd_engine.kernels.index.calls import index_files, pack_segment
from tgrepd_engine.kernels.scratch import Scratch
from tgrepd_engine.text.reader import transcode
from tgrepd_platform.memory import Array, address, allocate, release_after

BLOCK, DOCUMENT = np.dtype(layout.Block), np.dtype(layout.Document)
SIGNATURE_BYTES = layout.ROWS // 8
USUAL_BLOCK = 3840


@dataclass(eq=False)
class Segment:
    """See `layout.Segment`. `packed` is None until the cache has been filled."""

    signatures: Array
    blocks: Array
    documents: Array
    packed_starts: Array
    # How many blocks each row of the signatures marks.
    row_weights: Array = field(default_factory=lambda: np.zeros(layout.ROWS, np.int32))
    packed: Array | None = None
    # The signatures are in a file, and count for nothing against the memory cap.
    spilled: bool = False
    # Later segments have larger numbers.
    number: int = field(default_factory=time.time_ns)

    @property
    def cache_bytes(self) -> int:
        return int(self.packed_starts[-1])

    @property
    def index_bytes(self) -> int:
        tables = self.blocks.nbytes + self.documents.nbytes + self.packed_starts.nbytes
        return tables + (0 if self.spilled else self.signatures.nbytes)

    def weigh_rows(self) -> None:
        self.row_weights = np.bitwise_count(self.signatures.view(np.uint64)).sum(axis=1, dtype=np.int32)

    def record(self, positions: int = 0, lowest: int = 0, highest: int = 0) -> layout.Segment:
        return layout.Segment(
            address(self.signatures),
            self.signatures.shape[1],
            len(self.blocks),
            address(self.blocks),
            address(self.documents),
            0 if self.packed is None else address(self.packed),
            address(self.packed_starts),
            positions,
            lowest,
            highest,
        )


def usual_blocks(sizes: Array) -> Array:
    """About how many blocks source files of these sizes are cut into."""
    return np.asarray(np.maximum(1, (sizes + USUAL_BLOCK // 2) // USUAL_BLOCK))


def most_blocks(sizes: Array) -> Array:
    """There is room here for UTF-16, which can grow by half."""
    return np.asarray(sizes * 3 // (2 * layout.BLOCK_STEP) + 1)


def allocate_signatures(words: int) -> Array:
    return allocate(layout.ROWS * words * 8, huge=True).view(np.int64).reshape(layout.ROWS, words)


def build_segment(names: Names, block_room: int, largest_cached: int, cache_room: int) -> Segment:
    """Read and index files, one document each. A document's flags tell if that failed."""
    words = -(-block_room // 64)
    packed = allocate(cache_room, huge=True)
    blocks, packed_starts = np.empty(64 * words, BLOCK), np.zeros(64 * words + 1, np.int64)
    segment = Segment(
        allocate_signatures(words), blocks, np.zeros(len(names), DOCUMENT), packed_starts, packed=packed
    )
    seen, hashes = np.zeros(layout.ROWS, np.uint8), np.empty(4096, np.uint16)
    with Scratch.borrow() as scratch:
        build = layout.Build(
            names=names.record,
            segment=segment.record(),
            now=time.time_ns(),
            largest_packed=largest_cached,
            packed_room=cache_room,
            scratch=scratch.address,
            seen=address(seen),
            hashes=address(hashes),
        )
        build.segment.block_count = done = 0
        while (done := index_files(build, done, len(names))) < len(names):
            build.transcoded = _transcode_into(
                scratch, names.base + names[done], segment.documents[done]["size"]
            )
    count = build.segment.block_count
    columns = segment.signatures.reshape(words, layout.ROWS)[: max(1, -(-count // 64))]
    segment.signatures = allocate_signatures(len(columns))
    segment.signatures[:] = columns.T
    segment.weigh_rows()
    segment.blocks, segment.packed_starts = blocks[:count].copy(), packed_starts[: count + 1].copy()
    segment.packed = release_after(packed, segment.cache_bytes)
    return segment


def with_cache(
    segment: Segment, positions: Array, names: Names, largest_cached: int, cache_room: int
) -> Segment:
    """Read the text of a loaded segment's files. `positions` says where each document is in `names`."""
    packed = allocate(cache_room, huge=True)
    filled = replace(segment, packed=packed, packed_starts=np.zeros_like(segment.packed_starts))
    source, target = segment.record(address(positions)), filled.record()
    with Scratch.borrow() as scratch:
        pack_segment(
            source,
            target,
            names.record,
            largest_cached,
            cache_room,
            scratch.record,
        )
    filled.packed = release_after(packed, filled.cache_bytes)
    return filled


def _transcode_into(scratch: Scratch, path: bytes, size: int) -> int:
    """The length of a UTF-16 file's text, once in the scratch; -1 if it is too long or cannot be read."""
    if size > shared_layout.TEXT_BYTES // 2:
        return -1
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            text = transcode(file.read(size) or b"")
    except OSError:
        return -1
    ctypes.memmove(scratch.record.text, text, len(text))
    return len(text)
