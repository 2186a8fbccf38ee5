"""The working memory that every subject's kernels share."""

from ctypes import Structure

from tgrepd_engine.kernels.boundary import Address, record

# The kernels hold no more of one file than this: a longer line goes to the searcher.
TEXT_BYTES = 32 << 20
LINE_FEED, RETURN = b"\n\r"
# Vector loads may stray this far outside a text.
MARGIN = 256


@record
class Scratch(Structure):
    """One thread's buffers for a text and a path, and the file that `load_block` has open."""

    text: Address = 0
    path: Address = 0
    descriptor: int = 0
    file_size: int = 0
    largest_use: int = 0
