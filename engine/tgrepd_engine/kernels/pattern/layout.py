"""The records and constants of a query."""

from collections.abc import Sequence
from ctypes import Structure, c_int64, c_uint8, c_uint16, c_uint32
from typing import Annotated

from tgrepd_engine.kernels.boundary import Address, Byte, Int32, array_of, record

# A wider choice of grams is true of nearly every block.
WIDEST_CLAUSE = 8
MOST_CLAUSES = 24
# A probe's weight, which is how many of ALL_WEIGHTS bytes of source pass it, lies this far above the probe.
WEIGHT_SHIFT = 40
ALL_WEIGHTS = 10_000
STRETCH_SHIFT = 32
# A unit's `groups` has a bit for each of so many arms. More arms share those bits.
ARM_GROUPS = 64

# In place of an answer: the callback raised, or the file needs the line-by-line searcher.
STOPPED = -1
ONLY_SEARCHER = -2

# What a kernel may ask of Python. See `search.matching`.
POLL, MAKE_NFA, MARK_LINES, FIND_SPANS, REPLACE = range(5)
# Between kernels: the DFA cannot answer, so Python must.
ONLY_PYTHON = -3
# In place of a match's start: there is none; the arms cannot say, or not in good time.
NO_MATCH, ONLY_DFA = -4, -5

# What it costs to take a byte through an automaton, and to try a link. See `Matching`.
BYTE_WORK, LINK_WORK = 16, 16

# The lines that an NFA serves.
NO_LINES, ASCII_LINES, ALL_LINES = range(3)

# A bit for each assertion. The last six come again, UNICODE_SHIFT higher, for words of Unicode characters.
TEXT_START, TEXT_END, LINE_START, LINE_END, CRLF_START, CRLF_END = (1 << bit for bit in range(6))
WORD, NOT_WORD, WORD_START, WORD_END, WORD_START_HALF, WORD_END_HALF = (1 << bit for bit in range(6, 12))
UNICODE_SHIFT = 6
UNICODE_LOOKS = 0x3F << 12
# Above those, each look-behind has a bit.
FIRST_BEHIND, MOST_BEHINDS = 18, 8
# In place of a byte beyond either end of a text.
NO_BYTE = 256

MOST_STATES = 8192
# A DFA state is a row of so many transitions, in int32, and then its set of the NFA's states.
COLUMNS = 64
MOST_ROWS = 4096
# The DFA reads a line in windows of at most this many bytes.
LONGEST_WINDOW = MOST_ROWS // 4
# Of the byte before a place: the kinds that assertions tell apart.
BYTE_KINDS = 6
TABLE_SLOTS, MEMO_SLOTS = 2 * MOST_ROWS, 1024
# The size of each part of a `DfaCache`.
CACHE_BYTES = {
    "kinds": 2 * (NO_BYTE + 1),
    "columns": BYTE_KINDS * (NO_BYTE + 1),
    "column_keys": 8 * COLUMNS,
    "table": 4 * TABLE_SLOTS,
    "memo": 3 * 8 * MEMO_SLOTS,
    "live": 4 * (LONGEST_WINDOW + 8),
    "seen": 8 * MOST_STATES,
    "path": 4 * MOST_STATES,
    "slots": 4 * MOST_STATES,
    "rows": 1 << 20,
    "checkpoints": 4 << 20,
}


@record
class Step(Structure):
    """A `steps.Step`. `choices` are the folded bytes that it stands for, if it is exactly one of a few.

    The pairs are for ASCII text, then for any: its probe, and whether it is always one byte wide.
    """

    accepts: Annotated[Sequence[int], array_of(c_int64, 4)] = ()
    repeats: Annotated[Sequence[int], array_of(c_int64, 4)] = ()
    probes: Annotated[Sequence[int], array_of(c_int64, 2)] = ()
    fixed: Annotated[Sequence[int], array_of(c_uint8, 2)] = ()
    optional: Byte = 0
    approximate: Byte = 0
    odd: Byte = 0
    choice_count: Byte = 0
    choices: Annotated[Sequence[int], array_of(c_uint8, WIDEST_CLAUSE)] = ()


@record
class Outline(Structure):
    """The rest of an `arms.Arm`."""

    step_count: Byte = 0
    exact: Byte = 0
    gives_spans: Byte = 0
    left: Byte = 0
    right: Byte = 0
    lazy: Byte = 0
    crosses_lines: Byte = 0
    least_width: Byte = 0


@record
class StepTable(Structure):
    """An arm's steps, by byte: bit i of `accepts[byte]` says that step i takes it.

    The arm has matched at its `final` step, and can go on to its `last`. An `anchored` one starts only at
    a line feed.
    """

    optional: int = 0
    before_optional: int = 0
    last_optional: int = 0
    final: int = 0
    last: int = 0
    anchored: int = 0
    accepts: Annotated[Sequence[int], array_of(c_int64, 256)] = ()
    repeats: Annotated[Sequence[int], array_of(c_int64, 256)] = ()


@record
class Clause(Structure):
    """Any one of these grams, each packed with its first byte lowest."""

    weight: int = 0
    count: int = 0
    rows: Annotated[Sequence[int], array_of(c_uint16, WIDEST_CLAUSE + 2)] = ()
    grams: Annotated[Sequence[int], array_of(c_uint32, WIDEST_CLAUSE + 1)] = ()


