"""The records and constants of hits, and of the kernel that finds them."""

from ctypes import Structure

from tgrepd_engine.kernels.boundary import Address, Int32, record

# A line's flags. LEADING context is shown only because a match follows it. A HIDDEN line is a match past a
# binary file's first NUL, which counts but is not printed.
CONTEXT = 1
LEADING = 2
HIDDEN = 4

# A file's flags: it ends in this batch; a NUL ended its search; it has a NUL, and was searched past it.
ENDS = 1
CUT_AT_NUL = 2
BINARY = 4

# How much is wanted of each file: its share of the total, whether it matches, its counts, or its lines too.
TOTAL, PRESENCE, COUNTS, LINES = range(4)

# Why `sift` returned. BATCH_FULL asks for the batch to be emptied. With FOR_SEARCHER, the file in progress is
# not plain enough. AWAITS_TURN: a long line is next, which must not be held by a task that is running ahead.
# OPENED_LARGE: the file in progress is worth `probe_part`'s while.
FINISHED, PAUSED, BATCH_FULL, FOR_SEARCHER, AWAITS_TURN, INTERRUPTED, OPENED_LARGE = range(7)

# A batch is full at about this size, all columns together. One block can take it further.
BATCH_BYTES = 512 << 10
LONG_LINE = 1 << 20
# A file that no index holds is read in pieces of this size, after a first one of ripgrep's size.
PIECE_BYTES = 128 << 10
# The start of a large one is looked through on every core, in parts.
LARGE_FILE, PART_BYTES = 32 << 20, 4 << 20
# `sift` pauses after so much text, so that the job can be checked.
TEXT_PER_CALL = 2 << 20


@record
class File(Structure):
    """A file's part of a batch: the next `line_count` lines. Its path and hyperlink lie in the batch's text.

    `position` is its place among the files searched. The counts are the whole file's, once it ENDS.
    """

    position: int = 0
    path_start: int = 0
    path_end: int = 0
    link_start: int = 0
    link_end: int = 0
    line_count: int = 0
    flags: int = 0
    matched_lines: int = 0
    matches: int = 0
    bytes_searched: int = 0
    nul_offset: int = 0


@record
class Line(Structure):
    """A line in the batch's text, with its line end if it has one. A multiline match is one of these too."""

    number: int = 0
    offset: int = 0
    start: int = 0
    end: int = 0
    first_span: int = 0
    span_stop: int = 0
    flags: int = 0


@record
class Span(Structure):
    """A match, counted from the start of its line; or its replacement, from the start of the batch's text."""

    start: Int32 = 0
    end: Int32 = 0


@record
class Batch(Structure):
    """Hits as they are gathered. Each column has its room and its count. `replacements` parallels `spans`.

    `marks` has a bit for each byte of the text being searched, set at the ends of matching lines.
    """

    files: Address = 0
    file_room: int = 0
    lines: Address = 0
    line_room: int = 0
    spans: Address = 0
    replacements: Address = 0
    span_room: int = 0
    text: Address = 0
    text_room: int = 0
    marks: Address = 0
    file_count: int = 0
    line_count: int = 0
    span_count: int = 0
    text_used: int = 0
    total: int = 0


@record
class Terms(Structure):
    """What `sift` is asked of one set of files. A path prints as `prefix`, then its name from `cut` on.

    `selected` has a byte for each file from `low` on, and is given if files without a match are wanted too.
    With `picks_files`, it leaves each file that has a selected line to the searcher. `max_count` limits
    a file's lines, and `most_matches` its matches in a search that `is_multiline`. In that, a file may also
    be all one line.
    """

    segments: Address = 0
    names: Address = 0
    prefix: Address = 0
    prefix_length: int = 0
    cut: int = 0
    selected: Address = 0
    low: int = 0
    invert: int = 0
    max_count: int = 0
    has_max_count: int = 0
    is_multiline: int = 0
    is_one_line: int = 0
    most_matches: int = 0
    before: int = 0
    after: int = 0
    passthru: int = 0
    replaces: int = 0
    lines_per_file: int = 0
    picks_files: int = 0
    stops_at_nonmatch: int = 0
    crlf: int = 0
    drops_mark: int = 0
    skips_binary: int = 0
    nul_is_text: int = 0


@record
class Task(Structure):
    """How far `sift` has come with `unit_count` units, which are those of the files up to `high`.

    It lists no further line once it has listed more than `room` matching ones.
    """

    units: Address = 0
    unit_count: int = 0
    high: int = 0
    position: int = 0
    detail: int = 0
    room: int = 0
    finds_spans: int = 0
    runs_ahead: int = 0
    unit: int = 0
    # The size of the files that it has read from disk, and how much text the last call searched.
    bytes_read: int = 0
    work: int = 0

    # The file in progress, at `position`.
    in_file: int = 0
    matched_lines: int = 0
    matches: int = 0
    context_left: int = 0
    # Where its last matching line ends, or -1 once a line after that has not matched.
    run_end: int = 0
    # The last line listed, and the last that has left in a batch.
    listed_through: int = 0
    released_through: int = 0
    # Where its lines begin in the batch, and the room that was left then.
    first_line: int = 0
    first_span: int = 0
    first_byte: int = 0
    first_room: int = 0
    # If it is indexed: its segment, and the next block and the end of its document.
    segment: Address = 0
    block: int = 0
    block_stop: int = 0
    # If not: its descriptor, where its text starts and ends, and the next piece's start, lead-in and number.
    descriptor: int = 0
    text_start: int = 0
    size: int = 0
    offset: int = 0
    lead_in: int = 0
    number: int = 0
    # No NUL lies before `clean_to`. ripgrep's buffer could reach `look_ahead` past a line.
    clean_to: int = 0
    look_ahead: int = 0
