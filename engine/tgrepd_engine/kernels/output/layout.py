"""The records and constants of formats."""

from ctypes import Structure

from tgrepd_engine.kernels.boundary import record

# How lines are printed. BREAKS puts `--` between groups.
WITH_PATH = 1
WITH_NUMBER = 2
NUL_AFTER_PATH = 4
BREAKS = 8

# `write_rows` stops at a longer line, and after so much output. One more row may be 30 times its line.
LONGEST_ROW_LINE = 64 << 10
ROWS_PER_CALL_BYTES = 256 << 10
ROWS_ROOM = 4 << 20


@record
class Rows(Structure):
    """The progress of writing the lines from `next` to `stop` as rows, with `room` for so many matches.

    Each call sets the last three afresh. `overflowed` says that it stopped for want of room.
    """

    stop: int = 0
    prefix_length: int = 0
    cut: int = 0
    one_per_file: int = 0
    last_position: int = 0
    room: int = 0
    next: int = 0
    last_number: int = 0
    context_through: int = 0
    overflowed: int = 0
    count: int = 0
    matches: int = 0
    without_spans: int = 0
