"""Kernels that read files a piece at a time, and digest each piece for `index.identity`."""

import errno

import numpy as np

from tgrepd_engine.kernels.files.disk import COARSE_GRAIN, open_file, read_fully, size_and_time
from tgrepd_engine.kernels.index.layout import (
    CONTINUED,
    DIGEST_CHUNK,
    DIGEST_CHUNK_BYTES,
    DIGEST_HEAD_BYTES,
    KEY_WORDS,
    LAST,
    LINE_TOO_LONG,
    MOST_PIECES,
    PIECE_BYTES,
    PIECE_PADDING,
    TOO_RECENT,
)
from tgrepd_engine.kernels.index.records import piece_at, reader_at
from tgrepd_engine.kernels.index.text import (
    LONGEST_MARKS,
    byte_order_mark,
    read_text,
    source_length,
    text_start,
)
from tgrepd_engine.kernels.layout import LINE_FEED, TEXT_BYTES
from tgrepd_engine.kernels.machine import (
    Record,
    c_close,
    entry_point,
    kernel,
    line_start,
    memchr,
    memset,
    words_at,
)
from tgrepd_engine.text.kinds import kind_by_nul

# A binary file is read little further than its first NUL.
READ_BYTES = 128 << 10
HALF_WORD = 0xFFFFFFFF
READ_FAILED = -errno.EIO

_kind_by_nul = kernel(kind_by_nul)


@kernel
def _product(word: int, key: int, at: int) -> np.uint64:
    low = (word & HALF_WORD) + words_at(key)[at]
    high = (word >> 32) + words_at(key)[KEY_WORDS + at]
    return np.uint64(low & HALF_WORD) * np.uint64(high & HALF_WORD)


@kernel
def _digest_chunk(text: int, length: int, key: int, target: int) -> None:
    """NH, four times over, each with the key moved on by a word."""
    first = second = third = fourth = np.uint64(0)
    for at in range((length + 7) >> 3):
        word = words_at(text)[at]
        first += _product(word, key, at)
        second += _product(word, key, at + 1)
        third += _product(word, key, at + 2)
        fourth += _product(word, key, at + 3)
    sums = words_at(target)
    sums[0], sums[1], sums[2], sums[3] = first, second, third, fourth


@kernel
def _digest(piece: Record, key: int, target: int) -> int:
    """Returns how many bytes it wrote."""
    head, used = words_at(target), DIGEST_HEAD_BYTES
    head[0], head[1], head[2] = piece.flags, piece.source, piece.length
    for at in range(0, piece.length, DIGEST_CHUNK):
        _digest_chunk(piece.text + at, min(piece.length - at, DIGEST_CHUNK), key, target + used)
        used += DIGEST_CHUNK_BYTES
    return used


@kernel
def _failure(reader: Record) -> int:
    """A read also falls short if the file is being written again."""
    modified = size_and_time(reader.descriptor, reader.path)[1]
    return TOO_RECENT if abs(modified - reader.now) < COARSE_GRAIN else READ_FAILED


@kernel
def _read_piece(reader: Record, piece: Record) -> int:
    """Fill in a piece of the open file, from its `source` on. Returns its outcome."""
    text, source, length = piece.text, piece.source, 0
    while True:
        room = min(READ_BYTES, TEXT_BYTES - length)
        more, end = read_text(
            reader.descriptor, piece.file_size, piece.flags, source, text + length, room, reader.path
        )
        if more < 0:
            return _failure(reader)
        nul = memchr(text + length, 0, more)
        if nul:
            piece.length = nul - text
            piece.flags |= _kind_by_nul(piece.offset + piece.length)
            return LAST
        source, length = end, length + more
        if source == piece.file_size:
            piece.length = length
            return LAST
        if not more:
            return LINE_TOO_LONG
        if length >= PIECE_BYTES and memchr(text + length - more, LINE_FEED, more):
            piece.length = line_start(text, length)
            return CONTINUED


@kernel
def _next_piece(reader: Record, piece: Record) -> int:
    """Read the upcoming piece, whose file is opened if need be. Returns its outcome."""
    upcoming = reader.upcoming
    is_first = reader.descriptor < 0
    if is_first:
        reader.descriptor, upcoming.stamp, upcoming.file_size = open_file(
            reader.names, upcoming.position, reader.path, reader.now
        )
        upcoming.flags = upcoming.offset = upcoming.source = 0
    piece.position, piece.stamp, piece.file_size = upcoming.position, upcoming.stamp, upcoming.file_size
    piece.flags, piece.offset, piece.source, piece.length = (
        upcoming.flags,
        upcoming.offset,
        upcoming.source,
        0,
    )
    if reader.descriptor < 0:
        error: int = reader.descriptor
        return error
    # There is no point in going on with a file that has grown meanwhile.
    if not piece.stamp or not (
        is_first or size_and_time(reader.descriptor, reader.path)[0] == piece.file_size
    ):
        return TOO_RECENT
    if is_first:
        head = read_fully(reader.descriptor, piece.text, min(piece.file_size, LONGEST_MARKS), 0)
        if head < 0:
            return _failure(reader)
        piece.flags = byte_order_mark(piece.text, head)
        piece.source = text_start(piece.text, head, piece.flags)
    return _read_piece(reader, piece)


@entry_point
def read_pieces(reader_address: int) -> int:
    """Fill the reader's buffers afresh, and return the number of pieces: 0 once all files are read.

    Only the first piece can continue a file, and only the last can be continued.
    """
    reader = reader_at(reader_address, 0)
    upcoming = reader.upcoming
    count = text_used = digests_used = 0
    while upcoming.position < reader.count and count < MOST_PIECES and text_used < PIECE_BYTES:
        piece = piece_at(reader.pieces, count)
        piece.text = reader.text + text_used
        piece.outcome = _next_piece(reader, piece)
        memset(piece.text + piece.length, 0, PIECE_PADDING)
        digests_used += _digest(piece, reader.key, reader.digests + digests_used)
        piece.digest_end = digests_used
        text_used += piece.length + PIECE_PADDING
        count += 1
        if piece.outcome == CONTINUED:
            upcoming.flags, upcoming.offset = piece.flags, piece.offset + piece.length
            upcoming.source = piece.source + source_length(piece.text, piece.length, piece.flags)
            break
        if reader.descriptor >= 0:
            c_close(reader.descriptor)
        reader.descriptor = -1
        upcoming.position += 1
    return count
