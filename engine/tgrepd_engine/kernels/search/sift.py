"""The search kernel: from candidate units to a batch of hits, in one pass that can stop after any block."""

from ctypes import sizeof

from tgrepd_engine.kernels.files.records import names_at
from tgrepd_engine.kernels.index.blocks import close_file
from tgrepd_engine.kernels.index.candidates import are_ascii
from tgrepd_engine.kernels.index.layout import BLOCK_RECORD_BYTES, READ_WHOLE, Document, Segment
from tgrepd_engine.kernels.index.records import block_at, document_at, segment_at, unit_at
from tgrepd_engine.kernels.layout import LINE_FEED, RETURN
from tgrepd_engine.kernels.machine import (
    Record,
    bytes_at,
    count_equal,
    entry_point,
    kernel,
    prefetch,
    scratch_at,
    words_at,
)
from tgrepd_engine.kernels.pattern.asking import must_stop
from tgrepd_engine.kernels.pattern.layout import ONLY_SEARCHER, STOPPED
from tgrepd_engine.kernels.pattern.marks import clear_marks, mark_matching_lines
from tgrepd_engine.kernels.pattern.records import matching_at, query_at
from tgrepd_engine.kernels.search.batch import add_file, has_room_for_file, mark_start_of_file, withdraw_file
from tgrepd_engine.kernels.search.layout import (
    AWAITS_TURN,
    BATCH_FULL,
    ENDS,
    FINISHED,
    FOR_SEARCHER,
    INTERRUPTED,
    LARGE_FILE,
    LONG_LINE,
    OPENED_LARGE,
    PAUSED,
    TEXT_PER_CALL,
    TOTAL,
)
from tgrepd_engine.kernels.search.lines import Block, frame, lines_back, lists_lines, load_indexed, take_lines
from tgrepd_engine.kernels.search.pieces import SKIPPED, close_pieces, is_clean_ahead, open_pieces, read_piece
from tgrepd_engine.kernels.search.records import Run, batch_at, task_at, terms_at
from tgrepd_engine.kernels.search.whole import load_whole, mark_whole

DOCUMENT_RECORD_BYTES, SEGMENT_RECORD_BYTES = sizeof(Document), sizeof(Segment)
# Beside the reasons to return: the search goes on, in this file or in the next.
GO_ON, FILE_IS_OVER = -1, -2
# Opening a file takes as long as searching so much text.
OPENING_BYTES = 8 << 10
# Loading a byte of a whole file, and running an arm over it.
WHOLE_BYTE_WORK = 4


@kernel
def _fetch_ahead(terms: Record, task: Record) -> None:
    """Ask for the text and file of the next unit, and for the records that lead to those of a later one."""
    names = names_at(terms.names, 0)
    if task.unit + 3 < task.unit_count and unit_at(task.units, task.unit + 3).segment >= 0:
        unit = unit_at(task.units, task.unit + 3)
        segment = segment_at(terms.segments, unit.segment)
        prefetch(segment.packed_starts + 8 * unit.block, 1)
        prefetch(segment.blocks + BLOCK_RECORD_BYTES * unit.block, 1)
        prefetch(names.starts + 8 * unit.position, 1)
    if task.unit + 1 < task.unit_count and unit_at(task.units, task.unit + 1).segment >= 0:
        unit = unit_at(task.units, task.unit + 1)
        segment = segment_at(terms.segments, unit.segment)
        starts = words_at(segment.packed_starts + 8 * unit.block)
        prefetch(segment.packed + starts[0], min(starts[1] - starts[0], 2048))
        prefetch(segment.documents + DOCUMENT_RECORD_BYTES * block_at(segment.blocks, unit.block).document, 1)
        prefetch(names.text + words_at(names.starts)[unit.position], 1)


@kernel
def _has_unit(task: Record) -> bool:
    """Whether the next unit is of the file at `task.position`."""
    return bool(task.unit < task.unit_count and unit_at(task.units, task.unit).position == task.position)


