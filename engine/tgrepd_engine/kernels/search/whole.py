"""Kernels that read a file whole and mark its lines, for a multiline search or under `--null-data`."""

from tgrepd_engine.kernels.files.disk import read_fully
from tgrepd_engine.kernels.files.records import names_at
from tgrepd_engine.kernels.index.blocks import load_block
from tgrepd_engine.kernels.index.records import block_at, document_at, segment_at
from tgrepd_engine.kernels.layout import LINE_FEED, TEXT_BYTES
from tgrepd_engine.kernels.machine import Record, bytes_at, kernel, memchr
from tgrepd_engine.kernels.pattern.marks import clear_marks, mark_every_line
from tgrepd_engine.kernels.pattern.multiline import mark_touched_lines
from tgrepd_engine.kernels.pattern.records import query_at
from tgrepd_engine.kernels.search.lines import frame
from tgrepd_engine.kernels.search.records import Run


@kernel
def load_whole(terms: Record, task: Record, scratch: Record, held: int) -> int:
    """Put the file in progress in the scratch, which has `held` bytes of it. Returns its length, or -1."""
    length: int = task.size - (0 if task.segment else task.text_start)
    if length == held:
        return length
    if length > TEXT_BYTES:
        return -1
    frame(scratch, length)
    if not task.segment:
        is_read = read_fully(task.descriptor, scratch.text, length, task.text_start) == length
        task.clean_to = task.size
        return length if is_read and (terms.nul_is_text or not memchr(scratch.text, 0, length)) else -1
    segment, names = segment_at(task.segment, 0), names_at(terms.names, 0)
    document = document_at(segment.documents, block_at(segment.blocks, task.block).document)
    for number in range(document.first_block, task.block_stop):
        if not load_block(
            segment, number, names, task.position, scratch, block_at(segment.blocks, number).offset
        ):
            return -1
    # Unpacking may write past a block's end.
    frame(scratch, length)
    return length


@kernel
def mark_whole(run: Run, length: int) -> int:
    """As `mark_matching_lines`. A file that is one line has all its line feeds marked, if it is selected."""
    text, marks = run.scratch.text, run.batch.marks
    outcome = mark_touched_lines(run.matching, text, length, marks, run.terms.most_matches)
    if outcome < 0 or run.terms.is_one_line:
        clear_marks(marks, length)
    if outcome >= 0 and run.terms.is_one_line:
        outcome ^= query_at(run.matching.query, 0).invert
        if outcome:
            mark_every_line(text, length - (bytes_at(text)[length - 1] == LINE_FEED), marks)
    return outcome
