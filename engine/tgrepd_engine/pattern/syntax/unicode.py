"""Unicode properties and simple case folding, read out of the `regex` module on first use.

ripgrep 15 knows Unicode 16, so characters that were added later count as unassigned here.
"""

import sys
from array import array
from functools import cache, lru_cache

from tgrepd_engine.pattern.syntax.ranges import contains, merged, without
from tgrepd_engine.pattern.syntax.tree import Ranges

# The code points that Unicode 17 and 18 assigned.
_NEWER = """
558 58B-58C 5C8-5C9 88F B53-B54 C5C CDC 1ACF-1AF0 208F 209D-209F 20C1-20C4 2B96 2E60-2E63 A7CE-A7CF A7D2
A7D4 A7DD A7E2 A7F1 AB6C-AB6D FBC3-FBD2 FD90-FD91 FDC8-FDCE 107BB-107BF 10940-10959 10EC5-10EC7 10EC9-10EEE
10EF0-10EFB 11B0A 11B60-11B67 11DB0-11DDB 11DE0-11DE9 11DF0-11DF1 1246F 12475-1247F 12550-12686 16EA0-16EB8
16EBB-16ED3 16FF2-16FF6 187F8-187FF 18CD6-18CDA 18D09-18D20 18D80-18DF2 18E00-19191 191A0-191D2 1B123-1B128
1B168 1CCFA-1CCFC 1CEBA-1CED0 1CED2-1CED4 1CEDD-1CEFD 1D127-1D128 1D1EB-1D1FF 1D250-1D281 1D6A6 1DB00-1DB1C
1DF1F-1DF24 1DF2B-1DF81 1DF90-1DF96 1DFCD-1DFFF 1E6C0-1E6DE 1E6E0-1E6F5 1E6FE-1E6FF 1F1AE 1F6D8-1F6D9
1F777-1F77A 1F7DA-1F7DB 1F7F1-1F7FF 1F8D0-1F8D8 1FA54-1FA57 1FA8A-1FA8E 1FAC8 1FACC-1FACD 1FADD 1FAEA-1FAEB
1FAEF 1FAF9-1FAFA 1FBFA 2B73A-2B73F 2B81E 2CEA2-2CEAD 323B0-33479 3D000-3FC3F
"""

# The dotted and dotless I have partners in Turkish only, which `regex` counts and ripgrep does not.
_TURKISH = ((0x130, 0x131),)

_BY_VALUE = {
    "gc": "gc",
    "generalcategory": "gc",
    "sc": "sc",
    "script": "sc",
    "scx": "scx",
    "scriptextensions": "scx",
    "gcb": "gcb",
    "graphemeclusterbreak": "gcb",
    "sb": "sb",
    "sentencebreak": "sb",
    "wb": "wb",
    "wordbreak": "wb",
}
# Names that `regex` takes and ripgrep does not.
_FOREIGN_NAMES = {"alnum", "alphanumeric", "blank", "graph", "h", "horizspace", "print", "v", "vertspace"}
_FOREIGN_NAMES |= {"word", "xdigit", "cs", "surrogate", "unknown", "zzzz"}
_FOREIGN_PREFIXES = ("posix", "nfc", "nfd", "nfk")


def find_property(name: str, value: str | None, bare_script: str) -> str | None:
    """The `regex` class for `\\p{name}` or `\\p{name=value}`. `bare_script` is `sc` or `scx`."""
    import regex

    name = _normalised(name)
    if value is not None and _BY_VALUE.get(name) == "gc" and _normalised(value) in ("any", "ascii"):
        spellings = [_normalised(value)]
    elif value is not None:
        spellings = [f"{_BY_VALUE[name]}={_normalised(value)}"] if name in _BY_VALUE else []
    elif name in ("any", "ascii"):
        spellings = [name]
    elif name in _FOREIGN_NAMES or name.startswith(_FOREIGN_PREFIXES):
        spellings = []
    else:
        spellings = [f"gc={name}", f"{bare_script}={name}", f"{name}=true"]
    for spelling in spellings:
        if spelling.replace("=", "", 1).isalnum():
            try:
                return str(regex.compile(rf"\p{{{spelling}}}").pattern)
            except regex.error:
                continue
    return None


def ascii_members(expression: str) -> int:
    """A bit for each ASCII member of the `regex` class `expression`."""
    import regex

    return sum(1 << ord(member) for member in regex.findall(expression, bytes(range(128)).decode()))


@lru_cache(maxsize=128)
def wide_members(expression: str) -> Ranges:
    """The multi-byte members of the `regex` class `expression`."""
    import regex

    runs = regex.finditer(f"{expression}+", _characters(0x110000), concurrent=True)
    found = tuple((run.start(), run.end() - 1) for run in runs)
    takes_unassigned = contains(found, 0x50000)
    return without(merged(found + _newer()), ()) if takes_unassigned else without(found, _newer())


@lru_cache(maxsize=4096)
def case_partners(ranges: Ranges) -> Ranges:
    """The characters that simple case folding makes equal to one of the multi-byte `ranges`."""
    import regex

    members = "".join(f"{chr(low)}-{chr(high)}" for low, high in without(ranges, _TURKISH + _newer()))
    partners = regex.findall(f"(?iV0)[{members}]", _cased()) if members else []
    return merged((ord(partner), ord(partner)) for partner in partners)


def _normalised(name: str) -> str:
    """Case, spaces, hyphens, underscores and a leading "is" mean nothing in a property's name."""
    bare = name.lower().removeprefix("is")
    bare = "".join(letter for letter in bare if letter.isascii() and letter not in " _-")
    return "isc" if bare == "c" and name.lower().startswith("is") else bare


def _characters(count: int) -> str:
    return array("I", range(count)).tobytes().decode(f"utf-32-{sys.byteorder[0]}e", "surrogatepass")


@cache
def _newer() -> Ranges:
    spans = (span.split("-") for span in _NEWER.split())
    return tuple((int(span[0], 16), int(span[-1], 16)) for span in spans)


@cache
def _cased() -> str:
    """Every character that may have a case partner. All lie in the first two planes."""
    import regex

    letters = regex.findall(r"\p{Changes_When_Casemapped}", _characters(0x20000))
    excluded = merged(_TURKISH + _newer())
    return "".join(letter for letter in letters if not contains(excluded, ord(letter)))
