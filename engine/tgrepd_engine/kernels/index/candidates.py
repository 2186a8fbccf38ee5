"""Kernels that find the blocks whose signatures meet a plan."""

from tgrepd_engine.kernels.files.disk import size_and_time
from tgrepd_engine.kernels.index.layout import BLOCK_RECORD_BYTES, HAS_NON_ASCII
from tgrepd_engine.kernels.index.records import block_at, segment_at, unit_at
from tgrepd_engine.kernels.index.signature import row_of
from tgrepd_engine.kernels.machine import (
    Record,
    bytes_at,
    entry_point,
    ints_at,
    kernel,
    lowest_bit,
    memset,
    prefetch,
    words_at,
)
from tgrepd_engine.kernels.pattern.records import arm_at, clause_at, query_at

# Rows are read at random, so waiting for memory would otherwise take most of the time. An arm's rarest
# clauses are fetched ahead and read whole. They leave few words alive, and only those are read of the rest.
WHOLE_CLAUSES = 6
# Those are read so many clauses at a time, since a test between two reads makes the second wait.
CLAUSES_AT_ONCE = 5
# With so many words alive, most of a row is read anyway.
CROWD_OF_WORDS = 8


@kernel
def _word_meeting(segment: Record, word: int, arm: Record, first_clause: int) -> int:
    """Those of 64 blocks that meet CLAUSES_AT_ONCE of an arm's clauses."""
    signatures, words = words_at(segment.signatures + 8 * word), segment.words
    bits = -1
    for number in range(first_clause, min(first_clause + CLAUSES_AT_ONCE, arm.clause_count)):
        clause = clause_at(arm.clauses, number)
        lacking = signatures[clause.rows[0] * words]
        for at in range(1, clause.count):
            lacking &= signatures[clause.rows[at] * words]
        bits &= ~lacking
    return bits


@kernel
def block_meets(segment: Record, number: int, arm: Record) -> bool:
    for first in range(0, arm.clause_count, CLAUSES_AT_ONCE):
        if not _word_meeting(segment, number >> 6, arm, first) >> (number & 63) & 1:
            return bool(segment.is_damaged)
    return True


@kernel
def are_ascii(segment: Record, first: int, stop: int) -> bool:
    """Of a run of blocks."""
    lacking = words_at(segment.signatures + 8 * segment.words * row_of(HAS_NON_ASCII))
    while first < stop and lacking[first >> 6] >> (first & 63) & 1:
        first += 1
    return first == stop and not segment.is_damaged


@kernel
def _fetch_rows(segment: Record, arm: Record, first_clause: int) -> None:
    for number in range(first_clause, min(arm.clause_count, first_clause + WHOLE_CLAUSES)):
        row = clause_at(arm.clauses, number).rows[0]
        prefetch(segment.signatures + 8 * segment.words * row, min(8 * segment.words, 1280))


@kernel
def _blocks_meeting(segment: Record, arm: Record, result: int, spare: int, alive: int) -> int:
    """Fill a bitmap of the blocks that meet an arm's plan. `alive` lists its non-empty words, so many."""
    words, bitmap, neither, indexes = segment.words, words_at(result), words_at(spare), words_at(alive)
    memset(result, 0xFF, 8 * words)
    for number in range(min(arm.clause_count, WHOLE_CLAUSES)):
        clause = clause_at(arm.clauses, number)
        row = words_at(segment.signatures + 8 * words * clause.rows[0])
        for at in range(1, clause.count):
            other = words_at(segment.signatures + 8 * words * clause.rows[at])
            for word in range(words):
                neither[word] = row[word] & other[word]
            row = neither
        for word in range(words):
            bitmap[word] &= ~row[word]
    count = 0
    for word in range(words):
        indexes[count] = word
        count += bitmap[word] != 0
    for first in range(WHOLE_CLAUSES, arm.clause_count, CLAUSES_AT_ONCE):
        if count >= CROWD_OF_WORDS:
            _fetch_rows(segment, arm, first)
        kept = 0
        for index in range(count):
            word = indexes[index]
            bitmap[word] &= _word_meeting(segment, word, arm, first)
            indexes[kept] = word
            kept += bitmap[word] != 0
        count = kept
    return count


@kernel
def _mark_candidates(query: Record, segment: Record, following: Record, work: int) -> None:
    """Fill the fourth bitmap in `work` with the blocks that meet any arm, and what follows with which."""
    words = segment.words
    result, spare, alive = work, work + 8 * words, work + 16 * words
    union, groups = words_at(work + 24 * words), words_at(work + 32 * words)
    memset(work + 24 * words, 0, 8 * words)
    for number in range(query.arm_count):
        if number + 1 < query.arm_count:
            _fetch_rows(segment, arm_at(query.arms, number + 1), 0)
        else:
            _fetch_rows(following, arm_at(query.arms, 0), 0)
        for at in range(_blocks_meeting(segment, arm_at(query.arms, number), result, spare, alive)):
            word = words_at(alive)[at]
            bits, earlier = words_at(result)[word], union[word]
            union[word] = earlier | bits
            while bits:
                block = 64 * word + lowest_bit(bits)
                prefetch(segment.blocks + BLOCK_RECORD_BYTES * block, 1)
                groups[block] = (groups[block] if earlier & bits & -bits else 0) | 1 << (number & 63)
                bits &= bits - 1


@kernel
def _is_damaged(segment: Record, path: int) -> bool:
    """Asked after its rows were read, so that a write at any moment is noticed."""
    if segment.descriptor >= 0:
        size, time = size_and_time(segment.descriptor, path)
        if size != segment.file_size or time != segment.file_time:
            segment.is_damaged = 1
    return bool(segment.is_damaged)


@entry_point
def find_candidates(
    query_address: int,
    segments: int,
    segment_count: int,
    low: int,
    high: int,
    selected: int,
    path: int,
    work: int,
    units: int,
    room: int,
) -> int:
    """List the candidate blocks of the files from `low` to `high` that `selected[position - low]` admits.

    `work` is 68 words for each word of the longest row, and `path` is as in a scratch.
    Returns the number of units, or `room + 1` if there are more than `room`.
    """
    query = query_at(query_address, 0)
    count = 0
    for index in range(segment_count):
        segment = segment_at(segments, index)
        if segment.highest < low or segment.lowest >= high:
            continue
        _mark_candidates(query, segment, segment_at(segments, min(index + 1, segment_count - 1)), work)
        union, groups = words_at(work + 24 * segment.words), words_at(work + 32 * segment.words)
        if _is_damaged(segment, path):
            memset(work + 24 * segment.words, 0xFF, 65 * 8 * segment.words)
        for word in range(segment.words):
            bits = -1 if query.invert else union[word]
            while bits:
                block, may_match = 64 * word + lowest_bit(bits), union[word] & bits & -bits
                bits &= bits - 1
                if block >= segment.block_count:
                    break
                position = ints_at(segment.positions)[block_at(segment.blocks, block).document] + 0
                while 0 <= position < high:
                    if position >= low and bytes_at(selected)[position - low]:
                        if count == room:
                            return room + 1
                        unit = unit_at(units, count)
                        unit.position, unit.segment, unit.block = position, index, block
                        unit.groups = groups[block] if may_match else 0
                        count += 1
                    position = ints_at(segment.next_positions)[position] + 0
    return count
