"""The steps that arms are made of: sets of bytes, which may repeat."""

from functools import lru_cache, reduce
from operator import or_

from tgrepd_engine.pattern.syntax.charsets import ANY_BYTE, ASCII, NEWLINE, POSIX, RETURN, bit_span
from tgrepd_engine.pattern.syntax.tree import Ranges
from tgrepd_engine.text.kinds import FIRST_SHIFT, LAST_SHIFT


def _mask(members: bytes | range) -> int:
    return sum(1 << byte for byte in set(members))


LINE_ENDS = NEWLINE | RETURN
LEAD_BYTES = _mask(range(0xC2, 0xF5))
CONTINUATIONS = _mask(range(0x80, 0xC0))
WORD = POSIX["word"]
NOT_WORD = ANY_BYTE ^ WORD
# The long s and the Kelvin sign: the only letters outside ASCII whose case partners are inside it.
ODD_PARTNERS = (((0x17F, 0x17F),), ((0x212A, 0x212A),))


class Step:
    """One byte out of `accepts`, then any number out of `repeats`. Each is a 256-bit set.

    A multi-byte character is a lead byte and a repeat of continuation bytes. That admits too much, so an
    `approximate` step is only exact on ASCII. Steps are shared, and compared by identity.
    """

    def __init__(
        self,
        accepts: int,
        repeats: int,
        optional: bool,
        approximate: bool,
        odd: bool,
        wordlike: bool,
        lazy: bool,
    ) -> None:
        self.accepts, self.repeats, self.optional, self.approximate = accepts, repeats, optional, approximate
        # Its only multi-byte member is one of ODD_PARTNERS.
        self.odd = odd
        # Every member is a word character.
        self.wordlike = wordlike
        # It takes as little as it can.
        self.lazy = lazy
        self.varies = optional or bool(repeats & accepts)
        self.within_line: Step = self
        if accepts & NEWLINE:
            self.within_line = step(accepts ^ NEWLINE, repeats & ~NEWLINE, optional, approximate, lazy=lazy)


@lru_cache(maxsize=4096)
def step(
    accepts: int,
    repeats: int = 0,
    optional: bool = False,
    approximate: bool = False,
    odd: bool = False,
    wordlike: bool = False,
    lazy: bool = False,
) -> Step:
    return Step(accepts, repeats, optional, approximate, odd, wordlike, lazy)


BYTE_STEPS = [step(1 << byte, wordlike=bool(WORD >> byte & 1)) for byte in range(256)]
# Matches in any line that is not ASCII.
NON_ASCII = step(ANY_BYTE ^ ASCII)
# And one with a control character that ISO-2022-JP may read as a shift.
SHIFTS = step(bit_span(FIRST_SHIFT, LAST_SHIFT))
# Stands for whatever the arm cannot express.
GAP = step(ANY_BYTE, ANY_BYTE, optional=True)
LINE_GAP = GAP.within_line


@lru_cache(maxsize=4096)
def character_steps(narrow: int, wide: Ranges | None, wordlike: bool) -> tuple[Step, ...]:
    if wide == ():
        return (step(narrow, wordlike=not narrow & NOT_WORD),)
    leads = LEAD_BYTES
    if wide is not None:
        leads &= reduce(or_, [bit_span(_lead(low), _lead(high)) for low, high in wide])
    if wide is None or sum(high - low + 1 for low, high in wide) > 8:
        return (step(narrow | leads, CONTINUATIONS, approximate=True, wordlike=wordlike),)
    members = [
        chr(code).encode(errors="surrogatepass") for low, high in wide for code in range(low, high + 1)
    ]
    if not narrow and len(set(map(len, members))) == 1:
        return tuple(
            step(_mask(bytes(column)), approximate=len(members) > 1) for column in zip(*members, strict=True)
        )
    odd = wide in ODD_PARTNERS and narrow <= ASCII
    return (
        step(
            narrow | leads, CONTINUATIONS, approximate=True, odd=odd, wordlike=odd and not narrow & NOT_WORD
        ),
    )


def _lead(code: int) -> int:
    return chr(code).encode(errors="surrogatepass")[0]


def any_number(one: Step, optional: bool = True, lazy: bool = False) -> Step:
    return step(one.accepts, one.accepts | one.repeats, optional, one.approximate, False, one.wordlike, lazy)


def at_most_one(one: Step, lazy: bool) -> Step:
    return step(one.accepts, one.repeats, True, one.approximate, False, one.wordlike, lazy)


def has_greedy_choice(steps: list[Step]) -> bool:
    """Whether, in ASCII text, a greedy step could either take a byte or leave it to what follows."""
    following = ASCII
    for one in reversed(steps):
        if one.varies and not one.lazy and one.accepts & following:
            return True
        following = one.accepts & ASCII | following * one.optional
    return False
