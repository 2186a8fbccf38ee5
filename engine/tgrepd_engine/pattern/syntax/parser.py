"""Rust's regex syntax, as ripgrep takes it, read into a tree in one pass."""

import re
from collections.abc import Callable
from typing import ClassVar

from tgrepd_engine.pattern.syntax import charsets
from tgrepd_engine.pattern.syntax.classes import ClassReader, Member
from tgrepd_engine.pattern.syntax.reader import SPACES, Flags
from tgrepd_engine.pattern.syntax.tree import (
    Alternate,
    Capture,
    Concat,
    Edge,
    Literal,
    Look,
    Node,
    Repeat,
    alternate,
    concat,
)
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job

_REPEATS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_NAMED_BOUNDARIES = {
    "start": Edge.WORD_START,
    "end": Edge.WORD_END,
    "start-half": Edge.WORD_START_HALF,
    "end-half": Edge.WORD_END_HALF,
}
_ANCHORS = {
    "^": (Edge.TEXT_START, Edge.LINE_START, Edge.CRLF_START),
    "$": (Edge.TEXT_END, Edge.LINE_END, Edge.CRLF_END),
}
_BLANKS = re.compile(f"[{SPACES}]*")
_DIGIT = re.compile("[0-9]")
_BOUNDARY_NAME = re.compile("[A-Za-z-]")
_GROUP_NAME = re.compile(r"[^\W\d][\w.\[\]]*")
LOOK_AROUND = re.compile(r"\?(<?)([=!])")

Wrap = Callable[[Node], Node]


class Group:
    """A group that is still open. Heights count levels of nesting."""

    __slots__ = ("arms", "capture", "height", "items", "last_height", "outer_flags", "start", "wrap")

    def __init__(self, start: int, outer_flags: Flags, wrap: Wrap | None) -> None:
        self.start = start
        self.outer_flags = outer_flags
        self.wrap = wrap
        self.capture: int | None = None
        self.arms: list[Node] = []
        self.items: list[Node] = []
        self.height = 0
        # None where a repetition operator would have nothing to repeat.
        self.last_height: int | None = None

    def add(self, node: Node, height: int = 0) -> None:
        self.items.append(node)
        self.last_height = height
        if height > self.height:
            self.height = height

    def end_arm(self) -> None:
        self.arms.append(concat(self.items))
        self.items = []
        self.last_height = None