@kernel
def _begin_file(run: Run) -> int:
    terms, task = run.terms, run.task
    task.in_file, task.segment, task.size = 1, 0, 0
    task.matched_lines = task.matches = task.listed_through = task.released_through = task.run_end = 0
    task.context_left = terms.after if terms.passthru else 0
    mark_start_of_file(task, run.batch)
    if not _has_unit(task):
        return FILE_IS_OVER
    unit = unit_at(task.units, task.unit)
    if unit.segment == READ_WHOLE:
        if not open_pieces(terms, task, run.scratch):
            return FOR_SEARCHER
        return OPENED_LARGE if task.size > LARGE_FILE and not (terms.invert or terms.passthru) else GO_ON
    task.segment = terms.segments + SEGMENT_RECORD_BYTES * unit.segment
    segment = segment_at(task.segment, 0)
    document = document_at(segment.documents, block_at(segment.blocks, unit.block).document)
    task.block, task.block_stop = unit.block, document.first_block + document.block_count
    task.size = document.size
    # Under `-E`, any other text moves the offsets of what follows it.
    return (
        GO_ON
        if terms.drops_mark or are_ascii(segment, document.first_block, task.block_stop)
        else FOR_SEARCHER
    )


@kernel
def _leave_file(task: Record, scratch: Record) -> None:
    close_file(scratch)
    close_pieces(task)
    while _has_unit(task):
        task.unit += 1
    task.in_file = 0
    task.position += 1


@kernel
def _take_marked(run: Run, block: Block, outcome: int) -> int:
    """`outcome` is that of marking the block's lines."""
    terms, task = run.terms, run.task
    if outcome > 0 or (outcome == 0 and (terms.invert or task.context_left)):
        if terms.picks_files or (task.runs_ahead and block[0] > LONG_LINE and lists_lines(terms, task)):
            clear_marks(run.batch.marks, block[0])
            return FOR_SEARCHER if terms.picks_files else AWAITS_TURN
        outcome = take_lines(run, block)
    return INTERRUPTED if outcome == STOPPED else FOR_SEARCHER if outcome == ONLY_SEARCHER else GO_ON


@kernel
def _search_whole(run: Run, held: int) -> int:
    """A file that a multiline query has chosen, as one block."""
    task, matching = run.task, run.matching
    # The job has paid for one block of it.
    if must_stop(matching, WHOLE_BYTE_WORK * task.size):
        return INTERRUPTED
    length, chooser = load_whole(run.terms, task, run.scratch, held), matching.query
    if length < 0:
        return FOR_SEARCHER
    task.work += length
    matching.query = query_at(chooser, 0).across
    outcome = _take_marked(run, (length, 0, 1), mark_whole(run, length))
    if run.terms.is_one_line:
        task.matched_lines = min(task.matched_lines, 1)
    matching.query = chooser
    return FILE_IS_OVER if outcome == GO_ON else outcome


@kernel
def _search_block(run: Run, block: Block, groups: int) -> int:
    task, scratch, length = run.task, run.scratch, block[0]
    if length <= 0:
        return FOR_SEARCHER if length else GO_ON
    last = length - (bytes_at(scratch.text)[length - 1] == LINE_FEED)
    if run.terms.crlf and bytes_at(scratch.text)[length - 1] == RETURN:
        return FOR_SEARCHER  # The frame's line feed would make a line end of it.
    task.work += length
    outcome = 0
    if groups:
        outcome = mark_matching_lines(
            run.matching, groups, task.segment, task.block, scratch.text, last, run.batch.marks
        )
    if outcome == ONLY_SEARCHER and run.terms.is_multiline:
        return _search_whole(run, length)
    return _take_marked(run, block, outcome)


@kernel
def _search_next_block(run: Run) -> int:
    """The next candidate of an indexed file, or the block that its context runs on into."""
    task = run.task
    is_candidate = _has_unit(task) and (
        not task.context_left or unit_at(task.units, task.unit).block == task.block
    )
    groups = 0
    if is_candidate:
        task.block, groups = unit_at(task.units, task.unit).block, unit_at(task.units, task.unit).groups
        _fetch_ahead(run.terms, task)
    elif not task.context_left or task.block == task.block_stop:
        return FILE_IS_OVER
    block = load_indexed(run.terms, task, task.block, run.scratch)
    outcome = _search_block(run, block, groups)
    if outcome == GO_ON:
        task.block += 1
        task.unit += is_candidate
    return outcome


