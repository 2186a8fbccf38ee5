"""Where a grep's matches name something: the words of its pattern, and the lines that may define them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from tgrepd_engine.agent.find import ROWS_AT_ONCE, Found
from tgrepd_engine.pattern.engines.matcher import compile_pattern
from tgrepd_engine.runtime import costs
from tgrepd_engine.symbols.shapes import KEYWORDS, LONGEST_LINE, Shape, lines_shaped, shape_of
from tgrepd_protocol.errors import InvalidPattern
from tgrepd_protocol.search import Row, SearchParams

# A pattern with more words than this is not looking for a name.
MOST_WORDS = 12
# Of the lines that look like definitions, among very many matches.
MOST_SHAPED_LINES = 5000

# Escapes, classes, flags and counts hold letters that are no part of a word.
_SYNTAX = re.compile(
    r"\\[pPxb]\{[^}]*\}|\\.|\[\^?\]?(?:\\.|\[:\w+:\]|[^\]])*+\]"
    r"|\(\?P?<\w+>|\(\?[a-zA-Z-]+|\{[\d,]+\}"
)
_WORD = re.compile(r"[^\W\d]\w*")
_REST_OF_WORD = re.compile(r"\w*")


class Mention(NamedTuple):
    """A name in a matching line that is one of the pattern's words, or holds one."""

    file: str
    row: Row
    name: str
    is_whole: bool
    shape: Shape


class Words:
    """The names that a pattern asks about: `Open` in `func .*Open\\(`."""

    def __init__(self, params: SearchParams) -> None:
        pattern = params.pattern or ""
        every = list(
            dict.fromkeys(_WORD.findall(pattern if params.fixed_string else _SYNTAX.sub(" ", pattern)))
        )
        names = [word for word in every if word not in KEYWORDS]
        self.has_keyword = 0 < len(names) < len(every)
        self.names = [] if params.invert_match or len(names) > MOST_WORDS else names or every[-1:]
        self.ignores_case = (
            params.case_insensitive or pattern.startswith("(?i") or (params.smart_case and pattern.islower())
        )
        self._sought = [name.lower() for name in self.names] if self.ignores_case else self.names

    def mentions(self, file: str, row: Row, spans: list[tuple[int, int]]) -> Iterator[Mention]:
        line = row.content
        if len(line) > LONGEST_LINE:
            return
        seen = line.lower() if self.ignores_case else line
        if not line.isascii():
            # Spans count bytes, and a change of case may change the length.
            seen, spans = seen if len(seen) == len(line) else line, [(0, len(line))]
        for word in self._sought:
            for low, high in spans:
                while (at := seen.find(word, low, high)) >= 0:
                    start, low = at, _word_end(line, at)
                    if at and (line[at - 1].isalnum() or line[at - 1] == "_"):
                        start -= _word_end(line[at - 1 :: -1], 0)
                    yield Mention(
                        file, row, line[start:low], low - start == len(word), shape_of(line, start, low)
                    )


def _word_end(line: str, at: int) -> int:
    match = _REST_OF_WORD.match(line, at)
    return match.end() if match else at


def every_mention(found: Found, words: Words) -> list[Mention] | None:
    """None if the matches are too many to look at one by one."""
    if found.total > ROWS_AT_ONCE:
        return None
    if any(len(found.lines(file).matches) < count for file, count in found.counts.items()):
        found = found.search(before_context=0, after_context=0)
    found.job.spend(costs.RANKED_LINE * found.total)
    return [
        mention
        for file in found.counts
        for row in found.lines(file).matches
        for mention in words.mentions(file, row, row.spans)
    ]


def shaped_mentions(found: Found, words: Words, shape: Shape) -> list[Mention]:
    """Those of one shape, picked from any number of matches by a second search."""
    found.job.spend(costs.UNBOUNDED)
    plain = dict.fromkeys(("fixed_string", "word_boundary", "line_regexp", "multiline", "smart_case"), False)
    params = replace(
        found.params,
        **plain,
        pattern=lines_shaped(shape, words.names, words.ignores_case),
        case_insensitive=False,
        engine="default",
        before_context=0,
        after_context=0,
        max_count=None,
    )
    try:
        shaped = Found(params, found.target, found.job, rows=MOST_SHAPED_LINES)
    except InvalidPattern:
        # A name is too long, or is not ASCII where the host's flags allow nothing else.
        return []
    matcher = compile_pattern(found.params, found.job)
    return [
        mention
        for file in shaped.counts
        if file in found.counts
        for row in shaped.lines(file).matches
        for line in [row.content.encode()[: LONGEST_LINE + 1]]
        for mention in words.mentions(file, row, matcher.spans(line, 0, len(line), found.job))
        if mention.shape is shape
    ]
