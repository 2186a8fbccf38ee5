"""From a request's patterns and flags to one tree, refusing what ripgrep refuses."""

import re
from typing import NamedTuple

from tgrepd_engine.pattern.syntax.measure import size
from tgrepd_engine.pattern.syntax.tree import (
    Alternate,
    Edge,
    Literal,
    Look,
    Node,
    alternate,
    concat,
    descendants,
)
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.errors import InvalidPattern
from tgrepd_protocol.search import SearchParams

# Characters over all patterns. Fixed strings need no automaton of ours, so they may be more.
MAX_FIXED_LENGTH = 16_000_000
MAX_STATES = 500_000
# Patterns longer than this take more than a quick job's time to read.
_QUICK_LENGTH = 2000

_SPECIAL = frozenset(r"\.+*?()|[]{}^$#&~-")
_PCRE2_HINT = "\n\nBackreferences and look-around need -P (--pcre2)."
_ESCAPES = {"\n": r"\n", "\r": r"\r", "\0": r"\0"}
_BANNED_LINE_END = (
    'the literal "{}" is not allowed in a regex\n\n'
    "To match across lines, turn on multiline mode with -U (--multiline)."
)
_BANNED_NUL = 'pattern contains "\\0" but it is impossible to match\n\nTo match a NUL byte, use -a (--text).'


class Parsed(NamedTuple):
    tree: Node
    names: dict[str, int]
    is_pcre2: bool = False


def parse(params: SearchParams, job: Job) -> Parsed:
    patterns = params.extra_patterns if params.pattern is None else (params.pattern, *params.extra_patterns)
    joined = "".join(patterns)
    if len(joined) + len(patterns) > _QUICK_LENGTH:
        job.spend(costs.UNBOUNDED)
        if len(joined) + len(patterns) > MAX_FIXED_LENGTH:
            raise InvalidPattern(f"the patterns exceed the limit of {MAX_FIXED_LENGTH:,} characters")
    try:
        joined.encode()
    except UnicodeEncodeError:
        raise InvalidPattern(r"found invalid UTF-8 in a pattern: write such a byte as (?-u:\xFF)") from None
    if params.engine == "pcre2":
        return _parse_pcre2(patterns, params, job)
    try:
        return _parse_default(patterns, joined, params, job)
    except InvalidPattern as refusal:
        if params.engine == "default":
            needs_pcre2 = str(refusal).endswith(
                ("backreferences are not supported", "behind, is not supported")
            )
            raise InvalidPattern(f"{refusal}{_PCRE2_HINT if needs_pcre2 else ''}") from None
        try:
            return _parse_pcre2(patterns, params, job)
        except InvalidPattern as second:
            raise InvalidPattern(
                f"neither engine takes the pattern.\n\n{refusal}\n\nWith -P: {second}"
            ) from None


def _parse_default(patterns: tuple[str, ...], joined: str, params: SearchParams, job: Job) -> Parsed:
    line_ends = "" if params.multiline else "\0" if params.null_data else "\r\n" if params.crlf else "\n"
    if (
        not (params.case_insensitive or params.smart_case)
        and (params.fixed_string or _SPECIAL.isdisjoint(joined))
        and not (line_ends and (line_ends[0] in joined or line_ends[-1] in joined))
    ):
        return Parsed(_bounded(alternate([Literal(pattern.encode()) for pattern in patterns]), params), {})
    if not patterns:
        return Parsed(Alternate([]), {})
    # A search for plain text starts sooner without these.
    from tgrepd_engine.pattern.syntax.charsets import bits
    from tgrepd_engine.pattern.syntax.parser import Parser
    from tgrepd_engine.pattern.syntax.reader import Case

    source, flags = _source(patterns, params), _flags(params)
    parser = Parser(source, flags, bits(line_ends), job)
    tree = parser.parse()
    if params.smart_case and "i" not in flags and parser.case is Case.LOWER:
        tree = Parser(source, flags | {"i"}, parser.line_ends, job).parse()
    _limit_size(tree, parser.has_counts)
    if parser.has_controls:
        tree = _without_controls(tree, line_ends, bans_nul=not (params.text or params.null_data))
    return Parsed(_bounded(tree, params), parser.names)


