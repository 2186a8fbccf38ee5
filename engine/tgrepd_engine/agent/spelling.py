"""Paths and globs as models write them, in the one spelling that a search understands."""

import os
import re
import unicodedata
from collections.abc import Iterator
from urllib.parse import unquote

from tgrepd_engine.files.globs import parse_rule
from tgrepd_protocol.errors import InvalidInput, InvalidPattern

QUOTES = "\"'`"
WILDCARD = re.compile(r"[*?\[{\\]")
MOST_EXPANSIONS = 32

_DRIVE = re.compile(r"^([A-Za-z]):/")
_INNER_BRACES = re.compile(r"(?<!\\)\{([^{}]*,[^{}]*)\}")
# A backslash before any of these is an escape, and so is the one in `*\.ts`. Any other separates names.
_WINDOWS_SEPARATOR = re.compile(r"(?<=\*\*)\\+|(?!(?<=\*)\\\.)\\+(?![\[\](){} !#,\\])")
_SHELL_CHOICE = re.compile(r"[@+]\(([^()]*)\)|(?<!!)\(([^()]*\|[^()]*)\)")
_SHELL_NEGATION = re.compile(r"!\(([^()]*)\)")
# A directory such as `[id]` or `[...slug]`, as web frameworks name routes.
_ROUTE = re.compile(r"(?<![^/])\[+[\w.-]+\]+")


def escaped(name: str) -> str:
    """The glob that matches just this text."""
    return re.sub(r"[*?\[\]{}\\!#, ]", r"\\\g<0>", name)


def at_home(path: str, home: str) -> str:
    return re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/|$)", lambda _: home, path)


def path_readings(path: str, home: str) -> Iterator[list[str]]:
    """The paths that one text may stand for, the likeliest first."""
    yield [path]
    path = path.strip().strip(QUOTES)
    if path.startswith("file://"):
        path = unquote(path.removeprefix("file://"))
    yield [at_home(path.replace("\\ ", " "), home)]
    path = at_home(re.sub(r"\\+", "/", path), home)
    yield [_DRIVE.sub(lambda drive: f"/mnt/{drive[1].lower()}/", path)]
    yield from ([unicodedata.normalize(form, path)] for form in ("NFC", "NFD"))
    # A mention, a path from the top of the project, or one with a line number.
    if bare := re.sub(r"^[@/]|(:\d+([-:]\d+)?|#L\d+(-L?\d+)?)$", "", path):
        yield [bare]
    for separator in (r"\s*[,;\n]\s*", r"\s+"):
        if parts := list(filter(None, re.split(separator, path))):
            yield [at_home(part, home) for part in parts]


def read_globs(texts: list[str]) -> tuple[list[str], list[str]]:
    """Plain globs for the files that the texts want, and for those that they rule out."""
    wanted: list[str] = []
    unwanted: list[str] = []
    for text in texts:
        for part in _parts(text.strip().strip(QUOTES)):
            glob = _WINDOWS_SEPARATOR.sub("/", part)
            if _SHELL_NEGATION.search(glob):
                wanted += _forms(_SHELL_NEGATION.sub("*", glob))
                unwanted += _forms(_SHELL_NEGATION.sub(r"@(\1)", glob))
            elif glob.startswith("!"):
                unwanted += _forms(glob[1:])
            else:
                wanted += _forms(glob)
    return list(dict.fromkeys(filter(None, wanted))), list(dict.fromkeys(filter(None, unwanted)))


def _parts(text: str) -> list[str]:
    """Split a list that came as one text. A name with a comma in it is kept whole as well."""
    parts, depth = [""], 0
    for character in text:
        depth = max(0, depth + (character in "{[(") - (character in "}])"))
        if character in ",;|\n" and not depth and not parts[-1].endswith("\\"):
            parts.append("")
        else:
            parts[-1] += character
    if len(parts) > 1 and not WILDCARD.search(text) and "!" not in text:
        parts.append(text)
    if len(parts) == 1 and all("*" in word or word[0] == "!" for word in text.split()) and "{" not in text:
        parts = text.split()
    return [part.strip().strip(QUOTES) for part in parts]


def _forms(glob: str) -> list[str]:
    glob = _SHELL_CHOICE.sub(lambda choice: "{" + choice[choice.lastindex or 1].replace("|", ",") + "}", glob)
    # `**.ts` is written for `**/*.ts`.
    glob = re.sub(r"(?<![^/])\*\*(?=[^/*,}])", "**/*", re.sub("//+", "/", glob))
    glob = "\\" + glob if glob.startswith("#") else glob
    try:
        parse_rule(glob)
    except InvalidInput as error:
        raise InvalidPattern(str(error)) from None
    forms = [glob, _ROUTE.sub(lambda route: escaped(route[0]), glob)]
    if not glob.isascii():
        forms += [unicodedata.normalize(form, glob) for form in ("NFC", "NFD")]
    return [each for form in dict.fromkeys(forms) for each in _expanded(form)]


def _expanded(glob: str) -> list[str]:
    """One glob for each choice in braces, so that the names that it spells out can be seen."""
    done, pending = [], [glob]
    while pending:
        text = pending.pop()
        if braces := _INNER_BRACES.search(text):
            choices = reversed(braces[1].split(","))
            pending += [text[: braces.start()] + choice.strip() + text[braces.end() :] for choice in choices]
        else:
            done.append(text)
        if len(done) + len(pending) > MOST_EXPANSIONS:
            return [glob]
    return done


def leading_directories(glob: str, base: str) -> tuple[str, str]:
    """Split a glob after the directories that it spells out. One that names a directory is all in it."""
    *directories, last = glob.split("/")
    plain: list[str] = []
    for name in directories:
        bare = re.sub(r"\\(.)", r"\1", name)
        if WILDCARD.search(re.sub(r"\\.", "", name)):
            break
        plain.append(bare)
    rest = "/".join([*directories[len(plain) :], last])
    head = "/".join([*plain, ""])
    if not WILDCARD.search(rest) and os.path.isdir(os.path.join(base, head, rest)):
        return os.path.join(head, rest, ""), "**"
    return head, rest
