"""Which lines look as if they define a name, in any language. Only a parse can say that they do.

A shape is what stands before the name and what stands after it. Both `re` and RE2 read these patterns: the
first for a line at hand, the second to pick such lines out of very many. A space stands for any white space.
"""

import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cache
from typing import Any

from tgrepd_engine.runtime.re2_options import byte_options


class Shape(IntEnum):
    LIKELY = 0
    # Also a declaration or a field, and often just a local variable or an argument.
    POSSIBLE = 1
    USE = 2


_MODIFIERS = r' *(?:module\.exports = )?(?:[a-z@"][\w():\[\]"]* +)*'
_TYPES = "class|struct|union|enum"
_KEYWORDS = (
    "interface|trait|protocol|object|record|actor|module|type|typealias|defp?|fn|func?|function|sub|proc"
)
_BINDINGS = "const|let|var|val|static|mut|local|readonly"
KEYWORDS = frozenset(
    f"{_TYPES}|{_KEYWORDS}|{_BINDINGS}|def|fun|func|define|typedef|impl|pub|export|async|public|private".split(
        "|"
    )
)
# A return type or the like, with any qualifier of the name. No call is preceded by just this.
_TYPED = r" *(?:[\w@ ]*\w\([^()]*\) +)?(?:[A-Za-z_@][\w<>\[\]:*&,.?@ ]*)?[\w>\]?*&][ *&]+(?:[\w<>, ]+::)*"
_FUNCTION_VALUE = r" *(?::[^=]*)?[=:] *(?:async +)?(?:function\b|lambda\b|[(<].*(?:=>.*|[({]) *$|\w+ *=>)"
_END = r" *(?:/[/*].*)?$"

_SHAPES = {
    Shape.LIKELY: (
        (rf"{_MODIFIERS}(?:{_KEYWORDS})[ *]+(?:\([^)]*\) *|<[^=(]*> *)?(?:[\w.:<>?, ]*[.:])?", ""),
        (
            rf"{_MODIFIERS}(?:template *<.*> *)?(?:{_TYPES}) +(?:[A-Z_]+ +|[\w:]*::)?",
            rf" *(?:[{{:<(\[#]|{_END}|(?:extends|implements|final|where|private|internal|constructor)\b)",
        ),
        (r"pub.* struct ", ";"),
        (r" *(?:# *define|macro_rules!) +", ""),
        (r"(?: *typedef .*[ *(]|\}[\w ]*[ *]+)", r"[;,)\[(]"),
        (_TYPED, r" *(?:<[^(]*>)?\((?:[^;]*$|.*\{|.*\) *=>)"),
        (r"(?:[\w<>]+::)*", r" *\([^;]*$"),
        (r" +(?:public|private|protected|internal) [^=]*[ .]", r"(?:<.*>)?\((?:[^;]*$|.*\) *=>)"),
        (r" +\*?", rf"(?:<.*>)?\(.*(?:\{{|\) *\{{[^{{]*\}},?){_END}"),
        (rf"{_MODIFIERS}(?:[\w.]+\.)?", _FUNCTION_VALUE),
        (rf"(?:[a-z][\w()]* +)*(?:{_BINDINGS}) +", r" *[:=]"),
        (r"(?:[A-Za-z_][\w *.]*[ *.])?", r"(?:\[.*\])? *(?::[^=]*)?=[^=]"),
    ),
    Shape.POSSIBLE: (
        (rf"{_TYPED}\$?", rf" *(?:[(;=\[,:{{<]|{_END}|[A-Z_]{{2}})"),
        (r" *", rf"(?: *[=,][^;]*$|\??: |{_END}| +[\w*\[]|(?:<.*>)?[(<](?:.*\) *[:\w(*\[].*)?$)"),
        (r".*(?:\(\*|attr_\w+ .*:)", ""),
    ),
}
_NOT_A_TYPE = re.compile(
    r"\s*(?:return|new|else|await|throw|yield|if|while|go|defer|not|assert|raise|import|from) (?!=|function )"
)
_BEFORE_A_USE = (*"(=[+|\"'`/", "->", " default")
# An import or a comment.
ASIDE = re.compile(
    r"\s*(?:(?:import|from|use|using|#\s*include|export\s*[{*]|[#*]|--)\s|/[/*])|.*\brequire\b"
)
# A longer line is data, or has been minified.
LONGEST_LINE = 300
_MARK, _FILLER = "\0", b"Q"
_PICKER_MEMORY = 16 << 20
_PATTERNS = {
    shape: re.compile("|".join(f"{before}{_MARK}{after}" for before, after in pairs))
    for shape, pairs in _SHAPES.items()
}


def shape_of(line: str, start: int, end: int) -> Shape:
    """Of a line, for the name at `line[start:end]`."""
    if len(line) > LONGEST_LINE or line[:start].rstrip().endswith(_BEFORE_A_USE) or _NOT_A_TYPE.match(line):
        return Shape.USE
    # Each run of white space becomes one space, which keeps the patterns from backtracking over it.
    marked = " " * line[0].isspace() + " ".join(f"{line[:start]}{_MARK}{line[end:]}".split())
    return next((shape for shape, pattern in _PATTERNS.items() if pattern.match(marked)), Shape.USE)


class ShapedLines:
    """Picks out, from many lines as they are in their files, those that may have a shape for some names."""

    def __init__(self, shape: Shape, names: Iterable[str], ignore_case: bool) -> None:
        self._shaped = _picker(shape)
        # The name comes first, since `re` then skips to it.
        self._names = [
            (
                re.compile(rb"%b(?<!\w%b)(?!\w)" % (name, name), re.IGNORECASE * ignore_case),
                _FILLER * len(name),
            )
            for name in map(str.encode, names)
        ]

    def starts(self, text: bytes) -> Iterator[int]:
        for name, filler in self._names:
            text = name.sub(filler, text)
        return (match.start() for match in self._shaped.finditer(text))


@cache
def _picker(shape: Shape) -> Any:
    """Names are written over with a filler, so that one pattern serves all, and RE2 keeps its states."""
    import re2

    options = byte_options(_PICKER_MEMORY)
    options.never_nl = options.never_capture = True
    pattern = "|".join(rf"^{before}\b{_FILLER.decode()}+\b{after}" for before, after in _SHAPES[shape])
    return re2.compile(b"(?m)" + pattern.replace(" ", r"\s").encode(), options)
