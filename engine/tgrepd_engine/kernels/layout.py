"""The working memory that every subject's kernels share."""

from ctypes import Structure

from tgrepd_engine.kernels.boundary import Address, record

# The kernels hold no more of one file than this: a longer line, or unindexed file, goes to `Searcher`.
TEXT_BYTES = 32 << 20
# Vector loads may stray this far outside a text.
MARGIN = 256


@record
class Scratch(Structure):
    """One thread's buffers. `hit` and `sure` have a bit for each byte of `text`, set at line ends.

    `total` is the sum of the `sure` lines found, and `deferred_count` the files left to `Searcher`.
    """

    text: Address = 0
    path: Address = 0
    hit: Address = 0
    sure: Address = 0
    found: Address = 0
    found_count: int = 0
    lines: Address = 0
    line_count: int = 0
    line_room: int = 0
    output: Address = 0
    output_used: int = 0
    output_room: int = 0
    unsure_count: int = 0
    total: int = 0
    deferred_count: int = 0
    descriptor: int = 0
    largest_use: int = 0
