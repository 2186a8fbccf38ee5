"""The one glob matcher, behind ignore files, `-g` and types. The syntax is ripgrep's."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from itertools import groupby
from typing import NamedTuple

from tgrepd_engine.runtime.re2_options import byte_options
from tgrepd_protocol.errors import InvalidInput

LONGEST_GLOB = 1 << 16
# With more choices than this, backtracking could take very long, so RE2 does the matching.
MOST_BACKTRACKED_CHOICES = 4
# Testing a whole catalogue for so many endings is still quicker than matching its names one by one.
MOST_TEXTS = 256
RE2_MEMORY = 64 << 20

# What a rule says of a path.
IGNORE, NO_VERDICT, INCLUDE = -1, 0, 1


class Token(NamedTuple):
    regex: bytes
    # Every text that the token can match, if there are only a few.
    texts: tuple[bytes, ...] = ()
    crosses_directories: bool = False


BOUNDARY = Token(b"", (b"\0",))
STAR = Token(rb"[^/]*")
ANY_PREFIX = Token(rb"(?:/?|.*/)", crosses_directories=True)
ANY_SUFFIX = Token(rb"/.*", crosses_directories=True)
ANY_MIDDLE = Token(rb"(?:/|/.*/)", crosses_directories=True)


def _escape(character: str) -> bytes:
    return b"".join(b"\\x%02x" % byte for byte in character.encode(errors="surrogateescape"))


@lru_cache(maxsize=1024)
def _literal(character: str) -> Token:
    return Token(_escape(character), (character.encode(errors="surrogateescape"),), character == "/")


def _texts(tokens: list[Token]) -> tuple[bytes, ...]:
    texts = [b""]
    for token in tokens:
        if len(texts) * len(token.texts) > MOST_TEXTS:
            return ()
        texts = [head + tail for head in texts for tail in token.texts]
    return tuple(texts)


def _either(branches: list[list[Token]]) -> Token:
    branches = [branch for branch in branches if any(token.regex for token in branch)]
    if not branches:
        return Token(b"", (b"",))
    texts = [_texts(branch) for branch in branches]
    return Token(
        b"(?:%s)" % b"|".join(b"".join(token.regex for token in branch) for branch in branches),
        sum(texts, ()) if all(texts) and len(texts) <= MOST_TEXTS else (),
        any(token.crosses_directories for branch in branches for token in branch),
    )


def _character_class(text: str, start: int) -> tuple[Token, int] | None:
    """The class whose `[` lies just before `start`, and where it ends. None if it is never closed."""
    negated = text.startswith(("!", "^"), start)
    first = start + negated
    end = text.find("]", first + 1)
    members = text[first : end if end >= 0 else None]
    ranges: list[tuple[str, str]] = []
    in_range = False
    for character in members:
        if in_range:
            low = ranges.pop()[0]
            if character < low:
                raise ValueError(f"invalid range; '{low}' > '{character}'")
            ranges.append((low, character))
            in_range = False
        elif character == "-" and ranges:
            in_range = True
        else:
            ranges.append((character, character))
    if end < 0:
        return None
    if in_range:
        ranges.append(("-", "-"))
    body = b"".join(_escape(low) + (b"-" + _escape(high) if high > low else b"") for low, high in ranges)
    holds_slash = any(low <= "/" <= high for low, high in ranges)
    codes = [code for low, high in ranges if high <= "\x7f" for code in range(ord(low), ord(high) + 1)]
    texts = tuple(bytes([code]) for code in codes) if members.isascii() and not negated else ()
    return Token(b"[%s%s]" % (b"^" * negated, body), texts, negated != holds_slash), end + 1


def _double_star(text: str, start: int, tokens: list[Token], in_braces: bool) -> int:
    """Add the `**` at `start` to `tokens`, and return where it ends."""
    after = text[start + 2 : start + 3]
    ends = not after or (in_braces and after in ",}" and bool(tokens))
    begins = not tokens or text[start - 1] == "/"
    if not begins or not (ends or after == "/"):
        tokens.append(STAR)
    elif not tokens:
        tokens.append(ANY_PREFIX)
        return start + 3
    else:
        if tokens[-1] not in (ANY_PREFIX, ANY_SUFFIX):
            tokens[-1] = ANY_SUFFIX if ends else ANY_MIDDLE
        return start + 2 + (not ends)
    return start + 2


def _tokenize(text: str, lenient: bool) -> list[Token]:
    if len(text) > LONGEST_GLOB:
        raise ValueError(f"longer than {LONGEST_GLOB} characters")
    open_braces: list[list[list[Token]]] = [[[]]]
    classes_close = True
    position = 0
    while position < len(text):
        tokens = open_braces[-1][-1]
        character = text[position]
        position += 1
        if character == "*":
            if text.startswith("*", position):
                position = _double_star(text, position - 1, tokens, len(open_braces) > 1)
            else:
                tokens.append(STAR)
        elif character == "?":
            tokens.append(Token(rb"[^/]"))
        elif character == "[" and classes_close:
            found = _character_class(text, position)
            if not found and not lenient:
                raise ValueError("unclosed character class; missing ']'")
            classes_close = found is not None
            token, position = found or (_literal("["), position)
            tokens.append(token)
        elif character == "{":
            if len(open_braces) > 100:
                raise ValueError("braces are nested too deeply")
            open_braces.append([[]])
        elif character == "}":
            if len(open_braces) == 1:
                raise ValueError("unopened alternate group; missing '{' (maybe escape '}' with '[}]'?)")
            token = _either(open_braces.pop())
            open_braces[-1][-1].append(token)
        elif character == "," and len(open_braces) > 1:
            open_braces[-1].append([])
        elif character == "\\":
            if position == len(text):
                raise ValueError("dangling '\\'")
            tokens.append(_literal(text[position]))
            position += 1
        else:
            tokens.append(_literal(character))
    if len(open_braces) > 1:
        raise ValueError("unclosed alternate group; missing '}' (maybe escape '{' with '[{]'?)")
    return open_braces[0][0]


def _longest_run(tokens: list[Token]) -> bytes:
    runs = groupby(tokens, key=lambda token: len(token.texts) == 1)
    return max(
        (b"".join(token.texts[0] for token in run) for fixed, run in runs if fixed), key=len, default=b""
    )


class Glob:
    """A glob over whole paths, and what it implies about the last name in a path that it matches.

    `needle` lies in that name, where a NUL stands for the name's start or end, and `literal` somewhere in
    the path. `ending` is that name's last two bytes, if they are known. `suffixes`, if any, say all there
    is to say: the glob matches exactly the paths beneath `within` that end in one of them. If it
    `ignores_case`, all of these are said of the path in lower case.
    """

    def __init__(self, text: str, *, ignore_case: bool = False, lenient: bool = False) -> None:
        tokens = _tokenize(text, lenient)
        body = b".*" if tokens == [ANY_PREFIX] else b"".join(token.regex for token in tokens)
        self._regex = (b"(?si)" if ignore_case else b"(?s)") + body
        self._choices = text.count("*") - text.count("**") + text.count("{")
        name_start = max((at + 1 for at, token in enumerate(tokens) if token.crosses_directories), default=0)
        self.ignores_case = ignore_case
        if ignore_case:
            tokens = [
                token._replace(texts=tuple(map(bytes.lower, token.texts))) if token.texts else token
                for token in tokens
            ]
        name = tokens[name_start:]
        self.name_only = name_start == 1 and tokens[0] is ANY_PREFIX
        # Only these tokens are sure to end where a name starts.
        whole = bool(name) and (
            not name_start or tokens[name_start - 1] in (ANY_PREFIX, ANY_MIDDLE, _literal("/"))
        )
        self.needle = _longest_run([BOUNDARY] * whole + name + [BOUNDARY])
        self.ending = (
            self.needle[-3:-1] if self.needle.endswith(b"\0") and len(self.needle.strip(b"\0")) > 1 else b""
        )
        self.literal = _longest_run(tokens)
        directories = (
            _texts(tokens[: name_start - 1]) if tokens[name_start - 1 : name_start] == [ANY_MIDDLE] else ()
        )
        self.within = directories[0] + b"/" if len(directories) == 1 and not ignore_case else b""
        is_simple = (self.name_only or self.within) and name[:1] == [STAR]
        self.suffixes = _texts(name[1:]) if is_simple else ()

    @cached_property
    def matches(self) -> Callable[[bytes], object]:
        if (suffixes := self.suffixes) and not self.ignores_case:
            return lambda path: path.endswith(suffixes) and path.startswith(self.within)
        if self._choices <= MOST_BACKTRACKED_CHOICES:
            return re.compile(self._regex).fullmatch
        import re2

        fullmatch: Callable[[bytes], object] = re2.compile(self._regex, byte_options(RE2_MEMORY)).fullmatch
        return fullmatch


class Rule(NamedTuple):
    glob: Glob
    verdict: int
    directories_only: bool = False


@lru_cache(maxsize=4096)
def parse_rule(line: str, *, ignore_case: bool = False, lenient: bool = False) -> Rule | None:
    """One line of an ignore file. None for a blank or a comment."""
    text = line if line.endswith("\\ ") else line.rstrip()
    if not text or text.startswith("#"):
        return None
    verdict, anchored = IGNORE, False
    if text.startswith(("\\!", "\\#")):
        text = text[1:]
    else:
        if text.startswith("!"):
            verdict, text = INCLUDE, text[1:]
        anchored, text = text.startswith("/"), text.removeprefix("/")
    directories_only = text.endswith("/")
    if directories_only:
        text = text[:-1].removesuffix("\\")
    if not anchored and "/" not in text and text != "**":
        text = "**/" + text
    if text.endswith("/**"):
        text += "/*"
    try:
        return Rule(Glob(text, ignore_case=ignore_case, lenient=lenient), verdict, directories_only)
    except ValueError as error:
        raise InvalidInput(f"error parsing glob '{line[:200]}': {error}") from None


def parse_rules(lines: Iterable[str], ignore_case: bool = False) -> tuple[Rule, ...]:
    if not lines:
        return ()
    return tuple(rule for line in lines if (rule := parse_rule(line, ignore_case=ignore_case)))


class Listing:
    """Names in one directory, and which of them are directories."""

    def __init__(self, names: list[bytes], is_directory: list[bool]) -> None:
        self.names = names
        self.is_directory = is_directory
        self.joined = b"\0%s\0" % b"\0".join(names)
        self.endings = {b"", *[name[-2:] for name in names]}

    @cached_property
    def lowered(self) -> "Listing":
        return Listing([name.lower() for name in self.names], self.is_directory)


def judge(rules: Iterable[Rule], prefix: bytes, listing: Listing, verdicts: dict[int, int]) -> None:
    """Set the verdict, by position, of each name that a rule matches as `prefix + name`. Later rules win."""
    for glob, verdict, directories_only in rules:
        seen = listing.lowered if glob.ignores_case else listing
        # These dismiss nearly every rule. For bytes, `find` is faster than `in`.
        if glob.ending in seen.endings and seen.joined.find(glob.needle) >= 0:
            part = glob.needle.strip(b"\0")
            for position, name in enumerate(seen.names):
                if (
                    name.find(part) >= 0
                    and (not directories_only or listing.is_directory[position])
                    and glob.matches(name if glob.name_only else prefix + name)
                ):
                    verdicts[position] = verdict


class Typed(NamedTuple):
    """A directory as `-g`, `--ignore-file` and the global ignore file see it.

    ripgrep takes the caller's directory off the front of an absolute path, byte by byte. So in the directory
    above the caller's, names that start like the `callers` lose that start, and their `prefix`.
    """

    prefix: bytes
    callers: bytes = b""

    def judge(
        self, by: Callable[[bytes, Listing, dict[int, int]], None], listing: Listing, verdicts: dict[int, int]
    ) -> None:
        if not self.callers:
            return by(self.prefix, listing, verdicts)
        for position, name in enumerate(listing.names):
            rest, own = name.removeprefix(self.callers), dict[int, int]()
            by(self.prefix if rest == name else b"", Listing([rest], [listing.is_directory[position]]), own)
            if own:
                verdicts[position] = own[0]
