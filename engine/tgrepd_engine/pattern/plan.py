"""The plan: which trigrams and four-grams a block's signature must hold for an arm to match in it."""

from functools import lru_cache

from tgrepd_engine.pattern.arms import Arm, Step
from tgrepd_engine.pattern.charsets import ASCII, NEWLINE

# The index sets this bit in every byte, which folds ASCII case, and a few other pairs harmlessly.
FOLD = 0x20
# Two facts about a block. No gram has these numbers, since none is so short.
HAS_NON_ASCII = 0
HAS_ODD_PARTNER = 1
# A wider choice of grams is true of nearly every block.
WIDEST_CLAUSE = 8
MOST_CLAUSES = 32

# Any one of these grams, each packed with its first byte lowest.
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
    if step.optional or (step.repeats and not step.odd) or members & NEWLINE or members.bit_count() > 16:
        return ()
    return tuple(sorted({byte | FOLD for byte in range(256) if members >> byte & 1}))


def _clauses(steps: list[Step]) -> list[Clause]:
    """The four-grams come first, since they rule out more."""
    fours: list[Clause] = []
    threes: list[Clause] = []
    facts: list[Clause] = []
    # The grams of one, two and three bytes that end at the step before.
    one: Clause = ()
    two = three = one
    since_odd = 4
    for step in steps:
        choices = _folded(step)
        if len(choices) == len(three) == 1:
            byte = choices[0]
            four: Clause = (three[0] | byte << 24,)
            one, two, three = choices, (one[0] | byte << 8,), (two[0] | byte << 16,)
        else:
            four = _longer(three, choices, 24)
            one, two, three = choices, _longer(one, choices, 8), _longer(two, choices, 16)
        since_odd = 0 if step.odd else since_odd + 1
        if four:
            fours.append(four if since_odd >= 4 else (*four, HAS_ODD_PARTNER))
        if three:
            threes.append(three if since_odd >= 3 else (*three, HAS_ODD_PARTNER))
        if not (step.accepts & ASCII or step.optional):
            facts = [(HAS_NON_ASCII,)]
    return list(dict.fromkeys(facts + fours + threes))[:MOST_CLAUSES]


def _longer(grams: Clause, choices: Clause, shift: int) -> Clause:
    if not 0 < len(grams) * len(choices) <= WIDEST_CLAUSE:
        return ()
    return tuple([gram | byte << shift for gram in grams for byte in choices])


def _clause_text(clause: Clause) -> str:
    names = {HAS_NON_ASCII: "non-ascii", HAS_ODD_PARTNER: "odd-case"}
    spelt = [gram.to_bytes(4, "little").rstrip(b"\0").replace(b"\x7f", b"_") for gram in clause]
    texts = [names.get(gram) or repr(text)[1:] for gram, text in zip(clause, spelt, strict=True)]
    return texts[0] if len(texts) == 1 else f"({'|'.join(texts)})"
