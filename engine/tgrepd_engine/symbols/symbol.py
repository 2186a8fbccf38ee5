"""A named stretch of a file, and the kinds that there are."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

# A query captures a symbol's node under the name of its kind.
TYPES = {"class", "struct", "union", "enum", "interface", "protocol", "trait", "type", "object", "module"}
ROUTINES = {"function", "method", "constructor", "property", "macro", "test"}
VALUES = {"constant", "variable", "field"}
# They add members to a type that is defined elsewhere.
EXTENSIONS = {"impl", "extension"}
HAVE_MEMBERS = TYPES | EXTENSIONS
# A declaration is a prototype, an abstract method or `extern`. An import is `x = require("x")`.
KINDS = HAVE_MEMBERS | ROUTINES | VALUES | {"declaration", "import", "namespace", "heading"}

_HAVE_LOCALS, _MAY_BE_LOCAL = ROUTINES | VALUES, VALUES | {"declaration"}
_AS_MEMBERS = {"function": "method", "variable": "field"}
_QUALIFIER = re.compile(r".*[.:]")
LONGEST_NAME = 120


class Symbol(Struct, gc=False):
    """Lines count from 1, and `last` is included. `line` holds the name."""

    kind: str
    name: str
    line: int
    first: int
    last: int
    depth: int = 0
    # The parser met an error in it, or in a symbol around it.
    is_doubtful: bool = False

    @property
    def bare_name(self) -> str:
        """`c` of `a::b.c`, and of `c<T>`."""
        return _QUALIFIER.sub("", self.name.partition("<")[0] or self.name, 1) or self.name


class Parsed(NamedTuple):
    """The symbols are in order, each before those that it holds. An error may have hidden others."""

    symbols: list[Symbol]
    has_errors: bool = False


def spelling(name: bytes) -> str:
    """One short line of text."""
    return " ".join(name[:LONGEST_NAME].decode(errors="replace").split())


def nested(found: Iterable[tuple[int, int, Symbol]]) -> list[Symbol]:
    """Takes each symbol with its start and end. Sets depths and members' kinds, and drops locals."""
    symbols = []
    around: list[tuple[int, int, Symbol]] = []
    for start, end, symbol in sorted(found, key=lambda each: (each[0], -each[1])):
        # In `int a, b;` both have one extent, and neither holds the other.
        while around and (around[-1][1] <= start or around[-1][:2] == (start, end)):
            around.pop()
        if around:
            parent = around[-1][2]
            if parent.kind in _HAVE_LOCALS and symbol.kind in _MAY_BE_LOCAL:
                continue
            if parent.kind in HAVE_MEMBERS:
                symbol.kind = _AS_MEMBERS.get(symbol.kind, symbol.kind)
            symbol.is_doubtful |= parent.is_doubtful
        symbol.depth = len(around)
        symbols.append(symbol)
        around.append((start, end, symbol))
    return symbols
