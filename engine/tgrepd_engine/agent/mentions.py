"""Where a grep's matches name something: the words of its pattern, and the lines that may define them."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import partial
from itertools import accumulate, islice
from typing import NamedTuple

from tgrepd_engine.agent.find import ROWS_AT_ONCE, Found
from tgrepd_engine.kernels.layout import LINE_FEED
from tgrepd_engine.kernels.search.layout import CONTEXT
from tgrepd_engine.output.report import Report
from tgrepd_engine.output.rows import PlacedRow
from tgrepd_engine.runtime import costs
from tgrepd_engine.search.hits import Hits, Wants
from tgrepd_engine.symbols.shapes import KEYWORDS, LONGEST_LINE, Shape, ShapedLines, shape_of
from tgrepd_engine.text.lines import without_line_end
from tgrepd_protocol.search import SearchParams

# A pattern with more words than this is not looking for a name.
MOST_WORDS = 12
LONGEST_PATTERN = 1000
# A definition names itself early in its line.
MOST_IN_A_LINE = 4
# Of the lines that look like definitions, among very many matches.
MOST_PICKED = {Shape.LIKELY: 5000, Shape.POSSIBLE: 1000}

# Escapes, classes, flags and counts hold letters that are no part of a word.
_SYNTAX = re.compile(
    r"\\[pPxb]\{[^}]*\}|\\.|\[\^?\]?(?>(?:\\.|\[:\w+:\]|[^\]])*)\]"
    r"|\(\?P?<\w+>|\(\?[a-zA-Z-]+|\{[\d,]+\}"
)
_WORD = re.compile(r"[^\W\d]\w*")
_REST_OF_WORD = re.compile(r"\w*")


class Mention(NamedTuple):
    """A name in a matching line that is one of the pattern's words, or holds one."""

    file: str
    row: PlacedRow
    name: str
    is_whole: bool
    shape: Shape


class Words:
    """The names that a pattern asks about: `Open` in `func .*Open\\(`."""

    def __init__(self, params: SearchParams) -> None:
        pattern = params.pattern if params.pattern and len(params.pattern) <= LONGEST_PATTERN else ""
        every = list(
            dict.fromkeys(_WORD.findall(pattern if params.fixed_string else _SYNTAX.sub(" ", pattern)))
        )
        names = [word for word in every if word not in KEYWORDS and len(word) < LONGEST_LINE]
        self.has_keyword = 0 < len(names) < len(every)
        self.names = (
            []
            if params.invert_match or len(names) > MOST_WORDS
            else names or [word for word in every[-1:] if word in KEYWORDS]
        )
        self.ignores_case = (
            params.case_insensitive or pattern.startswith("(?i") or (params.smart_case and pattern.islower())
        )
        self._sought = [name.lower() for name in self.names] if self.ignores_case else self.names

    def mentions(self, file: str, row: PlacedRow, spans: list[tuple[int, int]]) -> Iterator[Mention]:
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
        for mention in islice(words.mentions(file, row, row.spans), MOST_IN_A_LINE)
    ]


def shaped_mentions(found: Found, words: Words, shape: Shape) -> list[Mention]:
    """Those of one shape, picked out of any number of matches."""
    found.job.spend(costs.UNBOUNDED)
    rows: list[tuple[str, PlacedRow]] = []
    found.replay(
        partial(_Picker, ShapedLines(shape, words.names, words.ignores_case), MOST_PICKED[shape], rows)
    )
    return [
        mention
        for file, row in rows
        if file in found.counts
        for mention in islice(words.mentions(file, row, [(0, len(row.content))]), MOST_IN_A_LINE)
        if mention.shape is shape
    ]


class _Picker(NamedTuple):
    """Adds to `rows` the matching lines that have a shape, until there are so many."""

    shaped: ShapedLines
    most: int
    rows: list[tuple[str, PlacedRow]]
    report: Report

    def wants(self) -> Wants:
        return Wants()

    def take(self, hits: Hits) -> bool:
        # Each file's path follows its lines, and must not run into them or the next.
        text = bytearray(hits.text)
        for start, end in zip(hits.of_files("path_start"), hits.of_files("path_end"), strict=True):
            text[start] = text[end - 1] = LINE_FEED
        starts, ends, numbers, offsets, flags = map(
            hits.of_lines, ("start", "end", "number", "offset", "flags")
        )
        file_ends = list(accumulate(hits.of_files("line_count")))
        for place in self.shaped.starts(bytes(text)):
            at = bisect_right(starts, place) - 1
            if len(self.rows) >= self.most:
                return False
            if at >= 0 and place < ends[at] and not flags[at] & CONTEXT:
                file = os.fsdecode(self.report.relative(hits.path(bisect_right(file_ends, at))))
                line = bytes(text[starts[at] : min(ends[at], starts[at] + LONGEST_LINE + 3)])
                content = without_line_end(line, crlf=True).decode(errors="replace")
                self.rows.append(
                    (file, PlacedRow("match", file, numbers[at], content, [], offset=offsets[at]))
                )
        return True
