"""Reads a file's block structure off its indentation, around one line and no further.

This is a guess that suits formatted code. Where the lines contradict it, `Unsure` is raised.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from tgrepd_engine.symbols.languages import Language
from tgrepd_engine.symbols.lines import Lines

DEEPEST_INDENT = 80
LONGEST_COMMENT_BYTES = 4096
# Lines of a signature, or of the annotations above it, at the block's own indentation.
MOST_LINES_ABOVE = 6


class Style(NamedTuple):
    """Patterns for the start of a line, after its indentation; and for the end of one that opens a body."""

    # Comments, labels and directives, whose indentation means nothing.
    aside: bytes
    # It carries on, or closes, a statement that began above.
    sequel: bytes
    opener: re.Pattern[bytes]


STYLES = {
    "braces": Style(
        rb"#(?![a-z]\w*\([^\n]*\{\r?\n)|\*|//|/\*|\w+(?: slots)?:[ \t\r]*[\n/]|(?<=\)\n)__\w+\(",
        rb"[{}\])>:,.]|where\b",
        re.compile(rb"\{[ \t]*(?:/[/*][^\n]*|#[^\n]*|\w+ =>)?\r?\n"),
    ),
    "end": Style(
        rb"#|--|(?:else|elsif|elseif|when|rescue|ensure)\b|(?:private|protected|public)\r?\n",
        rb"[}\])]|end\b",
        re.compile(rb"[^,(\s][ \t\r]*\n"),
    ),
    "indentation": Style(rb"#", rb"[}\])]", re.compile(rb"[:{][ \t]*(?:#[^\n]*)?\r?\n")),
}
_INDENT = re.compile(rb"[ \t]*")
_ENDS_WITH_END = re.compile(rb"\b(?:def|class|module|function|do)\b")
_LIST_OPENER = re.compile(rb"[(\[][ \t\r]*\n")
# The line above belongs to the statement: an annotation, or in C a return type or a template's parameters.
_ANNOTATION = re.compile(rb"@[^\n]*[^(,{};\s]\r?\n|\[[A-Z][^\n]*\]\r?\n")
_UNFINISHED = re.compile(rb"[A-Za-z_][^\n;{}/]*[\w*&>][ \t\r]*(?:/\*[^\n]*\*/)?\n")


class Unsure(Exception):
    """The indentation does not show the structure."""


class Block(NamedTuple):
    """A statement, as offsets of line starts: its head up to `body`, and from `tail` its closing line.

    One that cannot be folded is all head.
    """

    start: int
    body: int
    tail: int
    end: int


class Patterns(NamedTuple):
    """For lines with no more than some indentation."""

    # The last that begins a statement. Like the others, it is matched from the line feed before.
    last_start: re.Pattern[bytes]
    # The next that is not an aside.
    next_code: re.Pattern[bytes]


@lru_cache(maxsize=256)
def _patterns(blocks: str, indent: int) -> Patterns:
    aside, sequel, _ = STYLES[blocks]
    return Patterns(
        re.compile(rb"(?s:.*)\n([ \t]{0,%d}+)(?!\s|\Z|%b|%b)" % (indent, aside, sequel)),
        re.compile(rb"\n([ \t]{0,%d}+)(?!\s|\Z|%b)(%b)?" % (indent, aside, sequel)),
    )


class Blocks:
    def __init__(self, lines: Lines, language: Language) -> None:
        self._lines, self._text, self._language = lines, lines.text, language
        self._opener = STYLES[language.blocks].opener
        # For a line such as `}, {`. Where blocks close with `end`, nearly any line could be an opener.
        self._reopener = STYLES["braces"].opener if language.blocks == "end" else self._opener
        self._lead_in = _UNFINISHED if language.has_preprocessor else _ANNOTATION
        self._known: dict[int, Block] = {}
        # How many bytes have been looked through.
        self.scanned = 0

    def starts_above(self, start: int) -> Iterator[tuple[int, int]]:
        """The start and indentation of each statement that may hold the line at `start`, outermost first."""
        text, lines, at = self._text, self._lines, start
        if opening := self._opening(at):
            at = lines.before(opening + 1)
        indent = self._indent(at)
        for _ in range(MOST_LINES_ABOVE):
            if not self._leads_in(at, indent) or lines.after(at) == len(text):
                break
            at = lines.after(at)
        if text[at + self._indent(at)] in b"\r\n":
            indent = DEEPEST_INDENT
        limit = lines.after(at)
        # Often the one at the margin is all that is asked for.
        outermost = self._last_start(limit, 0)
        self.scanned += at - (outermost.end() if outermost else 0)
        if outermost:
            yield outermost.end(), 0
        inner = []
        while indent > 0 and (above := self._last_start(limit, indent)) and above[1]:
            limit, indent = above.start(1), len(above[1]) - 1
            inner.append((limit, indent + 1))
        yield from reversed(inner)

    def block(self, start: int, indent: int) -> Block:
        """The statement that starts there. Raises `Unsure`."""
        if start not in self._known:
            first = start
            for _ in range(MOST_LINES_ABOVE):
                if first == 1 or not self._leads_in(above := self._lines.before(first), indent):
                    break
                first = above
            self._known[start] = Block(first, *self._extent(start, indent))
            self.scanned += self._known[start].end - start
        return self._known[start]

    def is_code(self, start: int) -> bool:
        return bool(_patterns(self._language.blocks, DEEPEST_INDENT).next_code.match(self._text, start - 1))

    def is_enclosed(self, start: int) -> bool:
        """In a long string or a block comment."""
        return bool(self._opening(start))

    def _leads_in(self, start: int, indent: int) -> bool:
        return bool(self._lead_in.match(self._text, start + indent)) and self._indent(start) == indent

    def _indent(self, start: int) -> int:
        match = _INDENT.match(self._text, start, start + DEEPEST_INDENT)
        return match.end() - start if match else 0

    def _last_start(self, limit: int, indent: int) -> re.Match[bytes] | None:
        pattern = _patterns(self._language.blocks, indent).last_start
        found = pattern.match(self._text, 0, limit)
        while found and (opening := self._opening(found.end())):
            found = pattern.match(self._text, 0, opening + 1)
        return found

    def _extent(self, start: int, indent: int) -> tuple[int, int, int]:
        text, after, blocks = self._text, self._lines.after, self._language.blocks
        second = after(start)
        if blocks == "braces" and text[start:second].rstrip().endswith((b";", b"}")):
            return second, second, second
        body, tail, stop = 0, 0, len(text)
        for code in _patterns(blocks, indent).next_code.finditer(text, second - 1):
            line = code.start(1)
            if self._opening(line):
                continue
            if not code[2] or len(code[1]) < indent:
                stop = line
                break
            if code[2] != b"end" and self._reopener.search(text, line, after(line)):
                body, tail = after(line), 0
            elif code[2] in (b"}", b"end", b")", b"]"):
                tail = line
                if code[2] in (b"}", b"end") and not text[line : after(line)].rstrip().endswith((b"(", b"=")):
                    stop = after(line)
                    break
        end = stop
        while end > second and not (self.is_code(line := self._lines.before(end)) or self._is_quoted(line)):
            end = line
        is_closed = tail and after(tail) == end
        if not body and (opener := self._opener.search(text, start, end)):
            body = opener.end()
        if is_closed and _LIST_OPENER.search(text, start, second) and text[tail + indent] in b")]":
            body = second
        if blocks == "indentation" and body and not is_closed:
            return body, end, end
        if is_closed and 0 < body <= tail:
            return body, tail, end
        if blocks == "braces" and text.count(b"{", start, end) != text.count(b"}", start, end):
            raise Unsure
        if blocks == "end" and end > second and _ENDS_WITH_END.search(text, start, second):
            raise Unsure
        return end, end, end

    @cached_property
    def _quotes(self) -> list[int]:
        """Where long strings open and close, by turns."""
        places = self._language.strings(self._text)
        if len(places) % 2 and self._language.blocks == "indentation":
            raise Unsure
        # Elsewhere a string that upsets the structure shows in its braces.
        return [] if len(places) % 2 else places

    def _is_quoted(self, at: int) -> bool:
        return bisect_left(self._quotes, at) % 2 == 1

    def _opening(self, at: int) -> int:
        """Where the long string or the block comment that holds a place opens, or 0."""
        if self._is_quoted(at):
            return self._quotes[bisect_left(self._quotes, at) - 1]
        text = self._text
        opening = (
            text.rfind(b"/*", max(at - LONGEST_COMMENT_BYTES, 0), at)
            if self._language.blocks == "braces"
            else -1
        )
        if opening < 0 or text.find(b"*/", opening, at) >= 0:
            return 0
        # Later in a line it may be part of a glob.
        return 0 if text[self._lines.before(opening + 1) : opening].strip() else opening
