"""Runs a language's grammar and queries over a text.

A pattern captures `@name`, and the whole symbol under its kind, such as `@function`. It may capture an
`@owner`, which qualifies the name.
"""

import time
from importlib import import_module, resources
from itertools import count

import tree_sitter

from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.symbols.languages import Language
from tgrepd_engine.symbols.symbol import KINDS, Parsed, Symbol, nested, spelling
from tgrepd_protocol.errors import TgrepdError

# The parser reports after every hundred steps. Real code takes under one step a byte, and recovering from
# errors can take any number, so a text that needs more than this is given up.
REPORTS_FOR_A_KIB = 40
LEAST_REPORTS = 50
# Some grammars have inputs on which each step is slow. These are CPU seconds, twenty times what code needs.
SECONDS_FOR_A_KIB = 0.002
LEAST_SECONDS = 0.25
# The parser asks for its input in pieces.
PIECE_BYTES = 1 << 16
# Queries slow down with the square of a tree's depth, and no symbol worth naming lies deeper.
DEEPEST_NODE = 48
MOST_STRAY_TOKENS = 10_000
TRAILING_SPACE = 120

_loaded: dict[Language, tuple[tree_sitter.Language, tree_sitter.Query]] = {}


def symbols_in(text: bytes, language: Language, job: Job) -> Parsed | None:
    """None if the text is too broken to parse."""
    job.spend(costs.PARSE + costs.PARSED_BYTE * len(text))
    grammar, query = _loaded.get(language) or _load(language, job)
    text = language.rewrite(text)
    tree = _parse(text, grammar, job)
    if tree is None or _is_rubble(tree.root_node):
        return None
    cursor = tree_sitter.QueryCursor(query)
    cursor.set_max_start_depth(DEEPEST_NODE)
    by_name: dict[int, tuple[int, int, Symbol]] = {}
    matches = cursor.matches(tree.root_node, progress_callback=lambda _: _is_over(job))
    job.check()
    for _, captures in sorted(matches, key=lambda match: -match[0]):
        [kind] = KINDS.intersection(captures)
        node, name = captures[kind][0], _innermost(captures["name"][0])
        spelled = _spelling(text, name).lstrip(":")
        if "owner" in captures:
            spelled = f"{_spelling(text, captures['owner'][0])}.{spelled}"
        if spelled:
            symbol = Symbol(
                kind, spelled, name.start_point[0] + 1, node.start_point[0] + 1, _last_line(text, node)
            )
            symbol.is_doubtful = node.has_error
            by_name[name.start_byte] = node.start_byte, node.end_byte, symbol
    return Parsed(nested(by_name.values()), tree.root_node.has_error)


def _load(language: Language, job: Job) -> tuple[tree_sitter.Language, tree_sitter.Query]:
    job.spend(costs.UNBOUNDED)
    module, _, function = language.grammar.partition(".")
    grammar = tree_sitter.Language(getattr(import_module(module), function)())
    folder = resources.files(__package__) / "queries"
    source = "".join((folder / f"{name}.scm").read_text() for name in language.queries.split())
    return _loaded.setdefault(language, (grammar, tree_sitter.Query(grammar, source)))


def _parse(text: bytes, grammar: tree_sitter.Language, job: Job) -> tree_sitter.Tree | None:
    reports, most = count(), LEAST_REPORTS + REPORTS_FOR_A_KIB * len(text) // 1024
    too_late = time.thread_time() + LEAST_SECONDS + SECONDS_FOR_A_KIB * len(text) / 1024

    def should_stop(offset: int, has_error: bool) -> bool:
        return next(reports) > most or time.thread_time() > too_late or _is_over(job)

    try:
        return tree_sitter.Parser(grammar).parse(
            lambda offset, _: text[offset : offset + PIECE_BYTES], progress_callback=should_stop
        )
    except ValueError:
        return None
    finally:
        job.check()


def _is_over(job: Job) -> bool:
    """For tree-sitter's callbacks, which must not raise."""
    try:
        job.check()
    except TgrepdError:
        return True
    return False


def _is_rubble(root: tree_sitter.Node) -> bool:
    """A query takes time in the square of the stray tokens that one error holds."""
    damaged, work = [root] * root.has_error, 0
    while damaged and work <= MOST_STRAY_TOKENS**2:
        node = damaged.pop()
        work += (node.child_count - node.named_child_count) ** 2 * node.is_error
        if work <= MOST_STRAY_TOKENS**2:
            damaged += [child for child in node.children if child.has_error]
    return work > MOST_STRAY_TOKENS**2


def _innermost(node: tree_sitter.Node) -> tree_sitter.Node:
    """C wraps a name in declarators, as in `*(*name)(int)`."""
    while node.type.endswith("declarator") and node.named_child_count:
        node = node.child_by_field_name("declarator") or node.named_children[-1]
    return node


def _last_line(text: bytes, node: tree_sitter.Node) -> int:
    """Some grammars let a node take in the white space after it, and the next symbol's comment."""
    (start, end), column = node.byte_range, node.start_point[1]
    while start < (end := _without_space(text, start, end)):
        last = node.descendant_for_byte_range(end - 1, end)
        last = last.parent if last and last.parent and last.parent.is_extra else last
        if not (last and last.is_extra and not last.is_error and last.start_point[1] <= column):
            break
        end = last.start_byte
    return node.end_point[0] + 1 - text.count(b"\n", end, node.end_byte)


def _without_space(text: bytes, start: int, end: int) -> int:
    tail = text[max(start, end - TRAILING_SPACE) : end]
    return end - len(tail) + len(tail.rstrip())


def _spelling(text: bytes, node: tree_sitter.Node) -> str:
    return spelling(text[node.start_byte : node.end_byte])
