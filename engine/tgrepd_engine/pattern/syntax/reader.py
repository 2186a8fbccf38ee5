"""A cursor over pattern text, with the flags in force and errors that point at the place."""

import re
from enum import IntEnum

from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.errors import InvalidPattern

# As in ripgrep. It also keeps every walk over the tree within Python's recursion limit.
MAX_NESTING = 250
# How much of a long pattern an error shows on either side of the place.
_SHOWN = 200

SPACES = "\t-\r \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"

Flags = frozenset[str]


class Case(IntEnum):
    """The strongest kind of literal met so far, which decides smart case."""

    NO_LITERAL = 0
    LOWER = 1
    UPPER = 2


class Reader:
    """`flags` holds the letters of the inline flags that are on, as in `(?imu)`."""

    ignored = re.compile(f"(?>(?:[{SPACES}]+|#[^\n]*)*)")

    def __init__(self, source: str, flags: Flags, job: Job) -> None:
        self.source = source
        self.at = 0
        self.flags = flags
        self.job = job
        self.case = Case.NO_LITERAL

    def peek(self) -> str:
        """The next character; empty at the end."""
        return self.source[self.at : self.at + 1]

    def take(self, expected: str) -> bool:
        found = self.source.startswith(expected, self.at)
        if found:
            self.at += len(expected)
        return found

    def take_match(self, expected: re.Pattern[str]) -> re.Match[str] | None:
        found = expected.match(self.source, self.at)
        if found:
            self.at = found.end()
        return found

    def skip_ignored(self) -> None:
        """Pass over white space and comments, under `(?x)`."""
        if "x" in self.flags:
            self.take_match(self.ignored)

    def next_character(self, start: int) -> str:
        """Take one more character of the escape that began at `start`."""
        character = self.peek()
        if not character:
            raise self.error("incomplete escape sequence, reached end of pattern prematurely", start)
        self.at += 1
        return character

    def braced(self, start: int) -> str:
        """The text up to the next closing brace, which is taken too."""
        inside: list[str] = []
        while True:
            self.skip_ignored()
            if (character := self.next_character(start)) == "}":
                return "".join(inside)
            inside.append(character)

    def note_literal(self, text: str) -> None:
        if self.case is not Case.UPPER:
            self.case = Case.UPPER if any(map(str.isupper, text)) else Case.LOWER

    def limit_nesting(self, depth: int) -> int:
        if depth > MAX_NESTING:
            message = f"exceed the maximum number of nested parentheses/brackets ({MAX_NESTING})"
            raise self.error(message, self.at - 1)
        return depth

    def error(self, message: str, start: int, end: int | None = None) -> InvalidPattern:
        """An error that underlines the source from `start` to `end`, by default the cursor."""
        first = max(self.source.rfind("\n", 0, start) + 1, start - _SHOWN)
        line = self.source[first : start + _SHOWN].partition("\n")[0]
        width = min(self.at if end is None else end, first + len(line)) - start
        marker = " " * (start - first) + "^" * max(width, 1)
        return InvalidPattern(f"regex parse error:\n    {line}\n    {marker}\nerror: {message}")
