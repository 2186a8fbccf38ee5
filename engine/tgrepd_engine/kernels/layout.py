"""The memory that Python and the kernels share. Every pointer is a plain 64-bit address."""

from ctypes import Structure, c_int32, c_int64, c_uint8, c_uint16, c_uint32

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

# An entry's kind. Only a LISTED directory has its contents in the catalogue.
FILE, LINK, SPECIAL, UNLISTED, LISTED = range(5)
# What a selection makes of an entry: a file in scope, or an UNLISTED directory in scope.
SELECTED, TO_WALK = 1, 2

# The index sets this bit in every byte of a gram, which folds ASCII case, and a few other pairs harmlessly.
FOLD = 0x20
# Two facts about a block. No gram has these numbers, since none is so short.
HAS_NON_ASCII = 0
HAS_ODD_PARTNER = 1
# A wider choice of grams is true of nearly every block.
WIDEST_CLAUSE = 8
MOST_CLAUSES = 24
# A probe's weight, which is how many of ALL_WEIGHTS bytes of source pass it, lies this far above the probe.
WEIGHT_SHIFT = 40
ALL_WEIGHTS = 10_000

# `write_rows` stops at a longer line, and after so much output. One more row may be 30 times its line.
LONGEST_ROW_LINE = 64 << 10
ROWS_PER_CALL_BYTES = 256 << 10
ROWS_ROOM = 4 << 20


def _words(names: str) -> list[tuple[str, type]]:
    return [(name, c_int64) for name in names.split()]


def _bytes(names: str) -> list[tuple[str, type]]:
    return [(name, c_uint8) for name in names.split()]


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


class Columns(Structure):
    """Those of a catalogue."""

    _fields_ = _words("kinds verdicts visible depths sizes")


class Step(Structure):
    """An `arms.Step`. `choices` are the folded bytes that it stands for, if it is exactly one of a few.

    The pairs are for ASCII text, then for any: its probe, and whether it is always one byte wide.
    """

    _fields_ = [
        ("accepts", c_int64 * 4),
        ("repeats", c_int64 * 4),
        ("probes", c_int64 * 2),
        ("fixed", c_uint8 * 2),
        *_bytes("optional loose odd choice_count"),
        ("choices", c_uint8 * WIDEST_CLAUSE),
    ]


class Outline(Structure):
    """The rest of an `arms.Arm`."""

    _fields_ = _bytes("step_count exact gives_spans left right least_width")


class Automaton(Structure):
    """An arm's steps, by byte: bit i of `accepts[byte]` says that step i takes it.

    The arm has matched at its `final` step, and can go on to its `last`. An `anchored` one starts only at
    a line feed.
    """

    _fields_ = [
        *_words("optional before_optional last_optional final last anchored"),
        ("accepts", c_int64 * 256),
        ("repeats", c_int64 * 256),
    ]


class Clause(Structure):
    """Any one of these grams, each packed with its first byte lowest."""

    _fields_ = [
        *_words("weight count"),
        ("rows", c_uint16 * (WIDEST_CLAUSE + 2)),
        ("grams", c_uint32 * (WIDEST_CLAUSE + 1)),
    ]


class Arm(Structure):
    """An arm's plan and automaton, and two sets of three probes: for a loose arm in ASCII text, then for any.

    A probe is four bytes: it passes the byte at `offset` in a run if `low <= byte | fold <= low + span`.
    Each of `leads` is how many bytes of a match come before the probed run, or -1 if that varies.
    """

    _fields_ = [
        *_words("clauses clause_count exact loose left right least_width"),
        ("leads", c_int64 * 2),
        ("probes", c_uint32 * 6),
        ("automaton", Automaton),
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
    """If it `gives_spans`, bit i of `starters[byte]` says that a match of arm i may start with that byte."""

    _fields_ = [
        *_words("arms arm_count invert skip_binary enough before after loose gives_spans"),
        ("starters", c_int64 * 256),
    ]


class Rows(Structure):
    """The progress of writing the lines from `next` to `stop` as rows, with `room` for so many matches.

    Each call sets the last three afresh. `overflowed` says that it stopped for want of room.
    """

    _fields_ = _words(
        "stop prefix_length cut one_per_file last_position room next last_number context_through overflowed"
        " count matches without_spans"
    )


class Scratch(Structure):
    """One thread's buffers. `hit` and `sure` have a bit for each byte of `text`, set at line ends.

    `total` is the sum of the `sure` lines found, and `deferred_count` the files left to `Searcher`.
    """

    _fields_ = _words(
        "text path hit sure found found_count lines line_count line_room output output_used output_room"
        " unsure_count total deferred_count descriptor largest_use"
    )