class Parser(ClassReader):
    """`line_ends` has a bit for each byte that classes must not match."""

    # Stops short of a character that an operator repeats.
    plain_run = re.compile(r"[^\\.+*?()|\[{^$]+(?![*+?{])")
    flag_letters = "imsUuRx"
    encoding = "utf-8"
    assertions: ClassVar = {
        "A": Edge.TEXT_START,
        "z": Edge.TEXT_END,
        "b": Edge.WORD,
        "B": Edge.NOT_WORD,
        "<": Edge.WORD_START,
        ">": Edge.WORD_END,
    }

    def __init__(self, source: str, flags: Flags, line_ends: int, job: Job) -> None:
        super().__init__(source, flags, job)
        self.line_ends = line_ends
        self.groups = [Group(0, flags, None)]
        self.capture_count = 0
        self.names: dict[str, int] = {}
        # Whether the tree may be much larger than the source.
        self.has_counts = False
        # Whether a literal may hold a line end or NUL.
        self.has_controls = not source.isprintable()

    def parse(self) -> Node:
        source, groups = self.source, self.groups
        steps = 0
        while self.at < len(source):
            steps += 1
            if not steps & 0xFF:
                self.job.spend(costs.UNBOUNDED)
                self.job.check()
            if "x" in self.flags:
                self.skip_ignored()
            elif run := self.plain_run.match(source, self.at):
                self.at = run.end()
                groups[-1].add(self.literal(run[0]))
            if self.at < len(source):
                self._token(source[self.at], groups[-1])
        if len(groups) > 1:
            raise self.error("unclosed group", groups[-1].start, groups[-1].start + 1)
        groups[0].end_arm()
        return self.choice(groups[0].arms)

    def literal(self, text: str) -> Node:
        self.note_literal(text)
        if "i" not in self.flags:
            return Literal(text.encode(self.encoding))
        if not text.isascii():
            self.job.spend(costs.UNBOUNDED)
        is_unicode = "u" in self.flags
        return concat(
            [
                charsets.folded_character(each, is_unicode) or Literal(each.encode(self.encoding))
                for each in text
            ]
        )

    def leaf(self, member: Member) -> Node:
        if isinstance(member, int):
            self.note_literal(chr(member))
            return Literal(bytes([member]))
        if isinstance(member, str):
            self.has_controls |= member < " "
            return self.literal(member)
        if member.narrow & self.line_ends:
            if not member.narrow & ~self.line_ends and not member.wide:
                return self.leaf(chr((member.narrow & -member.narrow).bit_length() - 1))
            member = member.without(self.line_ends)
        if sole := charsets.sole_member(member):
            self.has_controls |= sole < b" "
            return Literal(sole)
        return member

    def choice(self, arms: list[Node]) -> Node:
        """Like ripgrep, read `.*a|.*b` as `.*(?:a|b)`, although that prefers other matches."""
        node = alternate(arms)
        if type(node) is not Alternate or type(node.nodes[0]) is not Concat:
            return node
        rows = [arm.nodes if type(arm) is Concat else [] for arm in node.nodes]
        shared = 0
        while all(shared < len(row) and row[shared] == rows[0][shared] for row in rows):
            shared += 1
        if not shared:
            return node
        return concat([*rows[0][:shared], alternate([concat(row[shared:]) for row in rows])])

    def line_breaks(self) -> int:
        return charsets.NEWLINE | charsets.RETURN if "R" in self.flags else charsets.NEWLINE

    def anchor(self, symbol: str) -> Node:
        text, line, crlf = _ANCHORS[symbol]
        return Look(text if "m" not in self.flags else crlf if "R" in self.flags else line)

    def escape(self, start: int, group: Group) -> None:
        """Add what follows the backslash at `start`."""
        edge = self.assertions.get(self.peek())
        if edge is None:
            group.add(self.leaf(self.escaped_member(start)))
            return
        self.at += 1
        if edge is Edge.WORD:
            edge = self.named_boundary(start)
        group.add(Look(edge, "u" in self.flags))

    def named_boundary(self, start: int) -> Edge:
        brace = self.at
        if self.take("{"):
            self.skip_ignored()
            if _BOUNDARY_NAME.match(self.peek()):
                if edge := _NAMED_BOUNDARIES.get(self.braced(start)):
                    return edge
                choices = ", ".join(_NAMED_BOUNDARIES)
                raise self.error(
                    f"unrecognized special word boundary assertion, valid choices are: {choices}", start
                )
        self.at = brace
        return Edge.WORD

    def open_group(self, start: int) -> None:
        """Read what follows the parenthesis at `start`."""
        if self.take("?:"):
            self.push(start, None)
            return
        self.skip_ignored()
        if self.take_match(LOOK_AROUND):
            raise self.error("look-around, including look-ahead and look-behind, is not supported", start)
        if self.take("?P<") or self.take("?<"):
            self.open_capture(start, self.group_name(">"))
        elif self.take("?"):
            flags = self._inline_flags()
            if self.take(":"):
                self.push(start, None)
            else:
                self.at += 1
                self.groups[-1].last_height = None
            self.flags = flags
        else:
            self.open_capture(start, None)

    def push(self, start: int, wrap: Wrap | None) -> None:
        self.limit_nesting(len(self.groups))
        self.groups.append(Group(start, self.flags, wrap))

    def open_capture(self, start: int, name: str | None) -> None:
        index = self.capture_count = self.capture_count + 1
        if name is not None and self.names.setdefault(name, index) != index:
            raise self.error("duplicate capture group name", self.at - 1 - len(name), self.at - 1)
        self.push(start, lambda node: Capture(node, index, name))
        self.groups[-1].capture = index

    def group_name(self, closer: str) -> str:
        name = self.take_match(_GROUP_NAME)
        if not self.take(closer):
            raise self.error("invalid capture group character", self.at)
        if not name:
            raise self.error("empty capture group name", self.at - 1)
        return name[0]

    def counted(self, start: int, group: Group) -> None:
        """Read the repetition whose brace is at `start`."""
        self.require_operand(start, group)
        least = self._decimal()
        most: int | None = least
        if self.take(","):
            self.skip_ignored()
            most = None if self.peek() == "}" else self._decimal()
        if not self.take("}"):
            raise self.error("unclosed counted repetition", start)
        self.skip_ignored()
        self.repeat(start, group, least, most)

    def require_operand(self, start: int, group: Group) -> int:
        if group.last_height is None:
            raise self.error("repetition operator missing expression", start, start + 1)
        return group.last_height

    def repeat(self, start: int, group: Group, least: int, most: int | None) -> None:
        height = self.limit_nesting(self.require_operand(start, group) + 1)
        greedy = self.take("?") == ("U" in self.flags)
        if most is not None and least > most:
            raise self.error("invalid repetition count range, the start must be <= the end", start)
        self.has_counts |= (most or least) > 1
        node = group.items.pop()
        if most == 0:
            node = Literal(b"")
        elif (least, most) != (1, 1):
            node = Repeat(node, least, most, greedy)
        group.add(node, height)

    def _token(self, symbol: str, group: Group) -> None:
        start = self.at
        if symbol == "[":
            group.add(self.leaf(self.bracketed(len(self.groups))), 1)
            return
        self.at += 1
        if symbol == "(":
            self.open_group(start)
        elif symbol == ")":
            self._close_group(start, group)
        elif symbol == "|":
            group.end_arm()
        elif symbol == "\\":
            self.escape(start, group)
        elif symbol in _REPEATS:
            self.repeat(start, group, *_REPEATS[symbol])
        elif symbol == ".":
            excluded = self.line_ends | (0 if "s" in self.flags else self.line_breaks())
            group.add(charsets.everything_but(excluded, "u" in self.flags))
        elif symbol == "{":
            self.counted(start, group)
        else:
            group.add(self.anchor(symbol) if symbol in _ANCHORS else self.literal(symbol))

    def _close_group(self, start: int, group: Group) -> None:
        if len(self.groups) == 1:
            raise self.error("unopened group", start)
        self.groups.pop()
        height = self.limit_nesting(group.height + 1 + bool(group.arms) + (len(group.items) > 1))
        group.end_arm()
        node = self.choice(group.arms)
        self.flags = group.outer_flags
        self.groups[-1].add(group.wrap(node) if group.wrap else node, height)

    def _inline_flags(self) -> Flags:
        """The flags in force after those at the cursor, which stops at the `:` or `)`."""
        seen = ""
        while (letter := self.peek()) not in (":", ")"):
            if not letter or letter not in self.flag_letters + "-":
                raise self.error("unrecognized flag", self.at)
            if letter in seen:
                raise self.error(
                    "flag negation operator repeated" if letter == "-" else "duplicate flag", self.at
                )
            seen += letter
            self.at += 1
        if seen.endswith("-"):
            raise self.error("dangling flag negation operator", self.at - 1)
        if not seen and letter == ")":
            raise self.error("repetition operator missing expression", self.at - 1)
        enabled, _, disabled = seen.partition("-")
        return self.flags.union(enabled).difference(disabled)

    def _decimal(self) -> int:
        self.skip_ignored()
        self.take_match(_BLANKS)
        start, value = self.at, 0
        while digit := self.take_match(_DIGIT):
            value = value * 10 + int(digit[0])
            if value >> 32:
                raise self.error("decimal literal invalid", start)
            self.skip_ignored()
        if self.at == start:
            raise self.error("repetition quantifier expects a valid decimal", start)
        self.take_match(_BLANKS)
        return value