@record
class Arm(Structure):
    """An arm's plan and table, and its probes (see `machine.lanes_passing`).

    Each pair is for an approximate arm in ASCII text, then for any. Three `probes` look at the most telling
    run of steps that lie at fixed distances, which begins at the step in `run_starts`. Of that run, one of
    `stretches` is the probe that most steps in a row share, with their number at STRETCH_SHIFT. The
    `opening_probes` look at the first run.
    """

    clauses: Address
    clause_count: int
    exact: int
    approximate: int
    left: int
    right: int
    lazy: int
    crosses_lines: int
    least_width: int
    run_starts: Annotated[Sequence[int], array_of(c_int64, 2)]
    stretches: Annotated[Sequence[int], array_of(c_int64, 2)]
    probes: Annotated[Sequence[int], array_of(c_int64, 6)]
    opening_probes: Annotated[Sequence[int], array_of(c_int64, 6)]
    table: StepTable


@record
class Query(Structure):
    """A pattern's arms, and the `parts` of its replacement.

    It is `approximate` if any arm is, and `gives_spans` if all do. If it `only_chooses_files`, a file in
    which an arm matches is searched whole: with the query `across` lines if there is one, and else by the
    searcher. A file that is not ASCII goes to the searcher if the query `decodes`.
    """

    arms: Address = 0
    arm_count: int = 0
    invert: int = 0
    approximate: int = 0
    gives_spans: int = 0
    only_chooses_files: int = 0
    across: Address = 0
    crlf: int = 0
    decodes: int = 0
    parts: Address = 0
    part_count: int = 0
    needs_groups: int = 0


@record
class Part(Structure):
    """A part of the replacement: `length` bytes at `text`, and then `group`, unless that is -1."""

    text: Address = 0
    length: int = 0
    group: int = 0


@record
class State(Structure):
    """A state of an NFA. One without links takes a character of `char_class` and goes to the state before.

    State 0 is the match. A walk through a state notes the place in its `slot`, unless that is -1.
    """

    first_link: Int32 = 0
    link_stop: Int32 = 0
    slot: Int32 = 0
    char_class: Int32 = 0


@record
class Link(Structure):
    """A move that takes no character, where the assertions in `looks` hold.

    A look-ahead's `ahead` is the state that must be live there, or the complement of one that must not be.
    """

    source: Int32 = 0
    target: Int32 = 0
    looks: Int32 = 0
    ahead: Int32 = 0


@record
class CharClass(Structure):
    """`narrow` has a bit for each byte. `ranges` are pairs of int32: the first and last of some code points.

    `takers` is the set of the states that take this class.
    """

    narrow: Annotated[Sequence[int], array_of(c_int64, 4)] = ()
    ranges: Address = 0
    range_count: int = 0
    takers: Address = 0


@record
class Behind(Structure):
    """A look-behind of `length` bytes. `sets` has 256 bits for each, the nearest first."""

    sets: Address = 0
    length: int = 0
    negated: int = 0


@record
class Nfa(Structure):
    """A pattern as a nondeterministic automaton, whose last state is its entry.

    A set of its states is `words` 64-bit words. Links are in the order of their sources, and then best first.
    `looks` has the bit of each assertion that it makes. NFAs of one `serial` may share a DFA.
    """

    serial: int = 0
    states: Address = 0
    state_count: int = 0
    words: int = 0
    links: Address = 0
    link_count: int = 0
    classes: Address = 0
    class_count: int = 0
    behinds: Address = 0
    behind_count: int = 0
    looks: int = 0
    word_ranges: Address = 0
    word_range_count: int = 0
    slot_count: int = 0
    isolates_lines: int = 0
    gives_groups: int = 0


@record
class DfaCache(Structure):
    """What one thread has built of an NFA's DFA, and the line that it is reading. See `dfa`.

    The addresses are of zeroed memory, as large as CACHE_BYTES says.
    """

    kinds: Address = 0
    columns: Address = 0
    column_keys: Address = 0
    table: Address = 0
    memo: Address = 0
    live: Address = 0
    seen: Address = 0
    path: Address = 0
    slots: Address = 0
    rows: Address = 0
    checkpoints: Address = 0
    # A row's length, how much of `rows` is used, and how much there is: all in int32.
    stride: int = 0
    used: int = 0
    room: int = 0
    serial: int = 0
    column_count: int = 0
    window: int = 0
    walks: int = 0
    most_checkpoint_bytes: int = 0
    # The line, what follows it, the places from `first` to `stop` that are read, and those that `live` holds.
    line: Address = 0
    length: int = 0
    end_byte: int = 0
    first: int = 0
    stop: int = 0
    low: int = 0
    high: int = 0


@record
class Matching(Structure):
    """One thread's means of matching a query.

    Kernels add what they do to `work`, in the units of `runtime.costs`, and poll when it passes `patience`.
    The fields from `text` to `room` are the arguments of the question that `callback` is being asked.
    `line_serial` changes whenever the text may have. An `nfa` and a `cache` come on request: `asked` says
    for which lines one has been asked, and `served` for which there is one. `steps_left` is how long the
    arms may go on looking for a text's spans.
    """

    query: Address = 0
    callback: Address = 0
    work: int = 0
    patience: int = 0
    nfa: Address = 0
    cache: Address = 0
    asked: int = 0
    served: int = 0
    line_serial: int = 0
    steps_left: int = 0
    text: Address = 0
    length: int = 0
    start: int = 0
    end: int = 0
    target: Address = 0
    room: int = 0
