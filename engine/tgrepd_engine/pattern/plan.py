"""The trigram plan: what a block's signature must hold for an arm to match in it."""

from functools import lru_cache
from itertools import product

from tgrepd_engine.pattern.arms import ASCII, LINE_FEED, Arm, Step

# The index sets this bit in every byte, which folds ASCII case, and a few other pairs harmlessly.
FOLD = 0x20
# Two facts about a block that are numbered like trigrams.
HAS_NON_ASCII = 1 << 24
HAS_ODD_PARTNER = HAS_NON_ASCII + 1
# A wider choice of trigrams is true of nearly every block.
WIDEST_CLAUSE = 8
MOST_CLAUSES = 32

# Any one of these trigrams, each packed with its first byte lowest.
Clause = tuple[int, ...]


class Plan:
    """A block is a candidate for an arm if it meets all that arm's clauses."""

    def __init__(self, arms: list[Arm]) -> None:
        self.clauses = [_clauses(arm.steps) for arm in arms]

    def __str__(self) -> str:
        arms = [" ".join(map(_clause_text, clauses)) or "ALL" for clauses in self.clauses[:20]]
        return " OR ".join(arms + ["..."] * (len(self.clauses) > 20)) or "NONE"


@lru_cache(maxsize=4096)
def _folded(step: Step) -> tuple[int, ...]:
    """The folded bytes that a step stands for, if it is exactly one of a few."""
    members = step.accepts & ASCII if step.odd else step.accepts
    if step.optional or (step.repeats and not step.odd) or members & LINE_FEED or members.bit_count() > 16:
        return ()
    return tuple(sorted({byte | FOLD for byte in range(256) if members >> byte & 1}))


def _clauses(steps: list[Step]) -> list[Clause]:
    folded = list(map(_folded, steps))
    clauses: dict[Clause, None] = {}
    for at, (first, second, third) in enumerate(zip(folded, folded[1:], folded[2:], strict=False)):
        width = len(first) * len(second) * len(third)
        if width == 1:
            clause: Clause = (first[0] | second[0] << 8 | third[0] << 16,)
        elif 0 < width <= WIDEST_CLAUSE:
            clause = tuple(a | b << 8 | c << 16 for a, b, c in product(first, second, third))
        else:
            continue
        if steps[at].odd or steps[at + 1].odd or steps[at + 2].odd:
            clause += (HAS_ODD_PARTNER,)
        clauses[clause] = None
    if any(not (step.optional or step.accepts & ASCII) for step in steps):
        clauses[HAS_NON_ASCII,] = None
    return sorted(clauses, key=len)[:MOST_CLAUSES]


def _clause_text(clause: Clause) -> str:
    names = {HAS_NON_ASCII: "non-ascii", HAS_ODD_PARTNER: "odd-case"}
    texts = [
        names.get(gram) or repr(gram.to_bytes(3, "little").replace(b"\x7f", b"_"))[1:] for gram in clause
    ]
    return texts[0] if len(texts) == 1 else f"({'|'.join(texts)})"
