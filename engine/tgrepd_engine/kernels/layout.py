"""The memory that Python and the kernels share. Every pointer is a plain 64-bit address."""

from ctypes import Structure, c_int32, c_int64, c_uint8

# A block grows by whole lines, at least this many bytes at a time, until it has set so many signature rows or
# is so long. Blocks of one length would not do: those of varied text would be candidates for everything.
BLOCK_STEP = 1024
FULL_ROWS = 1330
LONGEST_BLOCK = 16 << 10
# Grams hash to this many signature rows. Two more hold the plan's facts about non-ASCII text.
ROW_BITS = 12
HASHED_ROWS = 1 << ROW_BITS
ROWS = HASHED_ROWS + 2
# The kernels hold no more of one file than this: a longer line, or unindexed file, goes to `Searcher`.
TEXT_BYTES = 32 << 20
# Vector loads may stray this far outside a text.
MARGIN = 256
# ripgrep looks this far for a NUL before it searches anything.
FIRST_READ = 64 << 10
LONGEST_PATH = 8192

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

# A line's flags.
UNSURE = 1
UNTERMINATED = 2
CONTEXT = 4

# How lines are printed. BREAKS puts `--` between groups.
WITH_PATH = 1
WITH_NUMBER = 2
NUL_AFTER_PATH = 4
BREAKS = 8

# In a plan's list of grams: the clause goes on with the next one.
OR_NEXT = 1 << 32


def _words(names: str) -> list[tuple[str, type]]:
    return [(name, c_int64) for name in names.split()]


class Status(Structure):
    """What `stat` says. The stamp hashes size, times and inode, or is 0 if they are too recent to trust."""

    _fields_ = _words("stamp size inode links mode name_hash")


class Names(Structure):
    """Paths, each ended by a NUL, that start at the offsets in `starts` and are opened beneath `base`."""

    _fields_ = _words("base base_length text starts")


class Block(Structure):
    _fields_ = [
        *_words("offset first_line"),
        ("document", c_int32),
        ("length", c_int32),
    ]


class Document(Structure):
    """One version of one file. `key` mixes the stamp with the path."""

    _fields_ = [
        *_words("key stamp size"),
        ("first_block", c_int32),
        ("block_count", c_int32),
        ("flags", c_int64),
    ]


class Segment(Structure):
    """A batch of documents. Row r of the signatures is `words` 64-bit words, with one bit a block.

    Block b's LZ4 text is `packed[packed_starts[b]:packed_starts[b + 1]]`, if that is not empty. `positions`
    maps each document to its file in a table, or to -1; all lie from `lowest` to `highest`.
    """

    _fields_ = _words(
        "signatures words block_count blocks documents packed packed_starts positions lowest highest"
    )


class Build(Structure):
    """A segment being built. Its signatures are still turned round: ROWS words for each 64 blocks.

    `seen` has a byte for each row, and gathers the signature of the current block.
    """

    _fields_ = [
        ("names", Names),
        ("segment", Segment),
        *_words("now largest_packed packed_room scratch seen hashes transcoded"),
    ]


class Step(Structure):
    _fields_ = [("accepts", c_int64 * 4), ("repeats", c_int64 * 4), ("optional", c_int64)]


class Arm(Structure):
    """An arm's steps and plan, and two sets of three probes: for ASCII text, then for any.

    A probe is four bytes: it passes the byte at `offset` in a run if `low <= byte | fold <= low + span`.
    Each `lead` is how many bytes of a match come before the probed run, or -1 if that varies.
    """

    _fields_ = [
        *_words("first_step step_count first_gram gram_count exact loose ascii_lead any_lead"),
        ("probes", c_uint8 * 24),
    ]


class Automaton(Structure):
    """An arm's steps, by byte: bit i of `accepts[byte]` says that step i takes it."""

    _fields_ = [
        ("accepts", c_int64 * 256),
        ("repeats", c_int64 * 256),
        *_words("optional before_optional last_optional final"),
    ]


class Unit(Structure):
    """A candidate block. Bit g of `groups` is set if it may match an arm whose number is g modulo 64."""

    _fields_ = [("position", c_int32), ("segment", c_int32), *_words("block groups")]


class Found(Structure):
    """A file with matches: `sure` lines for certain, and `line_count` in the output. -1 is for `Searcher`."""

    _fields_ = _words("position unit sure line_count")


class Line(Structure):
    """A line in the output text, where it ends in a line feed even if it is UNTERMINATED."""

    _fields_ = [
        *_words("number offset"),
        *[(name, c_int32) for name in ("start", "end", "position", "flags")],
    ]


class Query(Structure):
    _fields_ = _words("arms arm_count automata grams loose invert skip_binary enough before after")


class Scratch(Structure):
    """One thread's buffers. `hit` and `sure` have a bit for each byte of `text`, set at line ends."""

    _fields_ = _words(
        "text path hit sure found found_count lines line_count line_room output output_used output_room"
        " unsure_count descriptor largest_use"
    )
