"""The records and constants of a query."""

from collections.abc import Sequence
from ctypes import Structure, c_int64, c_uint8, c_uint16, c_uint32
from typing import Annotated

from tgrepd_engine.kernels.boundary import Address, Byte, array_of, record

# A wider choice of grams is true of nearly every block.
WIDEST_CLAUSE = 8
MOST_CLAUSES = 24
# A probe's weight, which is how many of ALL_WEIGHTS bytes of source pass it, lies this far above the probe.
WEIGHT_SHIFT = 40
ALL_WEIGHTS = 10_000
# A unit's `groups` has a bit for each of so many arms. More arms share those bits.
ARM_GROUPS = 64

# In place of an answer: the callback raised, or the file needs the line-by-line searcher.
STOPPED = -1
ONLY_SEARCHER = -2

# What a kernel may ask of Python. See `search.matching`.
POLL, MARK_LINES, FIND_SPANS, REPLACE = range(4)


@record
class Step(Structure):
    """An `arms.Step`. `choices` are the folded bytes that it stands for, if it is exactly one of a few.

    The pairs are for ASCII text, then for any: its probe, and whether it is always one byte wide.
    """

    accepts: Annotated[Sequence[int], array_of(c_int64, 4)] = ()
    repeats: Annotated[Sequence[int], array_of(c_int64, 4)] = ()
    probes: Annotated[Sequence[int], array_of(c_int64, 2)] = ()
    fixed: Annotated[Sequence[int], array_of(c_uint8, 2)] = ()
    optional: Byte = 0
    loose: Byte = 0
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
    least_width: Byte = 0


@record
class Automaton(Structure):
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
    """An arm's plan and automaton, and two sets of three probes: for a loose arm in ASCII text, then for any.

    A probe is four bytes: it passes the byte at `offset` in a run if `low <= byte | fold <= low + span`.
    Each of `leads` is how many bytes of a match come before the probed run, or -1 if that varies.
    """

    clauses: Address
    clause_count: int
    exact: int
    loose: int
    left: int
    right: int
    least_width: int
    leads: Annotated[Sequence[int], array_of(c_int64, 2)]
    probes: Annotated[Sequence[int], array_of(c_uint32, 6)]
    automaton: Automaton


@record
class Query(Structure):
    """If it `gives_spans`, bit i of `starters[byte]` says that a match of arm i may start with that byte."""

    arms: Address = 0
    arm_count: int = 0
    invert: int = 0
    skip_binary: int = 0
    enough: int = 0
    before: int = 0
    after: int = 0
    loose: int = 0
    gives_spans: int = 0
    starters: Annotated[Sequence[int], array_of(c_int64, 256)] = ()
    only_chooses_files: int = 0
    crlf: int = 0


@record
class Matching(Structure):
    """One thread's means of matching a query.

    Kernels add what they do to `work`, in the units of `runtime.costs`, and poll when it passes `patience`.
    The fields from `text` to `room` are the arguments of the question that `callback` is being asked.
    `line_serial` changes whenever the text may have.
    """

    query: Address = 0
    callback: Address = 0
    work: int = 0
    patience: int = 0
    line_serial: int = 0
    text: Address = 0
    length: int = 0
    start: int = 0
    end: int = 0
    target: Address = 0
    room: int = 0
