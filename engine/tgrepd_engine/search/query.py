"""Packs arms for the kernels, which make a plan, probes and a table of each."""

import ctypes
import struct
from array import array
from functools import lru_cache
from itertools import accumulate

from tgrepd_engine.kernels.index import layout as index_layout
from tgrepd_engine.kernels.index.layout import FOLD
from tgrepd_engine.kernels.pattern import layout
from tgrepd_engine.kernels.pattern.calls import prepare_query
from tgrepd_engine.kernels.pattern.layout import ALL_WEIGHTS
from tgrepd_engine.pattern.arms import EVERY_LINE, MOST_STEPS, Arm, arms_across_lines, arms_of
from tgrepd_engine.pattern.engines.matcher import Matcher
from tgrepd_engine.pattern.steps import CONTINUATIONS, NON_ASCII, SHIFTS, Step
from tgrepd_engine.pattern.syntax.charsets import ASCII, NEWLINE
from tgrepd_engine.pattern.syntax.ranges import bit_runs
from tgrepd_engine.pattern.syntax.tree import Node
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.search.matching import Matching
from tgrepd_engine.search.nfa import Pattern
from tgrepd_engine.search.terms import searches_whole_files
from tgrepd_engine.text.reader import has_shifts, is_utf16
from tgrepd_protocol.search import SearchParams

STEP = struct.Struct("<32s32s2q6B8s2x")
ARM_BYTES = ctypes.sizeof(layout.Arm)
CLAUSES_BYTES = ctypes.sizeof(layout.Clause) * (layout.MOST_CLAUSES + 2)
ZERO = array("b", [0])
MOST_ARMS_PRINTED = 20

# Roughly how many of each byte ALL_WEIGHTS bytes of source hold. Only speed depends on these.
COMMONNESS = {
    1500: b" ",
    500: b"et_",
    300: b"\n\tainorsc",
    150: b"dlpumf0,()\xd0\xd1",
    80: b"ghvb;*-=.ETSARCI" + bytes(range(0xE3, 0xEA)),
    45: b'xkwy/>1"DLMNOP',
    22: b"{}#2:BFGUH3",
    10: b"qz&[]<4568VKXW'",
}
WEIGHTS = [
    next((weight for weight, members in COMMONNESS.items() if byte in members), 5) for byte in range(256)
]
# The bytes that folding leaves alone, and for each choice of fold the weight of all that folds below a byte.
FOLDED = sum(1 << byte for byte in range(256) if byte & FOLD)
WEIGHT_BELOW = {
    0: [0, *accumulate(WEIGHTS)],
    FOLD: [0, *accumulate(WEIGHTS[byte] + WEIGHTS[byte ^ FOLD] if byte & FOLD else 0 for byte in range(256))],
}


def _folded(members: int) -> int:
    return members & FOLDED | (members & ~FOLDED) << FOLD


def _probe(accepts: int) -> int:
    """The one range, with case folded or not, that holds a set and the fewest other bytes; and its weight.

    A range may run on from 255 to 0, so it is all but one of the gaps between the set's members.
    """
    options = []
    for fold, members in ((0, accepts or 1), (FOLD, _folded(accepts or 1))):
        runs, below = bit_runs(members), WEIGHT_BELOW[fold]
        for (low, _), (_, high) in zip(runs, runs[-1:] + runs, strict=False):
            weight = min(below[high + 1] - below[low] + below[-1] * (high < low), ALL_WEIGHTS)
            options.append(weight << layout.WEIGHT_SHIFT | (high - low) % 256 << 24 | low << 16 | fold << 8)
    return min(options)


def _choices(step: Step) -> bytes:
    """No gram of a plan holds a line end, since it could straddle two blocks."""
    members = step.accepts & ASCII if step.odd else step.accepts
    if step.optional or (step.repeats and not step.odd) or members & NEWLINE:
        return b""
    folded = bytes(byte for low, high in bit_runs(_folded(members)) for byte in range(low, high + 1))
    return folded if len(folded) <= layout.WIDEST_CLAUSE else b""


@lru_cache(maxsize=4096)
def _packed(step: Step) -> bytes:
    """As a `layout.Step`."""
    sets = step.accepts.to_bytes(32, "little"), step.repeats.to_bytes(32, "little")
    probes = _probe(step.accepts & ASCII or step.accepts), _probe(step.accepts)
    fixed = (False, False) if step.optional else (not step.repeats & ~CONTINUATIONS, not step.repeats)
    choices = _choices(step)
    return STEP.pack(*sets, *probes, *fixed, step.optional, step.approximate, step.odd, len(choices), choices)


