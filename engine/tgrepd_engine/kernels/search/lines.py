"""Kernels that turn the marked lines of a block into counts, or into listed lines with spans and context.

The block is `scratch.text`, between two line feeds, and a tuple describes it: its length, its offset in the
file, and the number of its first line. These kernels return 0, or a negative constant of the pattern's.
"""

from tgrepd_engine.kernels.files.records import names_at
from tgrepd_engine.kernels.index.blocks import load_block
from tgrepd_engine.kernels.index.records import block_at, segment_at
from tgrepd_engine.kernels.layout import LINE_FEED
from tgrepd_engine.kernels.machine import (
    LANES,
    Record,
    bytes_at,
    count_bits,
    count_equal,
    first_lanes,
    kernel,
    lanes_equal,
    leading_zeros,
    line_end,
    line_start,
    lowest_bit,
    words_at,
)
from tgrepd_engine.kernels.pattern.layout import ONLY_SEARCHER
from tgrepd_engine.kernels.pattern.looks import has_bit, is_continuation
from tgrepd_engine.kernels.pattern.marks import clear_marks
from tgrepd_engine.kernels.pattern.spans import find_spans
from tgrepd_engine.kernels.search.batch import add_line, add_spans
from tgrepd_engine.kernels.search.layout import CONTEXT, LEADING, LINES
from tgrepd_engine.kernels.search.records import Run
from tgrepd_engine.text.kinds import LOOK_AHEAD

Block = tuple[int, int, int]


@kernel
def frame(scratch: Record, length: int) -> None:
    bytes_at(scratch.text)[-1] = bytes_at(scratch.text)[length] = LINE_FEED
    scratch.largest_use = max(scratch.largest_use, length)


@kernel
def load_indexed(terms: Record, task: Record, number: int, scratch: Record) -> Block:
    """A block of the file in progress. Its length is -1 if it cannot be had."""
    segment = segment_at(task.segment, 0)
    block = block_at(segment.blocks, number)
    if not load_block(segment, number, names_at(terms.names, 0), task.position, scratch, 0):
        return -1, 0, 0
    frame(scratch, block.length + 0)
    return block.length + 0, block.offset, block.first_line


@kernel
def lists_lines(terms: Record, task: Record) -> bool:
    return bool(task.detail == LINES and task.room >= 0 and task.matched_lines < terms.lines_per_file)


@kernel
def lines_back(text: int, floor: int, at: int, count: int) -> tuple[int, int]:
    """The start of up to `count` lines that end at `at`, none below `floor`, and how many they are."""
    taken = 0
    while taken < count and at > floor:
        at, taken = line_start(text, at - 1), taken + 1
    return at, taken


@kernel
def _end_of_matches(batch: Record, text: int, block: Block, end: int) -> int:
    """The last line feed of the multiline matches that touch, from a marked one on. They make one row."""
    while end + 1 < block[0] and has_bit(batch.marks, line_end(text, end + 1)):
        end = line_end(text, end + 1)
    return end


@kernel
def _add_row_spans(run: Run, block: Block, start: int, end: int) -> int:
    # ripgrep drops an empty match at the end of a line that has no line end.
    line, length = run.scratch.text + start, min(end + 1, block[0]) - start
    if not run.terms.is_multiline:
        return add_spans(run, line, end - start, length)
    data, seen = bytes_at(line), min(length + LOOK_AHEAD, block[0] - start)
    if is_continuation(data[0]):
        return ONLY_SEARCHER
    hidden, data[seen] = data[seen], LINE_FEED
    count = add_spans(run, line, seen, length)
    data[seen] = hidden
    return count


@kernel
def _list_line(run: Run, block: Block, start: int, end: int, flags: int) -> int:
    """List a line as the next. Returns where the one after it starts."""
    terms, task = run.terms, run.task
    length, spans = min(end + 1, block[0]) - start, 0
    # Context holds matches only when the search is inverted.
    if task.finds_spans and (terms.invert if flags else terms.is_multiline or not terms.invert):
        spans = _add_row_spans(run, block, start, end)
        if spans < 0:
            return spans
        task.matches += 0 if flags else spans
    added = add_line(terms, task, run.batch, run.scratch.text + start, length, block[1] + start, spans, flags)
    if terms.is_multiline:
        task.listed_through += count_equal(run.scratch.text + start, end - start, LINE_FEED)
    return end + 1 if added else ONLY_SEARCHER


@kernel
def _list_leading(run: Run, block: Block, start: int, stop: int) -> int:
    while 0 <= start < stop:
        start = _list_line(run, block, start, line_end(run.scratch.text, start), CONTEXT | LEADING)
    return min(start, 0)


