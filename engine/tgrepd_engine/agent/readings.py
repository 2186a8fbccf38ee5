"""Other evident readings of a pattern that does not parse, or that finds nothing."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from tgrepd_protocol.search import SearchParams

SPECIAL = re.compile(r"[\\.+*?()|\[\]{}^$]")
# An escape, a whole class, or one character.
_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|.", re.DOTALL)
_PERL_ONLY = re.compile(r"\(\?(<?[=!]|>|P=)|\\[1-9KQhRZGk]")
_LINE_ENDS = ("\\n", "\n", "\\r", "\r")
_ANYTHING = ("[\\s\\S]", "[\\S\\s]", "[\\w\\W]", "[\\d\\D]", "[^]")
# In grep's basic syntax these are operators with a backslash, and plain text without one.
_BASIC_OPERATORS = "|(){}+?"


class Reading(NamedTuple):
    # Ends the sentence "It was read ...".
    how: str
    params: SearchParams
    # The pattern is sound and only needs this mode, so finding nothing is an answer and not an error.
    is_a_mode: bool = False


def as_plain_text(text: str) -> str:
    """The regular expression for a text, whose line ends may be of either kind."""
    return re.sub(r"\r?\n", r"\\r?\\n", SPECIAL.sub(r"\\\g<0>", text))


def as_regex(params: SearchParams) -> SearchParams:
    """The same search, with regular expressions in place of any plain text."""
    if not params.fixed_string:
        return params
    also, without = (tuple(map(as_plain_text, texts)) for texts in (params.also, params.without))
    pattern = as_plain_text(params.pattern or "")
    return replace(params, pattern=pattern, also=also, without=without, fixed_string=False)


def readings(params: SearchParams, *, parses: bool) -> Iterator[Reading]:
    """The likeliest first."""
    pattern = params.pattern or ""
    if params.fixed_string:
        if "\n" in pattern:
            yield Reading("across lines", replace(as_regex(params), multiline=True), is_a_mode=True)
        return
    tokens = _TOKEN.findall(pattern)
    yield from _modes(params, tokens, parses)
    if SPECIAL.search(pattern):
        plain = replace(params, pattern=as_plain_text(pattern), multiline=params.multiline or "\n" in pattern)
        yield Reading("as plain text", plain)
    if _has_basic_alternatives(tokens):
        bars = ["|" if token == "\\|" else token for token in tokens]
        for meant in dict.fromkeys(["".join(bars), _plain_brackets(bars), "".join(map(_from_basic, tokens))]):
            yield Reading("with \\| between alternatives", replace(params, pattern=meant))
    if "\\\\" in tokens:
        yield Reading("with each \\\\ as one \\", replace(params, pattern=pattern.replace("\\\\", "\\")))
    if not parses:
        for meant in dict.fromkeys([_plain_brackets(tokens, "{}"), _plain_brackets(tokens)]):
            yield Reading("with its brackets as plain text", replace(params, pattern=meant))


def _modes(params: SearchParams, tokens: list[str], parses: bool) -> Iterator[Reading]:
    pattern, modes = "".join(tokens), []
    if not parses and _PERL_ONLY.search(pattern):
        modes.append("with look-around and backreferences")
        params = replace(params, engine="auto")
    if any(token in _LINE_ENDS or token in _ANYTHING for token in tokens) or pattern.startswith("(?s"):
        if not params.multiline:
            modes.append("across lines")
        params = replace(params, multiline=True)
    if not parses and re.search(r"\0|\\x00|\\x\{0+\}", pattern):
        modes.append("with binary files as text")
        params = replace(params, text=True)
    if modes:
        yield Reading(", and ".join(modes), params, is_a_mode=True)
    with_returns = "".join(r"(?:\r?\n)" if token in _LINE_ENDS[:2] else token for token in tokens)
    if with_returns != pattern or ("$" in tokens and not params.crlf):
        crlf = replace(params, pattern=with_returns, crlf="$" in tokens)
        yield Reading(", and ".join([*modes, "for lines that end in CRLF"]), crlf)


def _has_basic_alternatives(tokens: list[str]) -> bool:
    """Not `a \\| b`, `\\|\\|` or `^\\|`, which look for a pipe, an operator or a table."""
    if "\\|" not in tokens or "|" in tokens:
        return False
    sides = "".join("\0" if token == "\\|" else token for token in tokens).split("\0")
    spaced = any(
        left.endswith((" ", "\\s*", "\\s+")) and right.startswith((" ", "\\s"))
        for left, right in pairwise(sides)
    )
    return not spaced and all(re.search(r"\w", re.sub(r"\\.", "", side)) for side in sides)


def _from_basic(token: str) -> str:
    if token[-1] not in _BASIC_OPERATORS or len(token) > 2:
        return token
    return token[1] if len(token) == 2 else "\\" + token


def _plain_brackets(tokens: list[str], brackets: str = "(){}[") -> str:
    return "".join("\\" + token if token in brackets else token for token in tokens)