def _arms_for(tree: Node, matcher: Matcher, params: SearchParams, job: Job) -> list[Arm]:
    crosses_lines = matcher.multiline or params.null_data
    arms = arms_of(tree, multiline=crosses_lines, crlf=params.crlf, look_up=not job.quick)
    job.spend(costs.ARM * len(arms))
    if params.crlf and matcher.isolates_lines:
        # Each line is judged without its carriage return, which arms would see.
        arms = [arm._replace(exact=False, gives_spans=False) for arm in arms]
    return arms if params.encoding == "auto" else _for_encoded_text(arms, params.encoding)


def _for_encoded_text(arms: list[Arm], encoding: str) -> list[Arm]:
    """With arms that never match ASCII, but whose plans hold wherever the decoded text may match."""
    if is_utf16(encoding):
        return []
    rows = [[NON_ASCII], [SHIFTS]]
    if not has_shifts(encoding):
        # A run of ASCII in the text is the same run in the file. No other gram is.
        rows = [
            [
                NON_ASCII,
                *(NON_ASCII if step.accepts > ASCII else step for step in arm.steps[: MOST_STEPS - 1]),
            ]
            for arm in arms
            if any(step.accepts > ASCII and _choices(step) for step in arm.steps)
        ]
    return [*arms, *(Arm(steps, exact=True, gives_spans=True) for steps in rows)]


def _pack(arms: list[Arm], record: layout.Query, row_weights: bytes) -> "array[int]":
    """Give a record its arms. Returns the memory that they lie in."""
    outlines: list[int] = []
    steps: list[Step] = []
    for arm in arms:
        outlines += len(arm.steps), *arm[1:]
        steps += arm.steps
    memory = ZERO * ((ARM_BYTES + CLAUSES_BYTES) * len(arms))
    record.arms, record.arm_count = memory.buffer_info()[0], len(arms)
    clauses = record.arms + ARM_BYTES * len(arms)
    prepare_query(record, bytes(outlines), b"".join(map(_packed, steps)), clauses, row_weights)
    return memory


class Query:
    """Owns the memory behind a `layout.Query`, and prints as its plan.

    `row_weights` says, in 32 bits each, how many blocks of the index each signature row marks. Where lines
    cannot be judged alone, the query only says which files must be searched whole. It may then
    look for a `part` of the pattern.
    """

    def __init__(
        self, matcher: Matcher, params: SearchParams, row_weights: bytes, job: Job, part: Node | None = None
    ) -> None:
        only_chooses_files = matcher.multiline or params.null_data
        takes_all = only_chooses_files and params.invert_match
        arms = [Arm(EVERY_LINE, True)] if takes_all else _arms_for(part or matcher.tree, matcher, params, job)
        self.record = layout.Query(
            invert=params.invert_match and not takes_all,
            only_chooses_files=only_chooses_files,
            crlf=params.crlf,
            decodes=params.encoding != "auto",
        )
        self._memory = _pack(arms, self.record, row_weights)
        finder = self.record
        if searches_whole_files(params, matcher):
            finder = layout.Query(invert=params.invert_match, decodes=self.record.decodes)
            self._across = finder, _pack(arms_across_lines(matcher.tree, not job.quick), finder, row_weights)
            self.record.across = ctypes.addressof(finder)
        self.pattern = Pattern(matcher, job)
        if params.replace is not None:
            self.pattern.lend_template(finder, params.replace.encode(errors="surrogateescape"))

    def matching(self) -> Matching:
        """What one thread needs to match with. Use it in a `with`."""
        return Matching.borrow().begin(self.record, self.pattern)

    def __str__(self) -> str:
        arms = (layout.Arm * self.record.arm_count).from_buffer(self._memory)
        plans = [
            " ".join(map(_clause_text, (layout.Clause * arm.clause_count).from_address(arm.clauses))) or "ALL"
            for arm in arms[:MOST_ARMS_PRINTED]
        ]
        return " OR ".join(plans + ["..."] * (len(arms) > MOST_ARMS_PRINTED)) or "NONE"


def _clause_text(clause: layout.Clause) -> str:
    facts = {index_layout.HAS_NON_ASCII: "non-ascii", index_layout.HAS_ODD_PARTNER: "odd-case"}
    texts = [
        facts.get(gram) or repr(gram.to_bytes(4, "little").rstrip(b"\0").replace(b"\x7f", b"_"))[1:]
        for gram in clause.grams[: clause.count]
    ]
    return texts[0] if len(texts) == 1 else f"({'|'.join(texts)})"
