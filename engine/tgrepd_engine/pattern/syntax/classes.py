"""The syntax of one character: escapes, and classes in brackets."""

import re
from typing import ClassVar

from tgrepd_engine.pattern.syntax import charsets, unicode
from tgrepd_engine.pattern.syntax.reader import Reader
from tgrepd_engine.pattern.syntax.tree import Chars
from tgrepd_engine.runtime import costs

_HEX_DIGITS = {"x": 2, "u": 4, "U": 8}
_HEX = re.compile("[0-9a-fA-F]+")
_PROPERTY_OPERATORS = ("!=", ":", "=")
_SET_OPERATIONS = {
    "&&": charsets.intersection,
    "--": charsets.difference,
    "~~": charsets.symmetric_difference,
}
# A class that is read out of a Unicode table takes tens of kilobytes.
MAX_TABLE_CLASSES = 2000
# A deferred lookup recurses through the classes that it is made of.
_MAX_DEFERRED_DEPTH = 40
POSIX_CLASS = re.compile(r"\[:(\^?)([a-z]+):\]")

# A character, a raw byte (outside Unicode mode), or a class with case folding applied.
Member = str | int | Chars


class ClassReader(Reader):
    """Each member is case-folded as it is read, so set operations and negation see folded sets."""

    controls: ClassVar = {"a": "\a", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
    shorthands: ClassVar = {"d": charsets.DIGIT, "s": charsets.SPACE, "w": charsets.WORD}

    _table_classes = 0

    def escaped_member(self, start: int) -> Member:
        """What follows the backslash at `start`."""
        letter = self.next_character(start)
        if letter in self.controls:
            return self.controls[letter]
        if letter.isascii() and (shorthand := self.shorthands.get(letter.lower())):
            return self.negated_if(letter.isupper(), self.shorthand(shorthand))
        if letter in "pP":
            return self.negated_if(letter == "P", self.property(start))
        return self.other_escape(letter, start)

    def shorthand(self, chars: Chars) -> Chars:
        return chars if "u" in self.flags else Chars(chars.narrow)

    def other_escape(self, letter: str, start: int) -> Member:
        if letter in _HEX_DIGITS:
            return self._hexadecimal(letter, start)
        if letter in "0123456789":
            raise self.error("backreferences are not supported", start)
        if letter in "AzbB<>":
            raise self.error("invalid escape sequence found in character class", start)
        if letter.isalnum() or not letter.isascii():
            raise self.error("unrecognized escape sequence", start)
        return letter

    def code_point(self, digits: str, start: int) -> str:
        if not _HEX.fullmatch(digits):
            raise self.error("invalid hexadecimal digit" if digits else "hexadecimal literal empty", start)
        point = int(digits, 16)
        if point > 0x10FFFF or 0xD800 <= point <= 0xDFFF:
            raise self.error("hexadecimal literal is not a Unicode scalar value", start)
        return chr(point)

    def property(self, start: int) -> Chars:
        self.skip_ignored()
        text = self.braced(start) if self.take("{") else self.next_character(start)
        if "u" not in self.flags:
            raise self.error("Unicode not allowed here", start)
        operator = next((operator for operator in _PROPERTY_OPERATORS if operator in text), None)
        name, value = text.split(operator, 1) if operator else (text, None)
        return self.negated_if(operator == "!=", self.folded(self.find_property(name, value, "sc", start)))

    def find_property(self, name: str, value: str | None, bare_script: str, start: int) -> Chars:
        self._count_table_class(start)
        expression = unicode.find_property(name, value, bare_script)
        if expression is None:
            is_age = name.strip().lower() == "age"
            raise self.error("Unicode property " + ("Age is not supported" if is_age else "not found"), start)
        return charsets.looked_up(unicode.ascii_members(expression), expression)

    def bracketed(self, depth: int) -> Chars:
        """The class that opens at the cursor."""
        start = self.at
        self.at += 1
        self.limit_nesting(depth)
        self.skip_ignored()
        negate = self.take("^")
        self.skip_ignored()
        parts: list[Chars] = []
        while self.peek() == "-" or (self.peek() == "]" and not parts):
            parts.append(self.member_set(self.next_character(start), start))
            self.skip_ignored()
            if parts[0].narrow != 1 << ord("-"):
                break
        chars = self._operand(parts, start, depth)
        while not self.take("]"):
            operation = _SET_OPERATIONS[self.source[self.at : self.at + 2]]
            self.at += 2
            depth = self.limit_nesting(depth + 1)
            chars = self._resolved_if_deep(operation(chars, self._operand([], start, depth)), depth, start)
        return self._resolved_if_deep(self.negated_if(negate, chars), depth, start)

    def member_set(self, member: Member, start: int) -> Chars:
        return member if isinstance(member, Chars) else self.member_range(member, member, start)

    def member_range(self, first: Member, last: Member, start: int) -> Chars:
        low, high = self._bound(first, start), self._bound(last, start)
        if low > high:
            raise self.error("invalid character class range, the start must be <= the end", start)
        return self.folded(charsets.span(low, high, "u" in self.flags))

    def class_member(self, class_start: int) -> Member:
        start = self.at
        if not self.peek():
            raise self.error("unclosed character class", class_start, class_start + 1)
        self.job.check()
        return self.escaped_member(start) if self.take("\\") else self.next_character(start)

    def folded(self, chars: Chars) -> Chars:
        if "i" not in self.flags:
            return chars
        if chars.known_wide != ():
            self.job.spend(costs.UNBOUNDED)
        return charsets.folded(chars, "u" in self.flags)

    def negated_if(self, negate: bool, chars: Chars) -> Chars:
        return charsets.negated(chars, "u" in self.flags) if negate else chars

    def _count_table_class(self, start: int) -> None:
        self.job.spend(costs.UNBOUNDED)
        self.job.check()
        self._table_classes += 1
        if self._table_classes > MAX_TABLE_CLASSES:
            raise self.error(f"exceeds the limit of {MAX_TABLE_CLASSES:,} Unicode classes", start)

    def _resolved_if_deep(self, chars: Chars, depth: int, start: int) -> Chars:
        if depth <= _MAX_DEFERRED_DEPTH or chars.known_wide is not None:
            return chars
        self._count_table_class(start)
        return Chars(chars.narrow, chars.wide)

    def _operand(self, parts: list[Chars], class_start: int, depth: int) -> Chars:
        """The members up to a set operator or the closing bracket."""
        while True:
            self.skip_ignored()
            if self.source.startswith(("]", *_SET_OPERATIONS), self.at):
                return charsets.union(parts)
            if self.peek() != "[":
                parts.append(self._member_or_range(class_start))
            elif (posix := POSIX_CLASS.match(self.source, self.at)) and posix[2] in charsets.POSIX:
                self.at = posix.end()
                parts.append(self.negated_if(bool(posix[1]), self.folded(Chars(charsets.POSIX[posix[2]]))))
            else:
                parts.append(self.bracketed(depth + 1))

    def _member_or_range(self, class_start: int) -> Chars:
        start = self.at
        first = self.class_member(class_start)
        self.skip_ignored()
        hyphen = self.at
        if self.take("-"):
            self.skip_ignored()
            if self.peek() not in ("]", "-"):
                return self.member_range(first, self.class_member(class_start), start)
            self.at = hyphen
        return self.member_set(first, start)

    def _bound(self, member: Member, start: int) -> int:
        if isinstance(member, Chars):
            raise self.error("invalid range boundary, must be a literal", start)
        if isinstance(member, int):
            self.note_literal(chr(member))
            return member
        if not member.isascii() and "u" not in self.flags:
            raise self.error("Unicode not allowed here", start)
        self.note_literal(member)
        return ord(member)

    def _hexadecimal(self, letter: str, start: int) -> str | int:
        self.skip_ignored()
        if self.take("{"):
            return self.code_point(self.braced(start), start)
        digits = ""
        for _ in range(_HEX_DIGITS[letter]):
            self.skip_ignored()
            digits += self.next_character(start)
        character = self.code_point(digits, start)
        is_byte = letter == "x" and "u" not in self.flags and not character.isascii()
        return ord(character) if is_byte else character
