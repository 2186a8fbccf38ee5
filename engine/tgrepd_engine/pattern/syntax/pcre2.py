"""The common part of PCRE2's syntax, for `-P`. The rest is refused by name."""

import re
from typing import ClassVar

from tgrepd_engine.pattern.syntax import charsets
from tgrepd_engine.pattern.syntax.charsets import (
    POSIX,
    WIDE_BLANKS,
    WIDE_LINE_BREAKS,
    bits,
    listed,
    looked_up,
)
from tgrepd_engine.pattern.syntax.classes import POSIX_CLASS, Member
from tgrepd_engine.pattern.syntax.measure import longest
from tgrepd_engine.pattern.syntax.parser import LOOK_AROUND, Group, Parser
from tgrepd_engine.pattern.syntax.ranges import merged
from tgrepd_engine.pattern.syntax.reader import Flags
from tgrepd_engine.pattern.syntax.tree import (
    Alternate,
    Atomic,
    Backreference,
    Capture,
    Chars,
    Edge,
    Keep,
    Literal,
    Look,
    LookAround,
    Node,
    Repeat,
    alternate,
    concat,
    descendants,
)
from tgrepd_engine.runtime.job import Job

WORD_EXPRESSION = r"[\p{L}\p{N}\p{Mn}\p{Pc}]"
MAX_LOOK_BEHIND = 4096

_MAX_COUNT = 65535
# The plan takes a backreference for a copy of its group, if that has no more characters than this.
_SHORT_GROUP = 200
_BLANK = Chars(POSIX["blank"], merged(WIDE_BLANKS + listed(0x180E)))
_VERTICAL = Chars(bits("\n\v\f\r"), WIDE_LINE_BREAKS)
_SPACE = charsets.union([_BLANK, _VERTICAL])
_WORD = looked_up(POSIX["word"], WORD_EXPRESSION)
_VISIBLE = r"\p{L}\p{M}\p{N}\p{P}\p{S}\p{Cf}"
_UNICODE_POSIX = {
    "alnum": looked_up(POSIX["alnum"], r"[\p{L}\p{N}]"),
    "alpha": looked_up(POSIX["alpha"], r"\p{L}"),
    "ascii": Chars(POSIX["ascii"]),
    "blank": _BLANK,
    "cntrl": Chars(POSIX["cntrl"], ((0x80, 0x9F),)),
    "digit": charsets.DIGIT,
    "graph": looked_up(POSIX["graph"], rf"(?:(?![\u061c\u180e\u2066-\u2069])[{_VISIBLE}])"),
    "lower": looked_up(POSIX["lower"], r"\p{Ll}"),
    "print": looked_up(POSIX["print"], rf"(?:(?![\u061c\u2066-\u2069])[{_VISIBLE}\p{{Zs}}])"),
    "punct": looked_up(POSIX["punct"], r"\p{P}"),
    "space": _SPACE,
    "upper": looked_up(POSIX["upper"], r"\p{Lu}"),
    "word": _WORD,
    "xdigit": Chars(POSIX["xdigit"], ((0xFF10, 0xFF19), (0xFF21, 0xFF26), (0xFF41, 0xFF46))),
}
_CASED = looked_up(POSIX["alpha"], r"\p{LC}")
_OWN_PROPERTIES = {"l&": _CASED, "xan": _UNICODE_POSIX["alnum"], "xps": _SPACE, "xsp": _SPACE, "xwd": _WORD}

_UNSUPPORTED_GROUPS = (
    (re.compile(r"\*[A-Za-z:]"), "verbs and options such as (*SKIP)"),
    (re.compile(r"\?\("), "conditional groups"),
    (re.compile(r"\?\|"), "branch reset groups"),
    (re.compile(r"\?(?:R\)|[+-]?\d|&|P>)"), "recursion and subroutine calls"),
    (re.compile(r"\?C"), "callouts"),
    (re.compile(r"\?\["), "extended character classes"),
    (re.compile(r"\?<?\*"), "non-atomic assertions"),
    (re.compile(r"\?[a-zA-Z^-]*(?:[aJr^]|xx)"), "the flags a, J, r, xx and ^"),
)
_COUNTS = re.compile(r"[ \t]*([0-9]*)[ \t]*(?:(,)[ \t]*([0-9]*)[ \t]*)?\}")
_NAMED_GROUP = re.compile(r"\?(?:P?<|('))")
_COMMENT = re.compile(r"\?(?:#[^)]*)?\)")
_QUOTED = re.compile(r"Q(.*?)(?:\\E|\Z)|E", re.DOTALL)
_REFERENCE = re.compile(r"k<(\w+)>|k'(\w+)'|k\{(\w+)\}|g\{(-?\w+)\}|g(-?[0-9]+)")
_NUMBER = re.compile("[1-9][0-9]{0,8}")
_OCTAL = re.compile("[0-7]{1,3}")
_SHORT_HEX = re.compile("[0-9a-fA-F]{1,2}")


