"""Kernels that read a file which no index holds, a piece at a time. Each piece ends at a line end."""

from tgrepd_engine.kernels.files.disk import open_file, read_fully
from tgrepd_engine.kernels.files.records import names_at
from tgrepd_engine.kernels.index.text import byte_order_mark
from tgrepd_engine.kernels.layout import LINE_FEED, TEXT_BYTES
from tgrepd_engine.kernels.machine import Record, bytes_at, c_close, kernel, line_start, memchr
from tgrepd_engine.kernels.search.layout import PIECE_BYTES
from tgrepd_engine.text.kinds import FIRST_READ, HAS_BOM, MARK_SIZE

# ripgrep's buffer triples until it holds a line, so it is shorter than so many pieces that held that line.
BUFFER_PIECES = 4
# In place of a piece's length: only the searcher reads this file as ripgrep does; it is to be passed over.
NOT_PLAIN, SKIPPED = -1, -2


@kernel
def open_pieces(terms: Record, task: Record, scratch: Record) -> bool:
    task.descriptor, _, task.size = open_file(names_at(terms.names, 0), task.position, scratch.path, 0)
    task.text_start = task.offset = task.lead_in = task.clean_to = task.look_ahead = 0
    task.number = 1
    # Files in /proc claim to be empty.
    return bool(task.descriptor >= 0 and (task.size or not read_fully(task.descriptor, scratch.text, 1, 0)))


@kernel
def close_pieces(task: Record) -> None:
    if task.descriptor >= 0:
        c_close(task.descriptor)
        task.descriptor = -1


@kernel
def read_piece(terms: Record, task: Record, scratch: Record) -> int:
    """Put the piece at `task.offset` in the scratch, and return its length. It goes past the lead-in."""
    text, held = scratch.text, 0
    wanted = max(PIECE_BYTES, 2 * task.lead_in) if task.offset else FIRST_READ
    bytes_at(text)[-1] = LINE_FEED
    while True:
        more = min(wanted, task.size - task.offset, TEXT_BYTES) - held
        if not more or read_fully(task.descriptor, text + held, more, task.offset + held) != more:
            return NOT_PLAIN
        is_first = task.offset + held == 0
        mark = byte_order_mark(text, more) if is_first else 0
        if mark:
            if mark != HAS_BOM or not terms.drops_mark:
                return NOT_PLAIN
            task.text_start = task.offset = MARK_SIZE
            if task.size == MARK_SIZE:
                return 0
            continue
        if not terms.nul_is_text and memchr(text + held, 0, more):
            # ripgrep does search a line that ends within its first, short read.
            is_unsearched = is_first and not memchr(text, LINE_FEED, min(more, MARK_SIZE))
            return SKIPPED if is_unsearched and terms.skips_binary else NOT_PLAIN
        held += more
        scratch.largest_use = max(scratch.largest_use, held)
        task.clean_to = max(task.clean_to, task.offset + held)
        task.look_ahead = max(task.look_ahead, BUFFER_PIECES * held)
        length: int = held if task.offset + held == task.size else line_start(text, held)
        if length > task.lead_in:
            return length
        wanted = 2 * held


@kernel
def is_clean_ahead(terms: Record, task: Record, scratch: Record) -> bool:
    """Whether what was found so far stands. ripgrep drops the lines that share a buffer with a NUL."""
    if task.descriptor < 0 or terms.nul_is_text:
        return True
    # For files without a match, it reads each file to its end.
    stop = task.size if terms.selected else min(task.offset + task.lead_in + task.look_ahead, task.size)
    while task.clean_to < stop:
        length = min(stop - task.clean_to, PIECE_BYTES)
        if read_fully(task.descriptor, scratch.text, length, task.clean_to) != length:
            return False
        if memchr(scratch.text, 0, length):
            return False
        task.clean_to += length
    return True
