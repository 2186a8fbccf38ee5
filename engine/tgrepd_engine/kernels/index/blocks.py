"""Kernels that cache the text of indexed blocks, and fetch it."""

from tgrepd_engine.kernels.files.disk import open_file
from tgrepd_engine.kernels.index.records import block_at, document_at, piece_at, segment_at
from tgrepd_engine.kernels.index.text import read_text
from tgrepd_engine.kernels.layout import MARGIN, TEXT_BYTES
from tgrepd_engine.kernels.machine import (
    Record,
    c_close,
    entry_point,
    kernel,
    lz4_pack,
    lz4_unpack,
    words_at,
)
from tgrepd_engine.text.kinds import HAS_NUL

# As `now`, a time near which no file has changed, so that each has a stamp.
LONG_AGO = -(1 << 61)


@kernel
def load_block(segment: Record, number: int, names: Record, position: int, scratch: Record, at: int) -> bool:
    """Put a block's text `at` so far into `scratch.text`, from the cache or else the file at `position`.

    False if that file has changed or has a NUL. It stays open in `scratch.descriptor` until `close_file`.
    """
    block = block_at(segment.blocks, number)
    starts, target = words_at(segment.packed_starts), scratch.text + at
    # A document with a NUL is never cached.
    packed = starts[number + 1] - starts[number]
    if packed:
        unpacked = lz4_unpack(segment.packed + starts[number], target, packed, block.length + MARGIN)
        return bool(unpacked == block.length)
    kind = document_at(segment.documents, block.document).flags
    if kind & HAS_NUL:
        return False
    if scratch.descriptor < 0:
        scratch.descriptor, stamp, scratch.file_size = open_file(names, position, scratch.path, LONG_AGO)
        if scratch.descriptor < 0 or stamp != words_at(segment.stamps)[position]:
            close_file(scratch)
            return False
    length, _ = read_text(
        scratch.descriptor, scratch.file_size, kind, block.source, target, block.length, scratch.path
    )
    return bool(length == block.length)


@kernel
def close_file(scratch: Record) -> None:
    if scratch.descriptor >= 0:
        c_close(scratch.descriptor)
    scratch.descriptor = -1


@entry_point
def pack_pieces(segment_address: int, pieces: int, count: int, used: int, room: int) -> int:
    """Append pieces, each a whole document, to a cache that has `used` of its `room`. Returns its new use.

    Block b's packed length is left in `packed_starts[b + 1]`. A block that does not fit is left out.
    """
    segment = segment_at(segment_address, 0)
    for index in range(count):
        piece = piece_at(pieces, index)
        document = document_at(segment.documents, piece.document)
        for number in range(document.first_block, document.first_block + document.block_count):
            block = block_at(segment.blocks, number)
            if used < room and block.offset + block.length <= piece.length:
                free = min(room - used, 2 * TEXT_BYTES)
                packed = lz4_pack(piece.text + block.offset, segment.packed + used, block.length, free)
                words_at(segment.packed_starts)[number + 1] = packed
                used += packed
    return used
