"""Kernels that build a segment, and that find the candidate blocks of a plan in it."""

from tgrepd_engine.kernels.disk import (
    byte_order_mark,
    close_file,
    load_block,
    name_hash,
    open_file,
    read_fully,
)
from tgrepd_engine.kernels.layout import (
    BLOCK_STEP,
    FIRST_READ,
    FULL_ROWS,
    HAS_BOM,
    HAS_LATE_NUL,
    HAS_NUL,
    HASHED_ROWS,
    IS_UTF16,
    LONGEST_BLOCK,
    OR_NEXT,
    REFUSED,
    ROW_BITS,
    ROWS,
    TEXT_BYTES,
    TOO_RECENT,
)
from tgrepd_engine.kernels.machine import (
    HASH_LANES,
    Record,
    arm_at,
    block_at,
    build_at,
    bytes_at,
    c_close,
    count_equal,
    document_at,
    entry_point,
    has_non_ascii,
    hash_grams,
    ints_at,
    kernel,
    lowest_bit,
    lz4_pack,
    memchr,
    memmove,
    memset,
    names_at,
    prefetch,
    query_at,
    scratch_at,
    segment_at,
    unit_at,
    words_at,
)
from tgrepd_engine.pattern.plan import FOLD, HAS_NON_ASCII, HAS_ODD_PARTNER

MULTIPLIER = 0x9E3779B1
# Small enough to stay in the second-level cache between being read and being signed.
READ_BYTES = 128 << 10
HASH_BATCH = 1024
# Rows and blocks are read at random, so waiting for memory would otherwise take most of the time.
ROWS_AHEAD = 3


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


@kernel
def block_meets(segment: Record, number: int, grams_address: int, arm: Record) -> bool:
    """Whether one block meets one arm's plan."""
    grams, signatures = words_at(grams_address), words_at(segment.signatures)
    met = 0
    for at in range(arm.first_gram, arm.first_gram + arm.gram_count):
        met |= signatures[row_of(grams[at] & ~OR_NEXT) * segment.words + (number >> 6)] >> (number & 63) & 1
        if not grams[at] & OR_NEXT:
            if not met:
                return False
            met = 0
    return True


@kernel
def _blocks_meeting(
    segment: Record, grams_address: int, arm: Record, result_address: int, either_address: int
) -> bool:
    """The same for all a segment's blocks at once, as a bitmap. False if it is empty."""
    grams, words = words_at(grams_address), segment.words
    result, either = words_at(result_address), words_at(either_address)
    memset(result_address, 0xFF, 8 * words)
    memset(either_address, 0, 8 * words)
    stop = arm.first_gram + arm.gram_count
    fetched = arm.first_gram
    for at in range(arm.first_gram, stop):
        while fetched < min(at + ROWS_AHEAD, stop):
            prefetch(segment.signatures + 8 * words * row_of(grams[fetched] & ~OR_NEXT), min(8 * words, 1024))
            fetched += 1
        row = words_at(segment.signatures + 8 * words * row_of(grams[at] & ~OR_NEXT))
        if grams[at] & OR_NEXT:
            for word in range(words):
                either[word] |= row[word]
            continue
        left = 0
        for word in range(words):
            result[word] &= row[word] | either[word]
            either[word] = 0
            left |= result[word]
        if not left:
            return False
    return True


@entry_point
def find_candidates(
    query_address: int,
    segments: int,
    segment_count: int,
    low: int,
    high: int,
    selected: int,
    work: int,
    units: int,
) -> int:
    """List the candidate blocks of the files from `low` to `high` that `selected[position - low]` admits.

    `work` is 67 zeroed words for each word of the longest row, and is left fit for the next call.
    Returns the number of units, or its complement if they are out of file order.
    """
    query = query_at(query_address, 0)
    count, previous, in_order = 0, 0, True
    for index in range(segment_count):
        segment = segment_at(segments, index)
        if segment.highest < low or segment.lowest >= high:
            continue
        words = segment.words
        result, either, union_address = work, work + 8 * words, work + 16 * words
        union, groups = words_at(union_address), words_at(work + 24 * words)
        memset(union_address, 0xFF if query.invert else 0, 8 * words)
        for number in range(query.arm_count):
            if _blocks_meeting(segment, query.grams, arm_at(query.arms, number), result, either):
                for word in range(words):
                    bits = words_at(result)[word]
                    union[word] |= bits
                    while bits:
                        groups[64 * word + lowest_bit(bits)] |= 1 << (number & 63)
                        bits &= bits - 1
        for word in range(words):
            bits = union[word]
            while bits:
                block = 64 * word + lowest_bit(bits)
                bits &= bits - 1
                if block < segment.block_count:
                    position = ints_at(segment.positions)[block_at(segment.blocks, block).document] + 0
                    if low <= position < high and bytes_at(selected)[position - low]:
                        unit = unit_at(units, count)
                        unit.position, unit.segment, unit.block, unit.groups = (
                            position,
                            index,
                            block,
                            groups[block],
                        )
                        count += 1
                        in_order &= position >= previous
                        previous = position
                groups[block] = 0
        memset(work, 0, 24 * words)
    return count if in_order else ~count
