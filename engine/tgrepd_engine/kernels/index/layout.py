"""The records and constants of the index."""

from ctypes import Structure, sizeof

from tgrepd_engine.kernels.boundary import Address, Int32, record
from tgrepd_engine.kernels.files.layout import Names
from tgrepd_engine.kernels.layout import TEXT_BYTES

# A block grows by whole lines, at least this many bytes at a time, until it has set so many signature rows or
# is so long. Blocks of one length would not do: those of varied text would be candidates for everything.
BLOCK_STEP = 1024
FULL_ROWS = 1330
LONGEST_BLOCK = 16 << 10
# Grams hash to this many signature rows. Two more hold the plan's facts about non-ASCII text.
ROW_BITS = 12
HASHED_ROWS = 1 << ROW_BITS
ROWS = HASHED_ROWS + 2

# A file is read in pieces of whole lines. One ends soon after this many bytes, unless the file does first.
PIECE_BYTES = 2 << 20
MOST_PIECES = 1024
# A piece's outcome: it is its file's last, or is not; or it is no text, and says why there is none.
# A negative outcome is minus an `errno`.
LAST, CONTINUED, TOO_RECENT, LINE_TOO_LONG = range(4)
# Zeros follow each piece, since the kernels that hash it read on past its end.
PIECE_PADDING = 64
# A piece's digest has a head of three words, then four for each chunk of its text.
DIGEST_CHUNK = 4096
DIGEST_HEAD_BYTES, DIGEST_CHUNK_BYTES = 24, 32
# The secret behind digests is two runs of this many words, each below 2**32.
KEY_WORDS = DIGEST_CHUNK // 8 + 3
# All that one call of `read_pieces` can write.
PIECES_TEXT_ROOM = PIECE_BYTES + TEXT_BYTES + PIECE_PADDING
PIECES_DIGEST_ROOM = (
    MOST_PIECES * (DIGEST_HEAD_BYTES + DIGEST_CHUNK_BYTES)
    + PIECES_TEXT_ROOM // DIGEST_CHUNK * DIGEST_CHUNK_BYTES
)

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
    """Whole lines of a document. They start at `offset` in its text, and at `source` in its files."""

    offset: int = 0
    source: int = 0
    first_line: int = 0
    document: Int32 = 0
    length: Int32 = 0


BLOCK_RECORD_BYTES = sizeof(Block)


@record
class Document(Structure):
    """One content, whichever files hold it: their text up to its first NUL, and their kind in `flags`."""

    id_low: int = 0
    id_high: int = 0
    size: int = 0
    first_block: Int32 = 0
    block_count: Int32 = 0
    flags: int = 0


@record
class Segment(Structure):
    """A batch of documents, as one table of files sees it.

    Row r of the signatures is `words` 64-bit words, with a bit set for each block that *lacks* the row. So
    zeros, which is what a damaged file mostly reads as, add candidates and hide none. If the signatures are
    mapped, `descriptor` is their file, which is sound while it keeps its size and modification time.

    Block b's LZ4 text is `packed[packed_starts[b]:packed_starts[b + 1]]`, if that is not empty.

    `positions` gives each document's first file, `next_positions` each file's next with the same document,
    and both end in -1. All lie from `lowest` to `highest`. `stamps` are the files' when they were read.
    """

    signatures: Address = 0
    words: int = 0
    block_count: int = 0
    blocks: Address = 0
    documents: Address = 0
    descriptor: int = 0
    file_size: int = 0
    file_time: int = 0
    is_damaged: int = 0
    packed: Address = 0
    packed_starts: Address = 0
    positions: Address = 0
    next_positions: Address = 0
    stamps: Address = 0
    lowest: int = 0
    highest: int = 0


@record
class Piece(Structure):
    """Some text of the file at `position`. `offset` and `source` are as in a block.

    Its digest ends at `digest_end`. Whoever indexes or caches it sets `document`.
    """

    position: int = 0
    outcome: int = 0
    stamp: int = 0
    file_size: int = 0
    flags: int = 0
    text: Address = 0
    length: int = 0
    offset: int = 0
    source: int = 0
    digest_end: int = 0
    document: int = 0


@record
class Reader(Structure):
    """Reads the files of `names` in turn. `upcoming` is the next piece, whose file `descriptor` may be.

    A file that changed just before `now` is left unread. `path` is as in a scratch.
    """

    names: Names
    upcoming: Piece
    count: int = 0
    now: int = 0
    descriptor: int = 0
    key: Address = 0
    path: Address = 0
    text: Address = 0
    digests: Address = 0
    pieces: Address = 0


@record
class Build(Structure):
    """Blocks being made. Their signatures are still turned round: ROWS words for each 64 blocks.

    `seen` has a byte for each row, and gathers the signature of the current block, which starts at `line`.
    """

    signatures: Address = 0
    blocks: Address = 0
    block_count: int = 0
    block_room: int = 0
    line: int = 0
    seen: Address = 0
    hashes: Address = 0


@record
class Unit(Structure):
    """A candidate block. Bit g of `groups` is set if it may match an arm whose number is g modulo 64."""

    position: Int32 = 0
    segment: Int32 = 0
    block: int = 0
    groups: int = 0
