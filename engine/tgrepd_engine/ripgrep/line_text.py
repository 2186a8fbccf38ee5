"""The text of one printed line: trimmed, coloured, and cut or omitted when it is too long.

Spans are sorted, and count from the start of the bytes that they come with.
"""

import codecs
from bisect import bisect_left, bisect_right
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from tgrepd_engine.ripgrep.colors import RESET, Palette
from tgrepd_engine.ripgrep.options import Options
from tgrepd_engine.text.lines import Span, without_line_end

START, END = itemgetter(0), itemgetter(1)
_BY_LENGTH, _SURROGATE = "tgrepd-by-length", 0xD800


class Shown(NamedTuple):
    """What the searcher reported, after any replacement."""

    text: bytes
    spans: list[Span]
    is_context: bool


class LineText:
    def __init__(self, options: Options, palette: Palette, line_end: bytes) -> None:
        self.options = options
        self.palette = palette
        self.line_end = line_end
        self.colors_matches = palette.match not in (b"", RESET)
        self.blanks = b" \t\v\f" if options.crlf else b" \t\v\f\r"

    def whole(self, shown: Shown, line: bytes, spans: list[Span]) -> bytes:
        """`line` is all or part of `shown`, and `spans` are those to colour in it."""
        start, end = self.trimmed(line, 0, len(line)), len(line)
        if spans and self.colors_matches:
            if self.is_long(0, end):
                return self.shortened(shown, line, start, end, spans)
            return self.painted(line, start, end, spans, not shown.is_context) + self.line_end
        if self.is_long(start, end):
            return self.shortened(shown, line[start:], 0, end - start, shown.spans)
        return line[start:] if line[-1:] == b"\n" else line[start:] + self.line_end

    def part(self, shown: Shown, start: int, end: int, spans: list[Span], *, highlighted: bool) -> bytes:
        """One of the lines of a multiline match, already trimmed."""
        if self.is_long(start, end):
            return self.shortened(shown, shown.text, start, end, spans)
        return self.painted(shown.text, start, end, spans, highlighted) + self.line_end

    def trimmed(self, text: bytes, start: int, end: int) -> int:
        """Where the line starts once it is trimmed."""
        return end - len(text[start:end].lstrip(self.blanks)) if self.options.trim else start

    def content_end(self, text: bytes, start: int, end: int) -> int:
        return start + len(without_line_end(text[start:end], self.options.crlf))

    def is_long(self, start: int, end: int) -> bool:
        return 0 < self.options.max_columns < end - start

    def painted(self, text: bytes, start: int, end: int, spans: list[Span], highlighted: bool) -> bytes:
        """The line in colour, without its line end. Matches that touch share one escape."""
        end = self.content_end(text, start, end)
        palette = self.palette
        if not (spans and palette.reset):
            return text[start:end]
        highlight = palette.highlight if highlighted and palette.highlight != RESET else b""
        pieces = [highlight]
        after_match = False
        for left, right in overlapping(spans, start, end):
            left, right = max(left, start), min(right, end)
            if after_match and left == start:
                pieces.insert(-1, text[left:right])
            else:
                pieces += text[start:left], palette.match, text[left:right], highlight or RESET
            start, after_match = right, True
        pieces += text[start:end], RESET if highlight else b""
        return b"".join(pieces)

    def shortened(self, shown: Shown, text: bytes, start: int, end: int, spans: list[Span]) -> bytes:
        options = self.options
        if options.max_columns_preview:
            cut = start + _graphemes_size(text[start:end], options.max_columns)
            more = len(starting_within(spans, cut, end))
            note = b"%d more %s" % (more, b"match" if more == 1 else b"matches")
            preview = self.painted(text, start, cut, spans, not shown.is_context)
            return b"%s [... %s]%s" % (preview, note if spans else b"omitted end of long line", self.line_end)
        if shown.spans and not options.only_matching:
            return b"[Omitted long line with %d matches]%s" % (len(shown.spans), self.line_end)
        return b"[Omitted long %s line]%s" % (b"context" if shown.is_context else b"matching", self.line_end)


def overlapping(spans: list[Span], start: int, end: int) -> list[Span]:
    """The spans that have at least one byte between `start` and `end`."""
    near = spans[bisect_right(spans, start, key=END) : bisect_left(spans, end, key=START)]
    return [(left, right) for left, right in near if max(left, start) < min(right, end)]


def starting_within(spans: list[Span], start: int, end: int) -> list[Span]:
    return spans[bisect_left(spans, start, key=START) : bisect_left(spans, end, key=START)]


def _graphemes_size(line: bytes, count: int) -> int:
    """The bytes that the first `count` user-perceived characters take."""
    head = line[: count + 1]
    if head.isascii() and b"\r" not in head:
        return min(count, len(line))
    import regex

    pieces = regex.splititer("([\ud800-\udfff])", line.decode(errors=_BY_LENGTH))
    graphemes = (found[0] for piece in pieces for found in regex.finditer(r"\X", piece))
    return sum(
        ord(text) - _SURROGATE if "\ud800" <= text < "\ue000" else len(text.encode())
        for text in islice(graphemes, count)
    )


def _by_length(error: UnicodeError) -> tuple[str, int]:
    """A broken sequence counts as one character. It becomes a surrogate that tells its length."""
    assert isinstance(error, UnicodeDecodeError)
    return chr(_SURROGATE + error.end - error.start), error.end


codecs.register_error(_BY_LENGTH, _by_length)
