"""Kernels that fetch the text of an indexed block."""

from tgrepd_engine.kernels.files.disk import open_file, read_fully
from tgrepd_engine.kernels.index.layout import HAS_BOM, IS_UTF16
from tgrepd_engine.kernels.index.records import block_at, document_at
from tgrepd_engine.kernels.layout import MARGIN
from tgrepd_engine.kernels.machine import (
    Record,
    bytes_at,
    c_close,
    kernel,
    lz4_unpack,
    words_at,
)


@kernel
def byte_order_mark(text: int, length: int) -> int:
    """IS_UTF16, HAS_BOM for UTF-8's, or 0."""
    data = bytes_at(text)
    if length >= 2 and data[0] + data[1] == 0xFE + 0xFF:
        return IS_UTF16
    return HAS_BOM if length >= 3 and data[0] == 0xEF and data[1] == 0xBB and data[2] == 0xBF else 0


@kernel
def load_block(segment: Record, number: int, names: Record, position: int, scratch: Record) -> bool:
    """Put a block in `scratch.text`, from the cache or else from its file, if that is plain and unchanged.

    The file stays open in `scratch.descriptor` until `close_file`.
    """
    block = block_at(segment.blocks, number)
    starts = words_at(segment.packed_starts)
    packed = starts[number + 1] - starts[number]
    if packed:
        unpacked = lz4_unpack(segment.packed + starts[number], scratch.text, packed, block.length + MARGIN)
        return bool(unpacked == block.length)
    if scratch.descriptor < 0:
        document = document_at(segment.documents, block.document)
        if document.flags:
            return False
        scratch.descriptor, stamp, _ = open_file(names, position, scratch.path, 0)
        if stamp != document.stamp:
            return False
    return bool(read_fully(scratch.descriptor, scratch.text, block.length, block.offset) == block.length)


@kernel
def close_file(scratch: Record) -> None:
    if scratch.descriptor >= 0:
        c_close(scratch.descriptor)
        scratch.descriptor = -1
