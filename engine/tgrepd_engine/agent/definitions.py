"""Which of a grep's matches define what it asks about. A line's shape nominates it, and a parse decides."""

from collections import Counter
from enum import IntEnum
from typing import NamedTuple

from tgrepd_engine.agent.find import Found
from tgrepd_engine.agent.mentions import Mention, Words, every_mention, shaped_mentions
from tgrepd_engine.agent.roles import Role, Roles
from tgrepd_engine.agent.sources import TargetSources
from tgrepd_engine.symbols.languages import language_of
from tgrepd_engine.symbols.shapes import ASIDE, KEYWORDS, Shape
from tgrepd_engine.symbols.source import Source
from tgrepd_engine.symbols.symbol import EXTENSIONS, ROUTINES, TYPES, Symbol

# How many lines of a shape are parsed, best first; and how many more once a definition is known.
MOST_PARSED = 24
PARSED_FOR_DECLARATIONS = 4
# With no more matches than this, the definition of a longer name is what was meant.
FEW_MATCHES = 3

# The kinds that define a name, and their order.
_DEFINING = dict.fromkeys(TYPES | {"function", "method"}, 0)
_DEFINING |= dict.fromkeys(("macro", "constant", "variable", "property", "constructor"), 1)
_LOCAL = 2
_DECLARING = EXTENSIONS | {"declaration", "field", "namespace"}


class Evidence(IntEnum):
    """The best that a file without a definition has to offer."""

    # In another language, or past what is parsed.
    LOOKS_DEFINED = 0
    DECLARED = 1
    USED = 2
    LONGER_NAME_DEFINED = 3
    LONGER_NAME_USED = 4
    IMPORT_OR_COMMENT = 5


class Definition(NamedTuple):
    # Definitions of one name that are equal in this are equally good.
    standing: tuple[bool, Role, int]
    file: str
    source: Source
    symbol: Symbol


class Definitions:
    """`best` is in order. `evidence` has a file only if something is known about its matches."""

    def __init__(self, found: Found, words: Words, roles: Roles, sources: TargetSources) -> None:
        self._words, self._roles, self._sources = words, roles, sources
        self.best: list[Definition] = []
        self.evidence: dict[str, Evidence] = {}
        if not words.names:
            return
        mentions = every_mention(found, words)
        for mention in mentions or ():
            self._note(mention.file, _at_first_sight(mention))
        for shape in (Shape.LIKELY, Shape.POSSIBLE):
            if mentions is not None:
                self._confirm([each for each in mentions if each.is_whole and each.shape is shape])
            elif not any(each.standing[1] is Role.SOURCE for each in self.best):
                self._confirm([each for each in shaped_mentions(found, words, shape) if each.is_whole])
        if mentions and not self.best and found.total <= FEW_MATCHES:
            self._confirm([each for each in mentions if not each.is_whole and each.shape is Shape.LIKELY])
        if len(self.best) > 1:
            families = Counter(map(_family, found.counts))

            # Between equals: the language of most matching files, what other files can use, and not a stub.
            def rank(each: Definition) -> tuple[object, ...]:
                shortness = each.symbol.first - each.symbol.last
                return each.standing, -families[_family(each.file)], _is_private_to_c_file(each), shortness

            self.best.sort(key=rank)

    def _note(self, file: str, evidence: Evidence) -> None:
        self.evidence[file] = min(evidence, self.evidence.get(file, evidence))

    def _confirm(self, mentions: list[Mention]) -> None:
        is_settled = any(each.standing[1] is Role.SOURCE for each in self.best)
        most = PARSED_FOR_DECLARATIONS if is_settled else MOST_PARSED
        mentions.sort(key=self._promise)
        for position, mention in enumerate(mentions):
            known = self._sources.around(mention.file, mention.row) if position < most else None
            if known:
                self._judge(mention, *known)
            elif _is_convincing(mention) and self._roles.of(mention.file) is not Role.DOCS:
                self._note(mention.file, Evidence.LOOKS_DEFINED)

    def _promise(self, mention: Mention) -> tuple[object, ...]:
        line, name = mention.row.content, mention.name
        lacks_keyword = KEYWORDS.isdisjoint(line.partition(name)[0].split()[-1:])
        indent = len(line) - len(line.lstrip())
        return (
            name not in self._words.names,
            self._roles.of(mention.file),
            line.endswith(";"),
            lacks_keyword,
            indent,
        )

    def _judge(self, mention: Mention, source: Source, symbols: list[Symbol]) -> None:
        file, row, name = mention[:3]
        for depth, symbol in enumerate(symbols):
            if symbol.line != row.line or symbol.bare_name.strip("#$?!=") != name:
                continue
            if symbol.kind in _DEFINING:
                outer = symbols[:depth]
                role = self._roles.of(file, source.lines.text, outer[0].name if outer else "")
                kind = _LOCAL if any(each.kind in ROUTINES for each in outer) else _DEFINING[symbol.kind]
                standing = symbol.bare_name not in self._words.names, role, kind
                if (definition := Definition(standing, file, source, symbol)) not in self.best:
                    self.best.append(definition)
                return
            if symbol.kind in _DECLARING:
                self._note(file, Evidence.DECLARED)
        if (
            mention.shape is Shape.LIKELY
            and source.language.has_preprocessor
            and not row.content[0].isspace()
        ):
            # Macros can hide a definition from the grammar.
            self._note(file, Evidence.DECLARED)


def _is_convincing(mention: Mention) -> bool:
    """Without a parse. Prose such as `function return value` has the shape too."""
    line = mention.row.content.rstrip()
    return mention.shape is Shape.LIKELY and (
        line.endswith(mention.name) or any(mark in line for mark in "({=:")
    )


def _family(file: str) -> str:
    """Languages that share their last query file count as one, such as C and C++."""
    language = language_of(file)
    return language.queries.rpartition(" ")[2] if language else ""


def _is_private_to_c_file(definition: Definition) -> bool:
    _, file, source, symbol = definition
    is_linked = symbol.kind in ("function", "variable") and not source.lines.line(symbol.first).startswith(
        b"static"
    )
    return file.endswith(".c") and not is_linked


def _at_first_sight(mention: Mention) -> Evidence:
    if mention.shape is not Shape.LIKELY and ASIDE.match(mention.row.content):
        return Evidence.IMPORT_OR_COMMENT
    if mention.is_whole:
        return Evidence.USED
    return Evidence.LONGER_NAME_DEFINED if mention.shape is Shape.LIKELY else Evidence.LONGER_NAME_USED
