"""The records and constants of hits."""

from ctypes import Structure

from tgrepd_engine.kernels.boundary import Int32, record

# A line's flags.
UNSURE = 1
UNTERMINATED = 2
CONTEXT = 4


@record
class Found(Structure):
    """A file with matches: `sure` lines for certain, and `line_count` in the output. -1 is for `Searcher`."""

    position: int = 0
    unit: int = 0
    sure: int = 0
    line_count: int = 0


@record
class Line(Structure):
    """A line in the output text, where it ends in a line feed even if it is UNTERMINATED."""

    number: int = 0
    offset: int = 0
    start: Int32 = 0
    end: Int32 = 0
    position: Int32 = 0
    flags: Int32 = 0
