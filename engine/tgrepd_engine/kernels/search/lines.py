"""Kernels that turn candidate units into lines, and add context to those."""

from ctypes import sizeof

from tgrepd_engine.kernels.files.disk import open_file, read_fully
from tgrepd_engine.kernels.files.records import names_at
from tgrepd_engine.kernels.index.blocks import byte_order_mark, close_file, load_block
from tgrepd_engine.kernels.index.candidates import block_meets
from tgrepd_engine.kernels.index.layout import FIRST_READ, FOR_SEARCHER, READ_WHOLE, Block
from tgrepd_engine.kernels.index.records import block_at, document_at, segment_at, unit_at
from tgrepd_engine.kernels.layout import TEXT_BYTES
from tgrepd_engine.kernels.machine import (
    LANES,
    Record,
    bytes_at,
    c_close,
    count_bits,
    count_equal,
    entry_point,
    first_lanes,
    has_non_ascii,
    kernel,
    lanes_equal,
    line_end,
    line_start,
    lowest_bit,
    memchr,
    memmove,
    prefetch,
    scratch_at,
    words_at,
)
from tgrepd_engine.kernels.pattern.match import mark_lines
from tgrepd_engine.kernels.pattern.records import arm_at, query_at
from tgrepd_engine.kernels.search.layout import CONTEXT, UNSURE, UNTERMINATED, Line
from tgrepd_engine.kernels.search.records import found_at, line_at

# A call returns at the first file boundary after this much text, so that it can be paused or cancelled.
TEXT_PER_CALL = 2 << 20
OUTPUT_PER_CALL = 1 << 20
# In place of a length: by default ripgrep would give up on this file before it searched a line.
BINARY = -2
LINE_BYTES, BLOCK_RECORD_BYTES = sizeof(Line), sizeof(Block)


@kernel
def _read_whole(names: Record, position: int, scratch: Record) -> int:
    """The file's length if it is plain text that fits, else BINARY or -1."""
    descriptor, _, size = open_file(names, position, scratch.path, 0)
    if descriptor < 0:
        return -1
    text = scratch.text
    # Files in /proc claim to be empty.
    length = read_fully(descriptor, text, min(max(size, 1), FIRST_READ), 0) if size <= TEXT_BYTES else -1
    if length < 0 or length > size or byte_order_mark(text, length):
        length = -1
    elif memchr(text, 0, length):
        # ripgrep reads three bytes first, and does search a line that ends within them.
        length = -1 if memchr(text, 10, 3) else BINARY
    elif length < size:
        more = read_fully(descriptor, text + length, size - length, length)
        length = -1 if more < 0 or memchr(text + length, 0, more) else length + more
    c_close(descriptor)
    return length


@kernel
def _load(
    segments: int, index: int, number: int, names: Record, position: int, scratch: Record
) -> tuple[int, int, int]:
    """Put a block or file between two line feeds. Returns its length (or -1), offset and first line."""
    length, offset, first_line = -1, 0, 1
    if index == READ_WHOLE:
        length = _read_whole(names, position, scratch)
    elif index != FOR_SEARCHER:
        segment = segment_at(segments, index)
        block = block_at(segment.blocks, number)
        if load_block(segment, number, names, position, scratch):
            length, offset, first_line = block.length + 0, block.offset, block.first_line
    if length >= 0:
        bytes_at(scratch.text)[-1] = bytes_at(scratch.text)[length] = 10
        scratch.largest_use = max(scratch.largest_use, length, scratch.output_used + length)
    return length, offset, first_line


@kernel
def _add_line(
    scratch: Record, text: int, start: int, end: int, length: int, number: int, offset: int, flags: int
) -> bool:
    """Copy the line from `start` to the feed at `end` to the output, as part of the file being found."""
    used, size = scratch.output_used, end + 1 - start
    if scratch.line_count == scratch.line_room or used + size > scratch.output_room:
        return False
    memmove(scratch.output + used, text + start, size)
    line = line_at(scratch.lines, scratch.line_count)
    line.number, line.offset, line.start, line.end = number, offset + start, used, used + size
    line.flags = flags | (UNTERMINATED if end == length else 0)
    scratch.line_count += 1
    scratch.unsure_count += flags & UNSURE
    scratch.output_used = used + size
    return True