@kernel
def _search_next_piece(run: Run) -> int:
    """A piece starts with those lines of the one before that could yet be shown as context."""
    terms, task, scratch = run.terms, run.task, run.scratch
    if task.offset == task.size:
        return FILE_IS_OVER
    length = read_piece(terms, task, scratch)
    if length == SKIPPED:
        task.size = 0
        return FILE_IS_OVER
    frame(scratch, max(length, 0))
    block = length, task.offset - task.text_start, task.number
    outcome = _search_block(run, block, -1)
    if outcome == GO_ON:
        kept_from = length
        if task.offset + length < task.size and lists_lines(terms, task):
            task.number += count_equal(scratch.text, length, LINE_FEED)
            unlisted = task.number - 1 - task.listed_through
            kept_from, kept = lines_back(scratch.text, 0, length, min(terms.before, unlisted))
            task.number -= kept
        task.offset, task.lead_in = task.offset + kept_from, length - kept_from
    return outcome


@kernel
def _step(run: Run) -> int:
    terms, task, batch = run.terms, run.task, run.batch
    if task.in_file:
        if task.run_end < 0 or (task.matched_lines >= terms.max_count and not task.context_left):
            return FILE_IS_OVER
        if not has_room_for_file(terms, task, batch):
            return BATCH_FULL
        if task.segment:
            return _search_next_block(run)
        return _search_next_piece(run)
    upcoming = unit_at(task.units, task.unit).position + 0 if task.unit < task.unit_count else task.high
    while task.position < upcoming and not (
        terms.selected and bytes_at(terms.selected)[task.position - terms.low]
    ):
        task.position = task.position + 1 if terms.selected else upcoming
    if task.position == task.high:
        return FINISHED
    return _begin_file(run) if has_room_for_file(terms, task, batch) else BATCH_FULL


@entry_point
def probe_part(
    terms: int, task_address: int, matching: int, marks: int, scratch_address: int, stop: int
) -> int:
    """Count the line feeds of a task's open file from its `offset` up to `stop`.

    Returns -1 if a line that starts there may match, or the text is not plain.
    """
    task, scratch, count = task_at(task_address, 0), scratch_at(scratch_address, 0), 0
    while task.offset < stop:
        length = read_piece(terms_at(terms, 0), task, scratch)
        if length <= 0 or task.offset + length == task.size:
            return -1
        frame(scratch, length)
        if mark_matching_lines(matching_at(matching, 0), -1, 0, 0, scratch.text, length - 1, marks):
            clear_marks(marks, length)
            return -1
        count += count_equal(scratch.text, min(length, stop - task.offset), LINE_FEED)
        task.offset += length
    return count


@entry_point
def sift(
    terms_address: int, task_address: int, matching_address: int, batch_address: int, scratch_address: int
) -> int:
    """Go on with a task, adding to the batch, and return why it stopped.

    After FOR_SEARCHER, the file before `task.position` is to be searched line by line, and its lines up to
    `task.released_through` left out. Unless it PAUSED or OPENED_LARGE, the batch must be empty
    at the next call.
    """
    terms, task, matching = (
        terms_at(terms_address, 0),
        task_at(task_address, 0),
        matching_at(matching_address, 0),
    )
    batch, scratch = batch_at(batch_address, 0), scratch_at(scratch_address, 0)
    run, task.work, outcome = Run(terms, task, matching, batch, scratch), 0, GO_ON
    while outcome == GO_ON and task.work < TEXT_PER_CALL:
        outcome = _step(run)
        releases = task.in_file and outcome in (FILE_IS_OVER, BATCH_FULL, AWAITS_TURN)
        if (
            releases
            and (task.matched_lines or task.listed_through)
            and not is_clean_ahead(terms, task, scratch)
        ):
            outcome = FOR_SEARCHER
        if outcome == FILE_IS_OVER:
            has_lines = task.listed_through > 0
            if has_lines or terms.selected or (task.matched_lines and task.detail != TOTAL):
                add_file(terms, task, batch, ENDS)
            batch.total += task.matched_lines
            if not task.segment:
                task.bytes_read += task.size
                task.work += OPENING_BYTES
            _leave_file(task, scratch)
            outcome = GO_ON
        elif outcome == FOR_SEARCHER:
            withdraw_file(task, batch)
            _leave_file(task, scratch)
    close_file(scratch)
    if task.in_file and outcome not in (GO_ON, OPENED_LARGE):
        if batch.line_count > task.first_line:
            add_file(terms, task, batch, 0)
        task.released_through, task.first_room = task.listed_through, task.room
        task.first_line = task.first_span = task.first_byte = 0
    return PAUSED if outcome == GO_ON else outcome
