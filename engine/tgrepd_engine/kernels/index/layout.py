"""The records and constants of the index."""

from ctypes import Structure

from tgrepd_engine.kernels.boundary import Address, Int32, record
from tgrepd_engine.kernels.files.layout import Names

# A block grows by whole lines, at least this many bytes at a time, until it has set so many signature rows or
# is so long. Blocks of one length would not do: those of varied text would be candidates for everything.
BLOCK_STEP = 1024
FULL_ROWS = 1330
LONGEST_BLOCK = 16 << 10
# Grams hash to this many signature rows. Two more hold the plan's facts about non-ASCII text.
ROW_BITS = 12
HASHED_ROWS = 1 << ROW_BITS
ROWS = HASHED_ROWS + 2
# ripgrep looks this far for a NUL before it searches anything.
FIRST_READ = 64 << 10

# A document's flags. Any of the first three means that only `Searcher` reads it as ripgrep would.
HAS_BOM = 1
HAS_NUL = 2
HAS_LATE_NUL = 4
# Why a file was not indexed: it changed a moment ago, it cannot be, or Python must transcode it first.
TOO_RECENT = 8
REFUSED = 16
IS_UTF16 = 32

# In place of a unit's segment: read the whole file, or leave it to `Searcher`.
READ_WHOLE = -1
FOR_SEARCHER = -2

# The index sets this bit in every byte of a gram, which folds ASCII case, and a few other pairs harmlessly.
FOLD = 0x20
# Two facts about a block. No gram has these numbers, since none is so short.
HAS_NON_ASCII = 0
HAS_ODD_PARTNER = 1


@record
class Block(Structure):
    offset: int = 0
    first_line: int = 0
    document: Int32 = 0
    length: Int32 = 0


@record
class Document(Structure):
    """One version of one file. `key` mixes the stamp with the path."""

    key: int = 0
    stamp: int = 0
    size: int = 0
    first_block: Int32 = 0
    block_count: Int32 = 0
    flags: int = 0


@record
class Segment(Structure):
    """A batch of documents. Row r of the signatures is `words` 64-bit words, with one bit a block.

    Block b's LZ4 text is `packed[packed_starts[b]:packed_starts[b + 1]]`, if that is not empty. `positions`
    maps each document to its file in a table, or to -1; all lie from `lowest` to `highest`.
    """

    signatures: Address = 0
    words: int = 0
    block_count: int = 0
    blocks: Address = 0
    documents: Address = 0
    packed: Address = 0
    packed_starts: Address = 0
    positions: Address = 0
    lowest: int = 0
    highest: int = 0


@record
class Build(Structure):
    """A segment being built. Its signatures are still turned round: ROWS words for each 64 blocks.

    `seen` has a byte for each row, and gathers the signature of the current block.
    """

    names: Names
    segment: Segment
    now: int = 0
    largest_packed: int = 0
    packed_room: int = 0
    scratch: Address = 0
    seen: Address = 0
    hashes: Address = 0
    transcoded: int = 0


@record
class Unit(Structure):
    """A candidate block. Bit g of `groups` is set if it may match an arm whose number is g modulo 64."""

    position: Int32 = 0
    segment: Int32 = 0
    block: int = 0
    groups: int = 0