def _parse_pcre2(patterns: tuple[str, ...], params: SearchParams, job: Job) -> Parsed:
    job.spend(costs.UNBOUNDED)
    from tgrepd_engine.pattern.syntax.charsets import NEWLINE
    from tgrepd_engine.pattern.syntax.pcre2 import Pcre2Parser

    source, flags = _source(patterns, params), _flags(params)
    if params.smart_case and not any(map(str.isupper, re.sub(r"(?s)\\.", "", source))):
        flags |= {"i"}
    parser = Pcre2Parser(source, flags, 0 if params.multiline or params.null_data else NEWLINE, job)
    tree = parser.parse() if patterns else Alternate([])
    _limit_size(tree, parser.has_counts)
    return Parsed(_bounded(tree, params), parser.names, is_pcre2=True)


def _source(patterns: tuple[str, ...], params: SearchParams) -> str:
    """One pattern for all, joined as text like ripgrep's, so that the same ones are taken."""
    if sum(map(len, patterns)) > MAX_STATES:
        raise InvalidPattern(f"the patterns exceed the limit of {MAX_STATES:,} characters")
    if params.fixed_string:
        escapes = {ord(special): "\\" + special for special in _SPECIAL}
        patterns = tuple(pattern.translate(escapes) for pattern in patterns)
    return "(?:" + ")|(?:".join(patterns) + ")"


def _flags(params: SearchParams) -> frozenset[str]:
    dotall = params.multiline and params.multiline_dotall
    return frozenset(
        "m" + "u" * (not params.no_unicode) + "i" * params.case_insensitive + "R" * params.crlf + "s" * dotall
    )


def _limit_size(tree: Node, has_counts: bool) -> None:
    if has_counts and size(tree) > MAX_STATES:
        raise InvalidPattern(f"compiled regex exceeds size limit of {MAX_STATES:,} states")


def _bounded(tree: Node, params: SearchParams) -> Node:
    """Apply `-x` or `-w`."""
    if params.line_regexp:
        edges = (Edge.CRLF_START, Edge.CRLF_END) if params.crlf else (Edge.LINE_START, Edge.LINE_END)
    elif params.word_boundary:
        edges = (Edge.WORD_START_HALF, Edge.WORD_END_HALF)
    else:
        return tree
    return concat([Look(edges[0], not params.no_unicode), tree, Look(edges[1], not params.no_unicode)])


def _without_controls(tree: Node, line_end_characters: str, *, bans_nul: bool) -> Node:
    """Refuse a literal that can never match. A choice of single characters is a class, and loses it."""
    line_ends = [Literal(end.encode()) for end in line_end_characters]
    in_classes: set[int] = set()
    for node in descendants(tree):
        if isinstance(node, Alternate) and _is_class(node):
            in_classes.update(map(id, node.nodes))
            node.nodes = [arm for arm in node.nodes if arm not in line_ends] or node.nodes
            if node.nodes[0] in line_ends or all(arm == node.nodes[0] for arm in node.nodes):
                in_classes.difference_update(map(id, node.nodes))
    refusals = [("\0", _BANNED_NUL)] * bans_nul
    refusals += [(end, _BANNED_LINE_END.format(_ESCAPES[end])) for end in reversed(line_end_characters)]
    for control, refusal in refusals:
        for node in descendants(tree):
            if isinstance(node, Literal) and ord(control) in node.data and id(node) not in in_classes:
                raise InvalidPattern(refusal)
    return tree


def _is_class(choice: Alternate) -> bool:
    return all(
        isinstance(arm, Literal) and len(arm.data.decode(errors="replace")) == 1 for arm in choice.nodes
    )
