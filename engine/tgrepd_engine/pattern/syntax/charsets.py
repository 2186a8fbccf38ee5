"""Named classes and set operations over `Chars`. No operation forces a table lookup for ASCII input."""

import operator
from collections.abc import Callable
from functools import lru_cache, reduce
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits, hexdigits, punctuation

from tgrepd_engine.pattern.syntax import unicode
from tgrepd_engine.pattern.syntax.ranges import ALL_WIDE, complement, contains, merged, without
from tgrepd_engine.pattern.syntax.tree import Chars, Ranges

ASCII = (1 << 128) - 1
ANY_BYTE = (1 << 256) - 1
NEWLINE = 1 << ord("\n")
RETURN = 1 << ord("\r")


def bits(members: str) -> int:
    return sum(1 << ord(member) for member in members)


def bit_span(low: int, high: int) -> int:
    return (2 << high) - (1 << low) if low <= high else 0


POSIX = {
    "alnum": bits(ascii_letters + digits),
    "alpha": bits(ascii_letters),
    "ascii": ASCII,
    "blank": bits(" \t"),
    "cntrl": bit_span(0, 0x1F) | 1 << 0x7F,
    "digit": bits(digits),
    "graph": bit_span(0x21, 0x7E),
    "lower": bits(ascii_lowercase),
    "print": bit_span(0x20, 0x7E),
    "punct": bits(punctuation),
    "space": bits(" \t\n\v\f\r"),
    "upper": bits(ascii_uppercase),
    "word": bits(ascii_letters + digits + "_"),
    "xdigit": bits(hexdigits),
}

# The only multi-byte case partners of ASCII letters: the long s and the Kelvin sign.
_WIDE_PARTNERS = (("s", 0x17F), ("k", 0x212A))


def listed(*points: int) -> Ranges:
    return merged((point, point) for point in points)


def looked_up(narrow: int, expression: str) -> Chars:
    """A class whose multi-byte members are those of the `regex` class `expression`."""
    return Chars(narrow, lambda: unicode.wide_members(expression))


WIDE_BLANKS = listed(0xA0, 0x1680, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000)
WIDE_LINE_BREAKS = listed(0x85, 0x2028, 0x2029)
DIGIT = looked_up(POSIX["digit"], r"\p{Nd}")
SPACE = Chars(POSIX["space"], merged(WIDE_BLANKS + WIDE_LINE_BREAKS))
WORD = looked_up(POSIX["word"], r"[\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}]")


def span(low: int, high: int, is_unicode: bool) -> Chars:
    """The code points, or else the bytes, from `low` to `high`."""
    if high < 0x80 or not is_unicode:
        return Chars(bit_span(low, high))
    return Chars(bit_span(low, 0x7F), without(((low, high),), ()))


def everything_but(narrow: int, is_unicode: bool) -> Chars:
    return Chars(ASCII & ~narrow, ALL_WIDE) if is_unicode else Chars(ANY_BYTE & ~narrow)


def union(parts: list[Chars]) -> Chars:
    if len(parts) == 1:
        return parts[0]
    narrow = reduce(operator.or_, (part.narrow for part in parts), 0)
    return _derived(narrow, parts, lambda: merged(each for part in parts for each in part.wide))


def negated(chars: Chars, is_unicode: bool) -> Chars:
    if not is_unicode:
        return Chars(ANY_BYTE & ~chars.narrow)
    return _derived(ASCII & ~chars.narrow, [chars], lambda: complement(chars.wide))


def difference(left: Chars, right: Chars) -> Chars:
    return _derived(left.narrow & ~right.narrow, [left, right], lambda: without(left.wide, right.wide))


def intersection(left: Chars, right: Chars) -> Chars:
    narrow = left.narrow & right.narrow
    return _derived(narrow, [left, right], lambda: without(left.wide, complement(right.wide)))


def symmetric_difference(left: Chars, right: Chars) -> Chars:
    def wide() -> Ranges:
        return merged(without(left.wide, right.wide) + without(right.wide, left.wide))

    return _derived(left.narrow ^ right.narrow, [left, right], wide)


def folded(chars: Chars, is_unicode: bool) -> Chars:
    """`chars` and their case partners."""
    narrow = chars.narrow | (chars.narrow & POSIX["upper"]) << 32 | (chars.narrow & POSIX["lower"]) >> 32
    if not is_unicode:
        return Chars(narrow)
    wide = list(chars.wide + unicode.case_partners(chars.wide)) if chars.wide else []
    for letter, partner in _WIDE_PARTNERS:
        if narrow >> ord(letter) & 1 or contains(chars.wide, partner):
            narrow |= bits(letter + letter.upper())
            wide.append((partner, partner))
    return Chars(narrow, without(tuple(wide), ()) if chars.wide else tuple(wide))


@lru_cache(maxsize=4096)
def folded_character(character: str, is_unicode: bool) -> Chars | None:
    """`character` and its case partners, or None if it has none."""
    if not (is_unicode or character.isascii()):
        return None
    chars = folded(span(ord(character), ord(character), is_unicode), is_unicode)
    return None if sole_member(chars) else chars


def sole_member(chars: Chars) -> bytes | None:
    """The bytes of the one member of `chars`, if it is known to have just one."""
    wide = chars.known_wide
    if wide == () and chars.narrow.bit_count() == 1:
        return bytes([chars.narrow.bit_length() - 1])
    if wide and not chars.narrow and wide[0][0] == wide[-1][1]:
        return chr(wide[0][0]).encode()
    return None


def _derived(narrow: int, sources: list[Chars], wide: Callable[[], Ranges]) -> Chars:
    return Chars(narrow, wide if any(source.known_wide is None for source in sources) else wide())
