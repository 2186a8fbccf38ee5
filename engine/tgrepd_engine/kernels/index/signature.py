"""Kernels that cut text into blocks, and make their signatures."""

from tgrepd_engine.kernels.index.layout import (
    BLOCK_STEP,
    FOLD,
    FULL_ROWS,
    HAS_NON_ASCII,
    HAS_ODD_PARTNER,
    HASHED_ROWS,
    LONGEST_BLOCK,
    ROW_BITS,
    ROWS,
)
from tgrepd_engine.kernels.index.records import block_at, build_at, piece_at
from tgrepd_engine.kernels.index.text import source_length
from tgrepd_engine.kernels.layout import LINE_FEED
from tgrepd_engine.kernels.machine import (
    HASH_LANES,
    Record,
    bytes_at,
    count_equal,
    entry_point,
    has_non_ascii,
    hash_grams,
    kernel,
    memchr,
    memset,
    words_at,
)

MULTIPLIER = 0x9E3779B1
HASH_BATCH = 1024


@kernel
def row_of(gram: int) -> int:
    if gram <= HAS_ODD_PARTNER:
        return HASHED_ROWS + gram
    return ((gram * MULTIPLIER) & 0xFFFFFFFF) >> (32 - ROW_BITS)


@kernel
def _has_odd_partner(text: int, length: int) -> bool:
    """Whether the long s (C5 BF) or the Kelvin sign (E2 84 AA) may be there."""
    data = bytes_at(text)
    found = False
    for at in range(length - 1):
        found |= ((data[at] == 0xC5) & (data[at + 1] == 0xBF)) | ((data[at] == 0x84) & (data[at + 1] == 0xAA))
    return found


@kernel
def _see(build: Record, text: int, length: int) -> int:
    """Add a text's grams to the current block's, and return how many rows that now has."""
    seen, hashes, target = bytes_at(build.seen), words_at(build.hashes), build.hashes
    # The last few grams run on past the text's end. They add false candidates, but too few to matter.
    for start in range(0, length, HASH_BATCH):
        count = min(HASH_BATCH, length - start)
        for at in range(0, count, HASH_LANES):
            hash_grams(text + start + at, target + 4 * at, FOLD, MULTIPLIER)
        # Storing bytes is faster than setting bits, which would have to load them first.
        for at in range((2 * count + (-count & (HASH_LANES - 1)) + 3) >> 2):
            four = hashes[at]
            seen[four & 0xFFFF] = seen[four >> 16 & 0xFFFF] = seen[four >> 32 & 0xFFFF] = seen[four >> 48] = 1
    return count_equal(build.seen, HASHED_ROWS, 1)


@kernel
def _sign(build: Record, text: int, length: int, number: int) -> None:
    """Move what has been seen into a block's signature."""
    seen, column = bytes_at(build.seen), words_at(build.signatures + 8 * ROWS * (number >> 6))
    if has_non_ascii(text, length):
        seen[row_of(HAS_NON_ASCII)] = 1
        seen[row_of(HAS_ODD_PARTNER)] = _has_odd_partner(text, length)
    for row in range(ROWS):
        column[row] |= (seen[row] & 1) << (number & 63)
    memset(build.seen, 0, ROWS)


@kernel
def _see_block(build: Record, text: int, length: int) -> int:
    """Gather the grams of a text's first block, and return that block's length."""
    end = 0
    while True:
        step_end = end + BLOCK_STEP - 1
        feed = memchr(text + step_end, LINE_FEED, length - step_end) if step_end < length else 0
        start, end = end, feed - text + 1 if feed else length
        full = _see(build, text + start, end - start) >= FULL_ROWS or end >= LONGEST_BLOCK
        # A short remainder is not worth a signature of its own.
        if end == length or (full and length - end >= BLOCK_STEP):
            return end


@entry_point
def sign_pieces(build_address: int, pieces: int, first: int, count: int) -> int:
    """Make blocks of the pieces from `first` up to `count`, and return where it ran out of room.

    Each piece shrinks to the part of it that is still to do.
    """
    build = build_at(build_address, 0)
    for index in range(first, count):
        piece = piece_at(pieces, index)
        if piece.offset == 0:
            build.line = 1
        while piece.length:
            if build.block_count == build.block_room:
                return index
            length = _see_block(build, piece.text, piece.length)
            _sign(build, piece.text, length, build.block_count)
            block = block_at(build.blocks, build.block_count)
            block.offset, block.source, block.first_line = piece.offset, piece.source, build.line
            block.document, block.length = piece.document, length
            build.block_count += 1
            build.line += count_equal(piece.text, length, LINE_FEED)
            piece.source += source_length(piece.text, length, piece.flags)
            piece.text, piece.offset = piece.text + length, piece.offset + length
            piece.length -= length
    return count
