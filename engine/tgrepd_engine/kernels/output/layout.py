"""The records and constants of formats."""

from ctypes import Structure

from tgrepd_engine.kernels.boundary import Address, record

# What an operation does. Its `operand` says where a field of the `Printer` is, or a constant; `extent` is the
# constant's length, or how many operations to skip. A text is two fields: its start, then its end.
(
    END,
    CONSTANT,
    NUMBER,
    TEXT,
    QUOTED,
    BASE64,
    SKIP,
    SKIP_UNLESS_SET,
    SKIP_UNLESS_UTF8,
    SKIP_UNLESS_SPAN,
) = range(10)

# How often a line is written: once; once for each match; or as each match alone.
WHOLE, PER_MATCH, ONLY_MATCHES = range(3)

# The compiled kernel hands its output on in pieces of about this size.
OUTPUT_BYTES = 256 << 10

# What the kernel can ask of Python.
FLUSH, MEASURE_PREVIEW = range(2)


@record
class Operation(Structure):
    code: int = 0
    operand: int = 0
    extent: int = 0


@record
class Printer(Structure):
    """A format, and the state of writing hits in it."""

    operations: Address = 0
    constants: Address = 0
    # Its programs, by their first operations. The first operation of all is an END, so 0 does nothing.
    on_first_line: int = 0
    on_gap: int = 0
    on_match: int = 0
    on_context: int = 0
    on_binary: int = 0
    on_file_end: int = 0
    # These are for the text of a line, which follows `on_match` or `on_context` if it `prints_text`.
    line_end: int = 0
    paint_match: int = 0
    paint_line: int = 0
    unpaint: int = 0
    on_omitted: int = 0
    on_preview: int = 0

    prints_text: int = 0
    repeat: int = 0
    is_multiline: int = 0
    rewrites_lines: int = 0
    paints_matches: int = 0
    max_columns: int = 0
    previews: int = 0
    # The bytes that --trim drops, as a mask; the byte that ends a line; whether a CR before it belongs to it.
    blanks: int = 0
    terminator: int = 0
    crlf: int = 0

    # The record's own address, and how it reaches Python, which sets `stopped` if that goes wrong.
    address: Address = 0
    callback: Address = 0
    stopped: int = 0
    output: Address = 0
    room: int = 0
    used: int = 0
    flushed: int = 0

    # The batch. `work` has room for any one of its lines after replacement, and then for its spans.
    text: Address = 0
    spans: Address = 0
    replacements: Address = 0
    work: Address = 0
    work_spans: Address = 0

    # What programs can print of the file.
    path: Address = 0
    path_end: Address = 0
    link: Address = 0
    link_end: Address = 0
    has_link: int = 0
    has_lines: int = 0
    matched_lines: int = 0
    matches: int = 0
    bytes_searched: int = 0
    bytes_printed: int = 0
    is_cut: int = 0
    is_binary: int = 0
    nul_offset: int = 0

    # Of the line, whose content lacks its line end. A column of 0 is none.
    line: Address = 0
    line_stop: Address = 0
    content: Address = 0
    content_end: Address = 0
    line_number: int = 0
    column: int = 0
    offset: int = 0
    is_context: int = 0
    span_count: int = 0
    # If a format that prints no text has `max_columns`: the bytes of the content that are left out.
    clipped: int = 0
    clipped_before: int = 0
    clipped_after: int = 0
    # Of a preview: how many matches start in the part that is left out, and whether that is other than one.
    matches_left_out: int = 0
    is_plural: int = 0

    # Of the span that SKIP_UNLESS_SPAN has come to, and whether another follows.
    match: Address = 0
    match_end: Address = 0
    replacement: Address = 0
    replacement_end: Address = 0
    match_start_offset: int = 0
    match_end_offset: int = 0
    more_spans: int = 0

    # The line's spans count from `base`. Those from `next_span` to `span_stop` are to be shown.
    base: Address = 0
    line_spans: Address = 0
    first_span: int = 0
    next_span: int = 0
    span_stop: int = 0
    next_offset: int = 0
    # How much had been written when the file began, which is nothing for the first that prints.
    written_before: int = 0

    # Over all the files that have ended. A file that was cut at a NUL has `any_match`, but no `whole_match`.
    rows: int = 0
    files_ended: int = 0
    files_with_any_match: int = 0
    files_with_whole_match: int = 0
    total_matched_lines: int = 0
    total_matches: int = 0
    total_bytes_printed: int = 0
