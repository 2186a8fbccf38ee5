"""Kernels that add files, lines and spans to a batch, none past its room."""

from ctypes import sizeof

from tgrepd_engine.kernels.files.records import names_at
from tgrepd_engine.kernels.machine import LANES, Record, copy_lanes, kernel, memmove, words_at
from tgrepd_engine.kernels.pattern.layout import ONLY_SEARCHER
from tgrepd_engine.kernels.pattern.spans import find_spans, write_replacement
from tgrepd_engine.kernels.search.layout import BATCH_BYTES, File, Line, Span
from tgrepd_engine.kernels.search.records import Run, file_at, line_at, span_at

FILE_BYTES, LINE_BYTES, SPAN_BYTES = sizeof(File), sizeof(Line), sizeof(Span)


@kernel
def _path_length(terms: Record, position: int) -> int:
    starts = words_at(names_at(terms.names, 0).starts)
    length: int = terms.prefix_length + starts[position + 1] - starts[position] - 1 - terms.cut
    return length


@kernel
def _text_left(terms: Record, task: Record, batch: Record) -> int:
    """Room is always kept for the path of the file in progress."""
    left: int = batch.text_room - batch.text_used - _path_length(terms, task.position)
    return left


@kernel
def has_room_for_file(terms: Record, task: Record, batch: Record) -> bool:
    size = FILE_BYTES * batch.file_count + LINE_BYTES * batch.line_count + SPAN_BYTES * batch.span_count
    if size + batch.text_used >= BATCH_BYTES or batch.file_count == batch.file_room:
        return False
    return _text_left(terms, task, batch) >= 0


@kernel
def mark_start_of_file(task: Record, batch: Record) -> None:
    task.first_line, task.first_span, task.first_byte = batch.line_count, batch.span_count, batch.text_used
    task.first_room = task.room


@kernel
def withdraw_file(task: Record, batch: Record) -> None:
    batch.line_count, batch.span_count, batch.text_used = task.first_line, task.first_span, task.first_byte
    task.room = task.first_room


@kernel
def add_file(terms: Record, task: Record, batch: Record, flags: int) -> None:
    """The file in progress, after its lines."""
    names, length = names_at(terms.names, 0), _path_length(terms, task.position)
    target, name = batch.text + batch.text_used, names.text + words_at(names.starts)[task.position]
    memmove(target, terms.prefix, terms.prefix_length)
    memmove(target + terms.prefix_length, name + terms.cut, length - terms.prefix_length)
    file = file_at(batch.files, batch.file_count)
    file.position, file.path_start, file.path_end = task.position, batch.text_used, batch.text_used + length
    file.link_start = file.link_end = file.nul_offset = 0
    file.line_count, file.flags = batch.line_count - task.first_line, flags
    file.matched_lines, file.matches, file.bytes_searched = task.matched_lines, task.matches, task.size
    batch.file_count += 1
    batch.text_used += length


@kernel
def add_spans(run: Run, line: int, length: int, limit: int) -> int:
    """A line's spans that start before `limit`, and their replacements. Returns how many, or a failure."""
    batch = run.batch
    first, room = batch.span_count, batch.span_room - batch.span_count
    count: int = find_spans(run.matching, line, length, batch.spans + SPAN_BYTES * first, room)
    if not 0 <= count <= room:
        return count if count < 0 else ONLY_SEARCHER
    while count and span_at(batch.spans, first + count - 1).start >= limit:
        count -= 1
    for index in range(first, first + count if run.terms.replaces else first):
        span, room = span_at(batch.spans, index), _text_left(run.terms, run.task, batch)
        target = batch.text + batch.text_used
        written: int = write_replacement(
            run.matching, line, length, span.start + 0, span.end + 0, target, room
        )
        if not 0 <= written <= room:
            return written if written < 0 else ONLY_SEARCHER
        replacement = span_at(batch.replacements, index)
        replacement.start, replacement.end = batch.text_used, batch.text_used + written
        batch.text_used += written
    batch.span_count += count
    return count


@kernel
def add_line(
    terms: Record, task: Record, batch: Record, text: int, length: int, offset: int, spans: int, flags: int
) -> bool:
    """The line after `task.listed_through`, whose `spans` were the last to be added."""
    if batch.line_count == batch.line_room or length > _text_left(terms, task, batch):
        return False
    task.listed_through += 1
    for at in range(0, length, LANES):
        copy_lanes(batch.text + batch.text_used + at, text + at)
    line = line_at(batch.lines, batch.line_count)
    line.number, line.offset, line.flags = task.listed_through, offset, flags
    line.start, line.end = batch.text_used, batch.text_used + length
    line.first_span, line.span_stop = batch.span_count - spans, batch.span_count
    batch.line_count += 1
    batch.text_used += length
    return True
