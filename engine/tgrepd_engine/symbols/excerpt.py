"""The few lines that decide which symbols hold a given line: the heads and closing lines of its blocks.

Parsing runs at about 10 MB/s, so a page's files would take far longer to parse than to search. An excerpt is
usually under 200 bytes, whatever the size of its file, class or function:

    class Store {                        class Store {
        ... 400 lines ...                    void put(Key key,
        void put(Key key,                             Value value) {
                 Value value) {    ->        }
            if (full) {                  }
                evict();   <- the line
        ... 900 lines ...
"""

import re
from bisect import bisect_right
from typing import NamedTuple

from tgrepd_engine.symbols.blocks import Block, Blocks, Unsure
from tgrepd_engine.symbols.languages import Language
from tgrepd_engine.symbols.lines import Lines
from tgrepd_engine.symbols.symbol import Symbol

# Heads are judged by so much of their start.
HEAD_BYTES = 400
_CONTROL = re.compile(
    rb"\s*(?:if|else|elif|unless|for|foreach|while|do|loop|switch"
    rb"|case(?! class| object)|default|try|catch|except|finally|with|begin)"
    rb"(?:[\s{:]|\Z)"
)
_CONTAINER = re.compile(
    rb"\b(?:class|interface|object|record|impl|trait|module|namespace|enum|extension)\s+[\w<]"
)
_C_CONTAINER = re.compile(
    rb"\A[^(]*\Z|\b(?:class|namespace)\b|\A(?:const|var|type)\b|__(?:attribute__|aligned|packed)"
)
_ROUTINE = re.compile(rb"\(|=>|\b(?:def|do)\b")
# What may be a symbol inside a function.
_NESTED = re.compile(
    rb"\b(?:def|fn|func|fun|class|struct|enum|impl|interface|trait|type|object|module)\s+[\w<]|\bfunction\b"
    rb"|[=:]\s*(?:async\s*)?(?:[(<]|\w+\s*=>)|\A\s*(?:describe|context|it|test)\b|\A[\s\w@<>\[\],#*?]*\((?:[^;]*\{)?\s*\Z"
)
LONGEST_MACRO = 32 << 10
_MACRO = re.compile(rb"[ \t]*#[ \t]*define\b(?>(?:[^\n]*\\\r?\n)*)[^\n]*\n")


class Excerpt(NamedTuple):
    """Nested blocks, outermost first, with their bodies left out."""

    blocks: tuple[Block, ...]

    def has_several_lines(self, lines: Lines) -> bool:
        return lines.after(self.blocks[0].start) < self.blocks[0].end

    def pieces(self) -> list[tuple[int, int]]:
        heads = [(block.start, block.body) for block in self.blocks]
        return heads + [(block.tail, block.end) for block in self.blocks[::-1] if block.tail < block.end]

    def text(self, lines: Lines) -> bytes:
        return b"".join(lines.text[start:end] for start, end in self.pieces())

    def restore(self, symbols: list[Symbol], lines: Lines) -> None:
        """Turns the excerpt's line numbers into the file's."""
        rows, shifts, row = [], [], 1
        for start, end in self.pieces():
            rows.append(row)
            shifts.append(lines.number_at(start) - row)
            row += lines.text.count(b"\n", start, end)
        for symbol in symbols:
            piece = bisect_right(rows, symbol.line) - 1
            symbol.line += shifts[piece]
            symbol.first += shifts[bisect_right(rows, symbol.first) - 1]
            symbol.last += shifts[bisect_right(rows, symbol.last) - 1]
            # With no closing line, only indentation tells where a block ends.
            if piece < len(self.blocks) and (block := self.blocks[piece]).body < block.tail == block.end:
                symbol.last = lines.number_at(block.end) - 1


def excerpt_at(start: int, lines: Lines, blocks: Blocks, language: Language) -> Excerpt:
    """For the line at `start`. Raises `Unsure`."""
    if language.has_preprocessor and (macro := _macro_at(start, lines)):
        return Excerpt((macro,))
    wanted: list[tuple[int, int]] = []
    needed, in_routine = 0, False
    for at, indent in blocks.starts_above(start):
        head = lines.text[at : min(lines.after(at), at + HEAD_BYTES)]
        if _CONTROL.match(head):
            continue
        wanted.append((at, indent))
        if not in_routine or _NESTED.search(head):
            needed = len(wanted)
        if (_CONTAINER if language.nests else _C_CONTAINER).search(head):
            in_routine = False
        elif _ROUTINE.search(head):
            in_routine = True
            if not language.nests:
                break
    kept: list[Block] = []
    for at, indent in wanted[:needed]:
        if kept and not kept[-1].body <= at < kept[-1].tail:
            continue
        block = blocks.block(at, indent)
        if block.start <= start < block.end:
            kept.append(block)
        elif (
            not indent
            and lines.text[start] in b" \t"
            and blocks.is_code(start)
            and not blocks.is_enclosed(start)
        ):
            raise Unsure
    return Excerpt(tuple(kept))


def _macro_at(start: int, lines: Lines) -> Block | None:
    text, first = lines.text, start
    while text.endswith((b"\\\n", b"\\\r\n"), 0, first) and start - first < LONGEST_MACRO:
        first = lines.before(first)
    macro = _MACRO.match(text, first, first + LONGEST_MACRO)
    return Block(first, macro.end(), macro.end(), macro.end()) if macro else None
