"""Kernels that build a segment: its blocks, their signatures and their cached text."""

from tgrepd_engine.kernels.files.disk import name_hash, open_file, read_fully
from tgrepd_engine.kernels.files.records import names_at
from tgrepd_engine.kernels.index.blocks import byte_order_mark, close_file, load_block
from tgrepd_engine.kernels.index.layout import (
    BLOCK_STEP,
    FIRST_READ,
    FOLD,
    FULL_ROWS,
    HAS_BOM,
    HAS_LATE_NUL,
    HAS_NON_ASCII,
    HAS_NUL,
    HAS_ODD_PARTNER,
    HASHED_ROWS,
    IS_UTF16,
    LONGEST_BLOCK,
    REFUSED,
    ROW_BITS,
    ROWS,
    TOO_RECENT,
)
from tgrepd_engine.kernels.index.records import block_at, build_at, document_at, segment_at
from tgrepd_engine.kernels.layout import TEXT_BYTES
from tgrepd_engine.kernels.machine import (
    HASH_LANES,
    Record,
    bytes_at,
    c_close,
    count_equal,
    entry_point,
    has_non_ascii,
    hash_grams,
    ints_at,
    kernel,
    lz4_pack,
    memchr,
    memmove,
    memset,
    scratch_at,
    words_at,
)

MULTIPLIER = 0x9E3779B1
# Small enough to stay in the second-level cache between being read and being signed.
READ_BYTES = 128 << 10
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
    seen, column = bytes_at(build.seen), words_at(build.segment.signatures + 8 * ROWS * (number >> 6))
    if has_non_ascii(text, length):
        seen[row_of(HAS_NON_ASCII)] = 1
        seen[row_of(HAS_ODD_PARTNER)] = _has_odd_partner(text, length)
    for row in range(ROWS):
        column[row] |= (seen[row] & 1) << (number & 63)
    memset(build.seen, 0, ROWS)


@kernel
def _pack(segment: Record, number: int, text: int, length: int, room: int) -> None:
    """Cache a block's text if it fits in `room` bytes in all."""
    starts = words_at(segment.packed_starts)
    free = min(room - starts[number], 2 * TEXT_BYTES)
    packed = lz4_pack(text, segment.packed + starts[number], length, free) if free > 0 else 0
    starts[number + 1] = starts[number] + packed


@kernel
def _add_block(build: Record, index: int, text: int, length: int, offset: int, first_line: int) -> None:
    segment, document = build.segment, document_at(build.segment.documents, index)
    number = segment.block_count
    block = block_at(segment.blocks, number)
    block.document, block.offset, block.length, block.first_line = index, offset, length, first_line
    _sign(build, text, length, number)
    cached = document.size <= build.largest_packed and not document.flags
    _pack(segment, number, text, length, build.packed_room if cached else 0)
    document.block_count += 1
    segment.block_count = number + 1


@kernel
def _index_text(build: Record, index: int, descriptor: int, size: int) -> int:
    """Cut a file into blocks, up to its first NUL. Returns the flags that this adds to its document.

    With no descriptor, the text is in the buffer already.
    """
    scratch = scratch_at(build.scratch, 0)
    text = scratch.text
    document = document_at(build.segment.documents, index)
    # The buffer holds `held` bytes from `offset` on, and the current block has seen `grown` of them.
    offset, held, grown, line = 0, 0, 0, 1
    while offset + held < size:
        wanted = (
            size if descriptor < 0 else min(max(READ_BYTES, held), size - offset - held, TEXT_BYTES - held)
        )
        if not wanted or (
            descriptor >= 0 and read_fully(descriptor, text + held, wanted, offset + held) != wanted
        ):
            return REFUSED
        if descriptor >= 0 and offset + held == 0:
            mark = byte_order_mark(text, wanted)
            if mark == IS_UTF16:
                return IS_UTF16
            document.flags |= mark
        nul = memchr(text + held, 0, wanted)
        if nul:
            wanted = nul - text - held
            size = offset + held + wanted
            document.flags |= HAS_NUL if size < FIRST_READ else HAS_NUL | HAS_LATE_NUL
        held += wanted
        scratch.largest_use = max(scratch.largest_use, held)
        start = 0
        while grown < held or (start < held and offset + held == size):
            step_end = grown + BLOCK_STEP - 1
            feed = memchr(text + step_end, 10, held - step_end) if step_end < held else 0
            if not feed and offset + held < size:
                break
            end = feed - text + 1 if feed else held
            full = _see(build, text + grown, end - grown) >= FULL_ROWS or end - start >= LONGEST_BLOCK
            grown = end
            # A short remainder is not worth a signature of its own.
            if offset + end == size or (full and size - offset - end >= BLOCK_STEP):
                if build.segment.block_count == 64 * build.segment.words:
                    return TOO_RECENT
                _add_block(build, index, text + start, end - start, offset + start, line)
                line += count_equal(text + start, end - start, 10)
                start = end
        memmove(text, text + start, held - start)
        offset, held, grown = offset + start, held - start, grown - start
    return 0


@entry_point
def index_files(build_address: int, first: int, count: int) -> int:
    """Index the named files from `first` up to `count`, one document each, and return where it stopped.

    It stops early at a UTF-16 file. The caller then puts the text in the buffer, sets `transcoded` to its
    length, and calls again from that file.
    """
    build = build_at(build_address, 0)
    for index in range(first, count):
        document = document_at(build.segment.documents, index)
        if document.flags & IS_UTF16:
            document.flags = HAS_BOM
            outcome = _index_text(build, index, -1, build.transcoded) if build.transcoded >= 0 else REFUSED
        else:
            descriptor, document.stamp, document.size = open_file(
                build.names, index, scratch_at(build.scratch, 0).path, build.now
            )
            document.key = document.stamp ^ name_hash(build.names, index)
            document.first_block = build.segment.block_count
            outcome = REFUSED if descriptor < 0 else TOO_RECENT
            if descriptor >= 0:
                if document.stamp:
                    outcome = _index_text(build, index, descriptor, document.size)
                c_close(descriptor)
        document.flags |= outcome
        if outcome:
            memset(build.seen, 0, ROWS)
        if outcome == IS_UTF16:
            return index
    return count


@entry_point
def pack_segment(
    source: int, target: int, names_address: int, largest: int, room: int, scratch_address: int
) -> int:
    """Cache the text of a segment's live files into `target`, a copy of it with an empty cache."""
    segment, names, scratch = (
        segment_at(source, 0),
        names_at(names_address, 0),
        scratch_at(scratch_address, 0),
    )
    readable = False
    for number in range(segment.block_count):
        block = block_at(segment.blocks, number)
        document, position = (
            document_at(segment.documents, block.document),
            ints_at(segment.positions)[block.document],
        )
        if number == document.first_block:
            close_file(scratch)
            readable = position >= 0 and document.size <= largest
        readable = readable and load_block(segment, number, names, position, scratch)
        _pack(segment_at(target, 0), number, scratch.text, block.length, room if readable else 0)
    close_file(scratch)
    return 0
