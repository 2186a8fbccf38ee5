"""The steps that arms are made of: sets of bytes, which may repeat."""

from functools import lru_cache, reduce
from operator import or_

from tgrepd_engine.pattern.syntax.charsets import ANY_BYTE, ASCII, NEWLINE, POSIX, RETURN, bit_span
from tgrepd_engine.pattern.syntax.tree import Ranges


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
        self, accepts: int, repeats: int, optional: bool, approximate: bool, odd: bool, wordlike: bool
    ) -> None:
        self.accepts, self.repeats, self.optional, self.approximate = accepts, repeats, optional, approximate
        # Its only multi-byte member is one of ODD_PARTNERS.
        self.odd = odd
        # Every member is a word character.
        self.wordlike = wordlike
        self.within_line: Step = (
            step(accepts ^ NEWLINE, repeats & ~NEWLINE, optional, approximate) if accepts & NEWLINE else self
        )


@lru_cache(maxsize=4096)
def step(
    accepts: int,
    repeats: int = 0,
    optional: bool = False,
    approximate: bool = False,
    odd: bool = False,
    wordlike: bool = False,
) -> Step:
    return Step(accepts, repeats, optional, approximate, odd, wordlike)


BYTE_STEPS = [step(1 << byte, wordlike=bool(WORD >> byte & 1)) for byte in range(256)]
# Matches in any line that is not ASCII.
NON_ASCII = step(ANY_BYTE ^ ASCII)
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


def any_number(one: Step, optional: bool = True) -> Step:
    return step(one.accepts, one.accepts | one.repeats, optional, one.approximate, wordlike=one.wordlike)