@kernel
def _list_earlier_blocks(run: Run, first: int) -> int:
    """List the lines from number `first` up to `task.block`, and load that block again."""
    task = run.task
    blocks, number = segment_at(task.segment, 0).blocks, task.block - 1
    while block_at(blocks, number).first_line > first:
        number -= 1
    task.listed_through = first - 1
    while True:
        block = load_indexed(run.terms, task, number, run.scratch)
        if block[0] < 0 or number == task.block:
            return ONLY_SEARCHER if block[0] < 0 else 0
        count = block_at(blocks, number + 1).first_line - task.listed_through - 1
        start, _ = lines_back(run.scratch.text, 0, block[0], count)
        failure = _list_leading(run, block, start, block[0])
        if failure:
            return failure
        number += 1


@kernel
def _pass_context(run: Run, block: Block, at: int, stop: int) -> int:
    """Take what is due of the last match's context, between `at` and `stop`. Returns where that ends."""
    task = run.task
    while task.context_left and 0 <= at < stop:
        task.context_left -= 1
        if lists_lines(run.terms, task):
            at = _list_line(run, block, at, line_end(run.scratch.text, at), CONTEXT)
        else:
            at = line_end(run.scratch.text, at) + 1
    return at


@kernel
def _count_spans(run: Run, block: Block, start: int, end: int) -> int:
    terms, batch = run.terms, run.batch
    if terms.invert and not terms.is_multiline:
        return 1
    if end < block[0] and not terms.is_multiline:
        return int(find_spans(run.matching, run.scratch.text + start, end - start, 0, 0))
    first_span, first_byte = batch.span_count, batch.text_used
    count = _add_row_spans(run, block, start, end)
    batch.span_count, batch.text_used = first_span, first_byte
    return count


@kernel
def _take_match(run: Run, block: Block, floor: int, start: int, end: int, number: int) -> int:
    """Take the row at `start`, with the context that leads up to it from `floor` on. Returns its end."""
    terms, task, text = run.terms, run.task, run.scratch.text
    if terms.is_multiline and not terms.invert:
        end = _end_of_matches(run.batch, text, block, end)
    if lists_lines(terms, task):
        first = max(number - terms.before, task.listed_through + 1)
        if first < block[2]:
            failure = _list_earlier_blocks(run, first)
            if failure:
                return failure
        lead, count = lines_back(text, floor, start, number - first)
        task.listed_through = number - count - 1
        failure = _list_leading(run, block, lead, start) if count else 0
        if failure:
            return failure
        task.room -= 1
        following = _list_line(run, block, start, end, 0)
        if following < 0:
            return following
    elif task.finds_spans:
        count = _count_spans(run, block, start, end)
        if count < 0:
            return count
        task.matches += max(count, 1)
    # Past the limit, a line of context that matches counts as a match, and extends nothing.
    task.context_left = terms.after if task.matched_lines < terms.max_count else task.context_left - 1
    return end + 1


@kernel
def _needs_each_line(terms: Record, task: Record) -> bool:
    if lists_lines(terms, task) or terms.stops_at_nonmatch or (task.finds_spans and task.detail != LINES):
        return True
    return bool(terms.after and terms.has_max_count)


@kernel
def take_lines(run: Run, block: Block) -> int:
    """Take the selected lines of a block, and clear its marks."""
    terms, task = run.terms, run.task
    text, marks, length = run.scratch.text, words_at(run.batch.marks), block[0]
    last = length - (bytes_at(text)[length - 1] == LINE_FEED)
    # The lines before `passed` have been dealt with. A word opens in the line at `opening`, number `first`.
    passed, opening, first = 0, 0, block[2]
    for word in range(last // LANES + 1):
        ends, feeds = marks[word], lanes_equal(text + LANES * word, LINE_FEED)
        if terms.invert:
            ends = feeds & first_lanes(last + 1 - LANES * word) & ~ends
        while ends and passed >= 0:
            if not _needs_each_line(terms, task):
                task.matched_lines = min(task.matched_lines + count_bits(ends), terms.max_count)
                task.context_left = 0
                break
            end, earlier = LANES * word + lowest_bit(ends), feeds & (ends & -ends) - 1
            start = LANES * (word + 1) - leading_zeros(earlier) if earlier else opening
            passed = _pass_context(run, block, passed, start)
            is_past_limit = task.matched_lines >= terms.max_count
            if passed < 0 or (is_past_limit and (terms.passthru or not task.context_left)):
                break
            if terms.stops_at_nonmatch:
                if task.matched_lines and task.run_end != block[1] + start:
                    task.run_end = -1
                    break
                task.run_end = block[1] + end + 1
            if passed <= start:
                number = first + count_bits(earlier)
                passed = _take_match(run, block, passed, start, end, number)
            task.matched_lines += 1
            ends &= ends - 1
        opening = LANES * (word + 1) - leading_zeros(feeds) if feeds else opening
        first += count_bits(feeds)
    clear_marks(run.batch.marks, last)
    return min(_pass_context(run, block, passed, length), 0)
