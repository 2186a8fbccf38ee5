"""The files of one call, read when first asked about, and parsed as little as each question allows."""

import re
from collections.abc import Callable
from copy import copy
from functools import cached_property

from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.symbols.blocks import Blocks, Unsure
from tgrepd_engine.symbols.excerpt import Excerpt, excerpt_at
from tgrepd_engine.symbols.languages import MARKDOWN, Language, language_of
from tgrepd_engine.symbols.lines import Lines
from tgrepd_engine.symbols.markdown import headings
from tgrepd_engine.symbols.symbol import ROUTINES, VALUES, Parsed, Symbol, nested
from tgrepd_engine.text.reader import transcode

# A larger file has no symbols.
LARGEST_FILE = 2 << 20
# Reading and scanning so many bytes takes as long as parsing one.
READ_FOR_A_PARSED_BYTE = 64
MOST_COMMENT_LINES = 40
_AT_THE_MARGIN = re.compile(rb"[A-Za-z_]\w*[\s(*<]|#\s*define")
_WORD_FIRST = re.compile(rb"[ \t]*[A-Za-z_]")
_COMMENT = re.compile(rb"[ \t]*(?://|/\*|\*[\s/]|--|#(?:[#\[\r\n]| (?!\s*(?:define|if|else|endif|include))))")

# Takes a path and a size. Gives the file's bytes, or None if it is larger or cannot be read.
Read = Callable[[str, int], bytes | None]


class Sources:
    """`allowance` is in parsed bytes. Being no time limit, it gives the same answer on any machine."""

    def __init__(self, read: Read, job: Job, allowance: int) -> None:
        self._read, self.job, self.allowance = read, job, allowance
        self._files: dict[str, Source | None] = {}

    def get(self, path: str) -> "Source | None":
        """None for a file that is in another language, binary or too large, or past the allowance."""
        if path not in self._files:
            self._files[path] = self._open(path)
        return self._files[path]

    def scan(self, size: int) -> None:
        """Charge for reading or looking through so many bytes."""
        self.job.check()
        self.job.spend(costs.SOURCE_BYTE * size)
        self.allowance -= size // READ_FOR_A_PARSED_BYTE

    def parse(self, text: bytes, language: Language) -> Parsed | None:
        if language is MARKDOWN:
            self.scan(len(text))
            return Parsed(headings(text))
        if len(text) > self.allowance:
            return None
        self.allowance -= len(text)
        from tgrepd_engine.symbols.parse import symbols_in

        return symbols_in(text, language, self.job)

    def _open(self, path: str) -> "Source | None":
        language = language_of(path)
        if language is None or self.allowance <= 0:
            return None
        self.job.spend(costs.SOURCE_FILE)
        raw = self._read(path, LARGEST_FILE)
        if raw is None:
            return None
        self.scan(len(raw))
        text = transcode(raw)
        return None if b"\0" in text else Source(Lines(text), language, self)


class Source:
    def __init__(self, lines: Lines, language: Language, sources: Sources) -> None:
        self.lines, self.language, self._sources = lines, language, sources
        self._blocks = Blocks(lines, language)
        self._excerpts: dict[Excerpt, list[Symbol] | None] = {}
        self._is_read_whole = language is MARKDOWN

    @cached_property
    def symbols(self) -> list[Symbol] | None:
        """All of them, or None if the file is too broken or is past the allowance."""
        parsed = self._sources.parse(self.lines.text[1:], self.language)
        return parsed and (self._repaired(parsed.symbols) if parsed.has_errors else parsed.symbols)

    def around(self, line: int, *, one_liners: bool = True) -> list[Symbol] | None:
        """The symbols that hold a line, outermost first. None if that is not known.

        Without `one_liners`, those that take a single line may be left out.
        """
        try:
            symbols = self.symbols if self._is_read_whole else self._near(line, one_liners)
        except Unsure:
            self._sources.scan(len(self.lines.text))
            symbols = self.symbols
            self._is_read_whole = symbols is not None
        return None if symbols is None else [each for each in symbols if each.first <= line <= each.last]

    def comment_above(self, line: int) -> int:
        """The first line of the comment and attributes directly above a line, unless they are very long."""
        lines = self.lines
        at = lines.start_of(line)
        for first in range(line, max(line - MOST_COMMENT_LINES, 0), -1):
            if first == 1 or not _COMMENT.match(lines.text, at := lines.before(at)):
                return first
        return line

    def _repaired(self, symbols: list[Symbol]) -> list[Symbol] | None:
        """An error can hide a symbol, or let one swallow the rest of its file. In an excerpt it cannot."""
        sound = {(each.line, each.name): each for each in symbols if not each.is_doubtful}
        doubtful = {each.line: each for each in symbols if each.is_doubtful}
        covered = {line for each in sound.values() for line in _own_lines(each)}
        may_define = _AT_THE_MARGIN if self.language.has_preprocessor else _WORD_FIRST
        for line, text in enumerate(self.lines.text.split(b"\n")):
            if line in doubtful or (line not in covered and may_define.match(text)):
                try:
                    near = self._near(line)
                except Unsure:
                    near = None
                if self._sources.allowance <= 0:
                    return None
                for each in [doubtful[line]] if near is None and line in doubtful else near or ():
                    if (each.line, each.name) not in sound:
                        sound[each.line, each.name] = copy(each)
                        covered.update(_own_lines(each) if near else ())
        return nested((each.first, each.last + 1, each) for each in sound.values())

    def _near(self, line: int, one_liners: bool = True) -> list[Symbol] | None:
        start = self.lines.start_of(line)
        if start == len(self.lines.text) or self._sources.allowance <= 0:
            return None
        self._blocks.scanned = 0
        excerpt = excerpt_at(start, self.lines, self._blocks, self.language)
        self._sources.scan(self._blocks.scanned)
        if not excerpt.blocks or not (one_liners or excerpt.has_several_lines(self.lines)):
            return []
        if excerpt not in self._excerpts:
            parsed = self._sources.parse(self.language.preamble + excerpt.text(self.lines), self.language)
            self._excerpts[excerpt] = symbols = parsed and parsed.symbols
            excerpt.restore(symbols or [], self.lines)
        return self._excerpts[excerpt]


def _own_lines(symbol: Symbol) -> range:
    """Those in which no further symbol is looked for: all of a function or a value, and a type's head."""
    is_leaf = symbol.kind in ROUTINES or symbol.kind in VALUES
    return range(symbol.first, (symbol.last if is_leaf else symbol.line) + 1)