@kernel
def _mark(query: Record, segments: int, unit: Record, last: int, scratch: Record) -> tuple[bool, int]:
    """Run the arms for which a unit is a candidate. Returns whether any matched, and how many ran."""
    non_ascii = query.loose != 0 and has_non_ascii(scratch.text, last)
    marked, ran = False, 0
    groups = unit.groups & first_lanes(query.arm_count)
    while groups:
        for number in range(lowest_bit(groups), query.arm_count, 64):
            arm = arm_at(query.arms, number)
            if (
                query.arm_count <= 64
                or unit.segment == READ_WHOLE
                or block_meets(segment_at(segments, unit.segment), unit.block, arm)
            ):
                marked |= mark_lines(arm, scratch.text, last, non_ascii, scratch)
                ran += 1
        groups &= groups - 1
    return marked, ran


@kernel
def _fetch_ahead(segments: int, units: int, at: int, stop: int) -> None:
    """Ask for the text of the unit at `at`, and for the records of a later one."""
    if at + 2 < stop and unit_at(units, at + 2).segment >= 0:
        unit = unit_at(units, at + 2)
        segment = segment_at(segments, unit.segment)
        prefetch(segment.packed_starts + 8 * unit.block, 1)
        prefetch(segment.blocks + BLOCK_RECORD_BYTES * unit.block, 1)
    if at < stop and unit_at(units, at).segment >= 0:
        unit = unit_at(units, at)
        segment = segment_at(segments, unit.segment)
        starts = words_at(segment.packed_starts + 8 * unit.block)
        prefetch(segment.packed + starts[0], min(starts[1] - starts[0], 2048))


@kernel
def _collect(
    query: Record, keep: bool, length: int, last: int, offset: int, number: int, scratch: Record
) -> int:
    """Count the marked lines that are sure, output the unsure ones (or all, to `keep`), and clear the marks.

    Returns the count, or -1 if the output is full or a line needs `Searcher`.
    """
    invert = query.invert != 0
    text, hits, sures = scratch.text, words_at(scratch.hit), words_at(scratch.sure)
    count = counted_to = 0
    fits = True
    for word in range((last >> 6) + 1):
        hit = hits[word]
        if not (hit or invert):
            continue
        sure, at = sures[word], LANES * word
        hits[word] = sures[word] = 0
        unsure = hit & ~sure
        certain = lanes_equal(text + at, 10) & first_lanes(last + 1 - at) & ~hit if invert else sure
        count += count_bits(certain)
        ends = unsure | certain if keep else unsure
        while ends and fits:
            end = at + lowest_bit(ends)
            start = line_start(text, end)
            number += count_equal(text + counted_to, start - counted_to, 10)
            # There a word boundary may depend on what precedes the line (see `text.lead_in`).
            is_stray = (query.loose | unsure & ends & -ends) != 0 and bytes_at(text)[start] & 0xC0 == 0x80
            fits = not is_stray and _add_line(
                scratch, text, start, end, length, number, offset, UNSURE if unsure & ends & -ends else 0
            )
            counted_to, number = end + 1, number + 1
            ends &= ends - 1
    return count if fits else -1


@kernel
def _end_file(scratch: Record, position: int, unit: int, sure: int, first_line: int, first_byte: int) -> None:
    """Record a file if it has anything. A `sure` of -1 withdraws its lines and leaves it to `Searcher`."""
    close_file(scratch)
    for index in range(first_line, scratch.line_count):
        line_at(scratch.lines, index).position = position
    scratch.total += max(sure, 0)
    if sure < 0:
        scratch.deferred_count += 1
        for index in range(first_line, scratch.line_count):
            scratch.unsure_count -= line_at(scratch.lines, index).flags & UNSURE
        scratch.line_count, scratch.output_used = first_line, first_byte
    if sure or scratch.line_count > first_line:
        found = found_at(scratch.found, scratch.found_count)
        found.position, found.unit, found.sure, found.line_count = (
            position,
            unit,
            sure,
            scratch.line_count - first_line,
        )
        scratch.found_count += 1


