"""Finds the strings that run over lines, whose indentation means nothing.

Each finder gives where they open and close, by turns. An odd count means that it has lost its way.
"""

import re
from collections.abc import Callable
from functools import partial

Finder = Callable[[bytes], list[int]]

_NAME_ALONE = re.compile(rb"\n[ \t]*+([A-Z_]\w*+)(?=[\r\n;,)])")


def _between(quote: bytes, text: bytes, *, has_escapes: bool) -> list[int]:
    places, at = [], text.find(quote)
    while at >= 0:
        end = at + len(quote)
        is_escaped = has_escapes and text[at - 1] == ord("\\")
        if text[at - 1 : at] + text[end : end + 1] not in (b"''", b'""') and not is_escaped:
            places.append(at)
        at = text.find(quote, end)
    return places


def _named(opener: re.Pattern[bytes], closer: re.Pattern[bytes], text: bytes) -> list[int]:
    """For strings whose two marks share a name, which is each pattern's group."""
    places: list[int] = []
    while opening := opener.search(text, places[-1] if places else 0):
        ends = (each.end() for each in closer.finditer(text, opening.end()) if each[1] == opening[1])
        if not (end := next(ends, 0)):
            break
        places += opening.start(), end
    return places


def _here_documents(mark: bytes) -> Finder:
    return partial(_named, re.compile(mark + rb"""['"\\]?([A-Z_]\w*)"""), _NAME_ALONE)


def none(text: bytes) -> list[int]:
    return []


TRIPLE_QUOTES = partial(_between, b'"""', has_escapes=True)
RAW_TRIPLE_QUOTES = partial(_between, b'"""', has_escapes=False)
BACKTICKS = partial(_between, b"`", has_escapes=True)
RAW_BACKTICKS = partial(_between, b"`", has_escapes=False)
PHP, RUBY, SHELL = (
    _here_documents(rb"<<<[ \t]*"),
    _here_documents(rb"<<[~-]?"),
    _here_documents(rb"<<(?<!<<<)-?[ \t]*"),
)
LUA = partial(_named, re.compile(rb"\[(=*+)\["), re.compile(rb"\](=*+)\]"))