class Pcre2Parser(Parser):
    plain_run = re.compile(r"[^\\.+*?()|\[{^$]+(?![*+?{]|\(\?#|\\[QE])")
    ignored = re.compile("(?>(?:[\t-\r \x85\u200e\u200f\u2028\u2029]+|#[^\n]*)*)")
    flag_letters = "imnsUx"
    assertions: ClassVar = {"A": Edge.TEXT_START, "z": Edge.TEXT_END, "b": Edge.WORD, "B": Edge.NOT_WORD}
    controls: ClassVar = {"a": "\a", "b": "\b", "e": "\x1b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}
    shorthands: ClassVar = {"d": charsets.DIGIT, "h": _BLANK, "s": _SPACE, "v": _VERTICAL, "w": _WORD}

    def __init__(self, source: str, flags: Flags, line_ends: int, job: Job) -> None:
        if "u" not in flags:
            # Each byte of the pattern is then a character of its own.
            self.encoding = "latin-1"
        super().__init__(source.encode().decode(self.encoding), flags, line_ends, job)
        self._short_groups: dict[int, Node] = {}

    def choice(self, arms: list[Node]) -> Node:
        return alternate(arms)

    def literal(self, text: str) -> Node:
        # ripgrep takes a line end under -P, but shows PCRE2 no line that has one.
        return Alternate([]) if self.line_ends and "\n" in text else super().literal(text)

    def named_boundary(self, start: int) -> Edge:
        return Edge.WORD

    def escape(self, start: int, group: Group) -> None:
        number = _NUMBER.match(self.source, self.at)
        if quoted := self.take_match(_QUOTED):
            for character in quoted[1] or "":
                group.add(self.literal(character))
        elif number and (int(number[0]) <= max(self.capture_count, 9) or number[0][0] in "89"):
            self.at = number.end()
            group.add(self._reference(number[0], start))
        elif reference := self.take_match(_REFERENCE):
            group.add(self._reference(reference[reference.lastindex or 0], start))
        elif self.take("K"):
            if any(LOOK_AROUND.match(self.source, each.start + 1) for each in self.groups):
                raise self.error(r"\K is not allowed in look-around", start)
            group.add(Keep())
            group.last_height = None
        elif self.take("N"):
            if self.peek() == "{" and not self._counts(self.at + 1):
                raise self.error(r"\N{name} is not supported", start)
            group.add(charsets.everything_but(self.line_breaks(), "u" in self.flags))
        elif self.take("R"):
            group.add(Atomic(Alternate([self.literal("\r\n"), self.leaf(self._in_mode(_VERTICAL))])))
        elif self.take("Z"):
            group.add(self._before_last_line_end())
            group.last_height = None
        else:
            super().escape(start, group)
            if isinstance(group.items[-1], Look):
                group.last_height = None

    def anchor(self, symbol: str) -> Node:
        if self.peek() in ("*", "+", "?") or (self.peek() == "{" and self._counts(self.at + 1)):
            raise self.error("repetition operator missing expression", self.at)
        is_last = symbol == "$" and "m" not in self.flags
        return self._before_last_line_end() if is_last else super().anchor(symbol)

    def other_escape(self, letter: str, start: int) -> Member:
        if letter in "xo" and self.take("{"):
            digits = self.braced(start).strip(" \t")
            if letter == "o":
                if not re.fullmatch("[0-7]{1,8}", digits):
                    raise self.error("invalid octal number", start)
                digits = f"{int(digits, 8):x}"
            return self._numbered(ord(self.code_point(digits, start)), start)
        if letter == "x":
            short = self.take_match(_SHORT_HEX)
            return self._numbered(ord(self.code_point(short[0] if short else "", start)), start)
        if octal := _OCTAL.match(self.source, self.at - 1):
            self.at = octal.end()
            return self._numbered(int(octal[0], 8), start)
        if letter == "c" and " " <= self.peek() <= "~":
            return chr(ord(self.next_character(start).upper()) ^ 0x40)
        if letter.isascii() and letter.isalpha():
            raise self.error(rf"the escape \{letter} is not supported here", start)
        return letter

    def property(self, start: int) -> Chars:
        text = self.braced(start) if self.take("{") else self.next_character(start)
        name, _, value = text.removeprefix("^").replace(":", "=").lower().partition("=")
        if "i" in self.flags and name in ("ll", "lt", "lu"):
            name = "l&"
        chars = _OWN_PROPERTIES.get(name) or self.find_property(name, value or None, "scx", start)
        return self.negated_if(text.startswith("^"), self._in_mode(chars))

    def shorthand(self, chars: Chars) -> Chars:
        return self._in_mode(chars) if chars in (_BLANK, _VERTICAL) else super().shorthand(chars)

    def bracketed(self, depth: int) -> Chars:
        start = self.at
        if POSIX_CLASS.match(self.source, start):
            raise self.error("POSIX named classes are supported only within a class", start)
        self.at += 1
        negate = self.take("^")
        parts: list[Chars] = []
        while not (parts and self.take("]")):
            member_start = self.at
            if self.source.startswith((r"\Q", r"\E"), self.at):
                self.at += 1
                quoted = self.take_match(_QUOTED)
                parts += [self.member_set(each, member_start) for each in (quoted and quoted[1]) or ""]
                continue
            first = self._class_item(start)
            if self.peek() == "-" and not self.source.startswith("-]", self.at):
                self.at += 1
                parts.append(self.member_range(first, self._class_item(start), member_start))
            else:
                parts.append(self.member_set(first, member_start))
        return self.negated_if(negate, charsets.union(parts))

    def member_range(self, first: Member, last: Member, start: int) -> Chars:
        first, last = (
            self._numbered(ord(end), start) if isinstance(end, str) else end for end in (first, last)
        )
        return super().member_range(first, last, start)

    def open_group(self, start: int) -> None:
        if self.take_match(_COMMENT):
            return
        for opening, feature in _UNSUPPORTED_GROUPS:
            if self.take_match(opening):
                raise self.error(f"{feature} are not supported", start)
        if look := self.take_match(LOOK_AROUND):
            self.push(start, lambda node: self._look_around(node, bool(look[1]), look[2] == "!", start))
        elif self.take("?>"):
            self.push(start, Atomic)
        elif self.take("?P="):
            self.groups[-1].add(self._reference(self.group_name(")"), start))
        elif named := self.take_match(_NAMED_GROUP):
            self.open_capture(start, self.group_name(named[1] or ">"))
        elif self.peek() == "?":
            super().open_group(start)
        elif "n" in self.flags:
            self.push(start, None)
        else:
            self.open_capture(start, None)

    def counted(self, start: int, group: Group) -> None:
        counts = self._counts(self.at)
        if not counts:
            group.add(self.literal("{"))
            return
        self.at = counts.end()
        if any(len(count) > 9 or int(count) > _MAX_COUNT for count in (counts[1], counts[3]) if count):
            raise self.error("number too big in {} quantifier", start)
        least = int(counts[1] or 0)
        self.repeat(start, group, least, int(counts[3]) if counts[3] else None if counts[2] else least)

    def repeat(self, start: int, group: Group, least: int, most: int | None) -> None:
        self.skip_ignored()
        if self.peek() == "+":
            height = self.limit_nesting(self.require_operand(start, group) + 2)
            flags, self.flags = self.flags, self.flags - {"U"}
            super().repeat(start, group, least, most)
            self.flags = flags
            self.at += 1
            group.add(Atomic(group.items.pop()), height)
        else:
            super().repeat(start, group, least, most)
        group.last_height = None

    def _counts(self, at: int) -> re.Match[str] | None:
        counts = _COUNTS.match(self.source, at)
        return counts if counts and (counts[1] or counts[3]) else None

    def _class_item(self, class_start: int) -> Member:
        start = self.at
        posix = self.take_match(POSIX_CLASS)
        if not posix:
            return self.class_member(class_start)
        if posix[2] not in POSIX:
            raise self.error("unknown POSIX class name", start)
        chars = _UNICODE_POSIX[posix[2]]
        if "i" in self.flags and "u" not in self.flags and posix[2] in ("lower", "upper"):
            chars = _CASED
        return self.negated_if(bool(posix[1]), super().shorthand(chars))

    def _in_mode(self, chars: Chars) -> Chars:
        """Outside Unicode mode, PCRE2 takes each byte for a Latin-1 character."""
        if "u" in self.flags:
            return chars
        return Chars(chars.narrow | sum(charsets.bit_span(low, min(high, 0xFF)) for low, high in chars.wide))

    def _numbered(self, number: int, start: int) -> Member:
        if number < 0x80 or "u" in self.flags:
            return chr(number)
        if number > 0xFF:
            raise self.error("character code point value is too large", start)
        return number

    def _reference(self, name: str, start: int) -> Node:
        index = self.names.get(name, 0)
        if re.fullmatch("-?[0-9]{1,9}", name):
            index = int(name) + (self.capture_count + 1 if name.startswith("-") else 0)
        if not 0 < index <= self.capture_count or any(group.capture == index for group in self.groups):
            raise self.error("a backreference must come after the end of its group", start)
        ignore_case = "i" in self.flags
        return Backreference(index, ignore_case, None if ignore_case else self._short_groups.get(index))

    def open_capture(self, start: int, name: str | None) -> None:
        super().open_capture(start, name)
        index = self.capture_count

        def close(node: Node) -> Node:
            if self.at - start <= _SHORT_GROUP and Backreference not in map(type, descendants(node)):
                self._short_groups[index] = node
            return Capture(node, index, name)

        self.groups[-1].wrap = close

    def _look_around(self, node: Node, behind: bool, negated: bool, start: int) -> Node:
        if behind and longest(node) > MAX_LOOK_BEHIND:
            raise self.error("length of lookbehind assertion is not limited", start)
        return LookAround(node, behind, negated)

    def _before_last_line_end(self) -> Node:
        ending = concat([Repeat(Literal(b"\n"), 0, 1), Look(Edge.TEXT_END)])
        return LookAround(ending, behind=False, negated=False)
