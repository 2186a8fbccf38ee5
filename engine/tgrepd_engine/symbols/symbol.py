"""A named stretch of a file, and the kinds that there are."""

import re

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

_QUALIFIER = re.compile(r".*[.:]")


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