@entry_point
def sift(
    query_address: int,
    segments: int,
    names_address: int,
    units: int,
    at: int,
    stop: int,
    keep: int,
    scratch_address: int,
) -> int:
    """Find the matching lines of the units from `at` towards `stop`, and return where it got to.

    Once more than `keep` sure lines are in the output, the rest are only counted.
    """
    query, names, scratch = (
        query_at(query_address, 0),
        names_at(names_address, 0),
        scratch_at(scratch_address, 0),
    )
    scratch.found_count = scratch.line_count = scratch.unsure_count = scratch.output_used = work = 0
    scratch.total = scratch.deferred_count = 0
    while at < stop and work < TEXT_PER_CALL and scratch.output_used < OUTPUT_PER_CALL:
        first, position = at, unit_at(units, at).position + 0
        sure, first_line, first_byte = 0, scratch.line_count, scratch.output_used
        while at < stop and unit_at(units, at).position == position:
            unit = unit_at(units, at)
            at += 1
            if not 0 <= sure < query.enough:
                continue
            _fetch_ahead(segments, units, at, stop)
            length, offset, number = _load(segments, unit.segment, unit.block, names, position, scratch)
            if length == BINARY and query.skip_binary:
                continue
            if length < 0 or work > TEXT_PER_CALL + TEXT_BYTES:
                sure = -1
            elif length:
                last = length - (bytes_at(scratch.text)[length - 1] == 10)
                marked, arms_run = _mark(query, segments, unit, last, scratch)
                work += length * (1 + arms_run // 8)
                if marked or query.invert:
                    keeps = scratch.total + sure <= keep
                    count = _collect(query, keeps, length, last, offset, number, scratch)
                    sure = sure + count if count >= 0 else -1
        _end_file(scratch, position, first, sure, first_line, first_byte)
    return at


@kernel
def _widen_file(
    query: Record, segments: int, unit: Record, names: Record, matches: int, count: int, scratch: Record
) -> bool:
    """Output a file's matching lines again, from its text, with their context."""
    number, stop = 0, 1
    if unit.segment >= 0:
        segment = segment_at(segments, unit.segment)
        document = document_at(segment.documents, block_at(segment.blocks, unit.block).document)
        number, stop = document.first_block + 0, document.first_block + document.block_count
    # The next match, and the last line of the previous one's context.
    upcoming = through = 0
    while number < stop:
        wanted = line_at(matches, upcoming).number - query.before if upcoming < count else 1 << 62
        number += 1
        if unit.segment >= 0:
            blocks = segment_at(segments, unit.segment).blocks
            if block_at(blocks, number - 1).first_line > through and (
                upcoming == count or (number < stop and block_at(blocks, number).first_line <= wanted)
            ):
                continue
        length, offset, line = _load(segments, unit.segment, number - 1, names, unit.position + 0, scratch)
        if length < 0:
            return False
        start = 0
        while start < length and (upcoming < count or line <= through):
            end = line_end(scratch.text, start)
            is_match = upcoming < count and line == line_at(matches, upcoming).number
            if is_match:
                match = line_at(matches, upcoming)
                # A file that is read whole may have changed since the first reading.
                if match.offset != offset + start or match.end - match.start != end + 1 - start:
                    return False
                upcoming, through = upcoming + 1, line + query.after
            if (
                line <= through
                or (upcoming < count and line >= line_at(matches, upcoming).number - query.before)
            ) and not _add_line(
                scratch, scratch.text, start, end, length, line, offset, 0 if is_match else CONTEXT
            ):
                return False
            start, line = end + 1, line + 1
    return upcoming == count


@entry_point
def widen(
    query_address: int, segments: int, names_address: int, units: int, sifted: int, scratch_address: int
) -> int:
    """Copy what `sift` found, once confirmed, to another scratch with context added."""
    query, names = query_at(query_address, 0), names_at(names_address, 0)
    source, scratch = scratch_at(sifted, 0), scratch_at(scratch_address, 0)
    scratch.found_count = scratch.line_count = scratch.output_used = matches = 0
    scratch.total = scratch.deferred_count = 0
    for index in range(source.found_count):
        found = found_at(source.found, index)
        first_line, first_byte, sure = scratch.line_count, scratch.output_used, found.sure
        if found.line_count and not _widen_file(
            query,
            segments,
            unit_at(units, found.unit),
            names,
            source.lines + LINE_BYTES * matches,
            found.line_count,
            scratch,
        ):
            sure = -1
        matches += found.line_count
        _end_file(scratch, found.position, found.unit, sure, first_line, first_byte)
    return 0
