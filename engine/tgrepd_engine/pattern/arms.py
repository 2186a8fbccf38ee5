"""Flattens a pattern tree into arms: plain sequences of byte sets, which the plan and the kernels work from.

The invariant: if the pattern matches in a line, some arm matches in that line with a line feed on either
side. An `exact` arm promises the converse too, so that its lines need no regex engine.

If every arm `gives_spans`, then the pattern's match is that of the first arm to match at the leftmost place,
at its longest, or at its shortest if the arm is `lazy`. (For a row of greedy steps, the way that backtracking
prefers is also the longest, and for a row in which only lazy ones have a choice, the shortest.)
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from tgrepd_engine.pattern.steps import (
    BYTE_STEPS,
    GAP,
    LINE_ENDS,
    LINE_GAP,
    NOT_WORD,
    Step,
    any_number,
    at_most_one,
    character_steps,
    has_greedy_choice,
    step,
)
from tgrepd_engine.pattern.syntax import charsets
from tgrepd_engine.pattern.syntax.charsets import ANY_BYTE, NEWLINE, RETURN
from tgrepd_engine.pattern.syntax.measure import CRLF_EDGES, has_look, shortest
from tgrepd_engine.pattern.syntax.tree import (
    Alternate,
    Backreference,
    Capture,
    Chars,
    Concat,
    Edge,
    Literal,
    Look,
    Node,
    Repeat,
)

# An arm's state is one bit a step, in a signed 64-bit word.
MOST_STEPS = 62
# An arm of more steps than this may well be wider than most lines.
WIDE_STEPS = 30
# Multiplying out alternatives stops here. A flat list of them may be much longer.
MOST_PRODUCTS = 48
MOST_ARMS = 8192
# A multiline arm is split at no more possible line ends than this.
MOST_BREAKS = 8
# Each arm across lines takes a pass over the text, so more than these are left to the DFA.
MOST_ARMS_ACROSS = 32
FEW_BYTES = 8


class Arm(NamedTuple):
    """With `left` or `right`, the first or last step only looks at the byte beside the match.

    A line narrower than `least_width` need not be tried.
    """

    steps: list[Step]
    exact: bool
    gives_spans: bool = False
    left: bool = False
    right: bool = False
    lazy: bool = False
    crosses_lines: bool = False
    least_width: int = 0


class Draft(NamedTuple):
    """An arm that may still hold assertions and line feeds."""

    items: list[Step | Look]
    exact: bool = True
    gives_spans: bool = True


ANYTHING = [Draft([GAP], exact=False)]
EVERY_LINE = [step(ANY_BYTE), step(ANY_BYTE)]
AFTER_BARE_RETURN = Arm([step(RETURN), step(ANY_BYTE ^ NEWLINE)], exact=False)


def arms_of(tree: Node, *, multiline: bool = False, crlf: bool = False, look_up: bool = False) -> list[Arm]:
    """For a `multiline` pattern the invariant is weaker: an arm matches in some line of the file.

    With `look_up`, Unicode classes are listed. That is slow, but their steps then take fewer characters.
    """
    branches = tree.nodes if type(tree) is Alternate else [tree]
    if len(branches) > MOST_ARMS:
        return _finish(ANYTHING[0], crlf)
    arms = []
    for branch in branches:
        if type(branch) is Literal and 0 < len(branch.data) <= MOST_STEPS and b"\n" not in branch.data:
            gives_spans = not (multiline or (crlf and b"\r" in branch.data))
            arms.append(Arm(_literal_steps(branch), not multiline, gives_spans))
            continue
        drafts = _drafts(branch, look_up)
        if multiline:
            drafts = [Draft(items, exact=False) for draft in drafts for items in _in_one_line(draft.items)]
        finished = [arm for draft in drafts for arm in _finish(draft, crlf)]
        if not multiline and any(len(arm.steps) > WIDE_STEPS for arm in finished):
            width = min(shortest(branch), 255)
            finished = [arm._replace(least_width=width) for arm in finished]
        arms += finished
        if len(arms) > MOST_ARMS:
            return _finish(ANYTHING[0], crlf)
    return arms


def arms_across_lines(tree: Node, look_up: bool) -> list[Arm]:
    """Arms that keep their line ends, for the spans of a multiline pattern in a whole file."""
    drafts = _drafts(tree, look_up)
    if has_look(tree, CRLF_EDGES):
        # A neighbouring byte cannot tell a line's edge from the middle of a CRLF.
        drafts = [draft._replace(exact=False) for draft in drafts]
    drafts = ANYTHING if len(drafts) > MOST_ARMS_ACROSS else drafts
    return [arm for draft in drafts for arm in _finish(draft, crlf=False, crosses_lines=True)]


def _literal_steps(literal: Literal) -> list[Step]:
    return list(map(BYTE_STEPS.__getitem__, literal.data))


def _drafts(node: Node, look_up: bool) -> list[Draft]:
    if isinstance(node, Literal):
        return [Draft([*_literal_steps(node)])]
    if isinstance(node, Chars):
        wide = node.wide if look_up else node.known_wide
        return [Draft([*character_steps(node.narrow, wide, node is charsets.WORD or node is charsets.DIGIT)])]
    if isinstance(node, Look):
        return [Draft([node])]
    if isinstance(node, Capture):
        return _drafts(node.node, look_up)
    if isinstance(node, Concat):
        return _product([_drafts(part, look_up) for part in node.nodes])
    if isinstance(node, Alternate):
        drafts = [draft for branch in node.nodes for draft in _drafts(branch, look_up)]
        return drafts if len(drafts) <= MOST_ARMS else ANYTHING
    if isinstance(node, Repeat):
        drafts = _repeat(_drafts(node.node, look_up), node.least, node.most, not node.greedy)
        if node.least == node.most or _is_one_character(node.node):
            return drafts
        return [draft._replace(gives_spans=False) for draft in drafts]
    if isinstance(node, Backreference) and node.like:
        # The group's assertions held where the group was.
        return [Draft([*_steps_of(draft.items)], exact=False) for draft in _drafts(node.like, look_up)]
    return [Draft([], exact=False)] if node.zero_width else ANYTHING


def _is_one_character(node: Node) -> bool:
    """Whether it is one step, and matches something in ASCII text."""
    return bool(node.narrow) if isinstance(node, Chars) else isinstance(node, Literal) and len(node.data) == 1


def _product(factors: list[list[Draft]]) -> list[Draft]:
    drafts = [Draft([])]
    for factor in factors:
        if min(len(drafts), len(factor)) > 1 and len(drafts) * len(factor) > MOST_PRODUCTS:
            factor = ANYTHING
        if len(factor) > 1:
            # The pattern would try each alternative before it shortened a repeat. Arms do the reverse.
            drafts = [head._replace(gives_spans=False) if _varies(head) else head for head in drafts]
        drafts = [
            # Cutting an overlong draft keeps the work linear in the pattern's size.
            Draft(head.items + tail.items, head.exact and tail.exact, head.gives_spans and tail.gives_spans)
            if len(head.items) <= 4 * MOST_STEPS
            else Draft(head.items if head.items[-1] is GAP else [*head.items, GAP], exact=False)
            for head in drafts
            for tail in factor
        ]
    return drafts


def _varies(draft: Draft) -> bool:
    return any(one.varies for one in _steps_of(draft.items))


def _steps_of(items: list[Step | Look]) -> list[Step]:
    return [item for item in items if isinstance(item, Step)]


def _repeat(drafts: list[Draft], least: int, most: int | None, lazy: bool) -> list[Draft]:
    if least > MOST_STEPS:
        return _product([_repeat(drafts, MOST_STEPS, MOST_STEPS, lazy), ANYTHING])
    if len(drafts) == 1 and len(drafts[0].items) == 1 and isinstance(one := drafts[0].items[0], Step):
        if least and most is None and not one.optional and one.accepts.bit_count() > FEW_BYTES:
            # An arm with no optional step runs twice as fast. One of a few bytes would lose its grams.
            return [drafts[0]._replace(items=[*[one] * (least - 1), any_number(one, False, lazy)])]
        bounded = most is not None and most <= MOST_STEPS // 2
        if least == most or (bounded and not one.optional):
            more = [at_most_one(one, lazy)] * ((most or 0) - least)
        else:
            more = [any_number(one, True, lazy)]
        exact = drafts[0].exact and (least == most or most is None or (bounded and not one.optional))
        return [Draft([*[one] * least, *more], exact, drafts[0].gives_spans)]
    if least == most:
        return _product([drafts] * least)
    optional = [Draft([]), *drafts] if most == least + 1 else ANYTHING
    return _product([*[drafts] * least, optional])


def _in_one_line(items: list[Step | Look]) -> list[list[Step | Look]]:
    """Ways for a line to look, one of which holds for a line of any match that may cross line ends.

    That is its first line, its last, or a stretch that cannot hold a line end: whichever tells most.
    """
    steps: list[Step | Look] = [*_steps_of(items)]
    breaks = [at for at, one in enumerate(steps) if isinstance(one, Step) and one.accepts & NEWLINE]
    stretches = [steps[start + 1 : stop] for start, stop in pairwise([-1, *breaks, len(steps)])]
    choices = [[max(stretches, key=_telling)]]
    if len(breaks) <= MOST_BREAKS:
        for order, edge in ((1, Edge.LINE_END), (-1, Edge.LINE_START)):
            ways = [way[::order] for way in _up_to_a_break(steps[::order], Look(edge))]
            if all(map(_telling, ways)):
                choices.insert(0, ways)
    return max(choices, key=lambda ways: min(map(_telling, ways)))


def _up_to_a_break(steps: list[Step | Look], edge: Look) -> Iterator[list[Step | Look]]:
    """The steps up to each that may be the first to take a line end, then all of them if none must."""
    for at, one in enumerate(steps):
        if isinstance(one, Step) and one.accepts & NEWLINE:
            yield [*steps[:at], any_number(one), edge]
            if one.accepts == NEWLINE and not one.optional:
                return
    yield steps


def _telling(items: list[Step | Look] | list[Step]) -> int:
    return sum(
        isinstance(item, Step) and not item.optional and item.accepts.bit_count() <= 3 for item in items
    )


def _opens_with_word(items: list[Step | Look], look: Look) -> bool:
    """Whether whatever these match starts with a word character, as the assertion counts them."""
    for item in items:
        if not (isinstance(item, Step) and item.wordlike and (look.unicode or not item.approximate)):
            break
        if not item.optional:
            return True
    return False


def _neighbour(look: Look, inwards: list[Step | Look], before: bool, crlf: bool) -> tuple[Step | None, bool]:
    """The byte that an assertion at a match's edge needs beyond it, and whether that is all it needs."""
    line, text, crlf_line, word, half = (
        (Edge.LINE_START, Edge.TEXT_START, Edge.CRLF_START, Edge.WORD_START, Edge.WORD_START_HALF)
        if before
        else (Edge.LINE_END, Edge.TEXT_END, Edge.CRLF_END, Edge.WORD_END, Edge.WORD_END_HALF)
    )
    edge = look.edge
    if edge in (line, text, crlf_line):
        return step(LINE_ENDS if crlf or edge is crlf_line else NEWLINE), edge is (
            crlf_line if crlf else line
        )
    if edge is half or (edge in (Edge.WORD, word) and _opens_with_word(inwards, look)):
        return step(NOT_WORD, approximate=look.unicode), True
    return None, False


def _finish(draft: Draft, crlf: bool, crosses_lines: bool = False) -> list[Arm]:
    items, exact = list(draft.items), draft.exact
    left = right = None
    if items and isinstance(first := items[0], Look):
        del items[0]
        left, whole = _neighbour(first, items, True, crlf)
        exact &= whole
    if items and isinstance(last := items[-1], Look):
        del items[-1]
        right, whole = _neighbour(last, items[::-1], False, crlf)
        exact &= whole
    body = [one if crosses_lines else one.within_line for one in _steps_of(items)]
    exact &= len(body) == len(items)
    if len(body) > MOST_STEPS - 2:
        starts = range(0, len(body) - MOST_STEPS // 2, 8)
        body = max((body[start : start + MOST_STEPS - 2] for start in starts), key=_telling)
        left, right, exact = None, None, False
    # Past a gap there is always a line's end, so looking for it would rule nothing out.
    if not exact and body:
        left, right = (None if body[0] is LINE_GAP else left), (None if body[-1] is LINE_GAP else right)
    may_be_empty = all(each.optional for each in body)
    takes_return = crlf and any(each.accepts & RETURN for each in body)
    lazy = any(each.lazy for each in body)
    is_mixed = lazy and has_greedy_choice([*body, right] if right else body)
    gives_spans = exact and draft.gives_spans and not (may_be_empty or takes_return or is_mixed)
    others = []
    if crlf and left and right and may_be_empty:
        # Neither end of a line lies between its CR and LF, where the two neighbours would meet.
        if left.accepts == LINE_ENDS:
            left, others = step(NEWLINE), [AFTER_BARE_RETURN]
        elif right.accepts == LINE_ENDS:
            exact = False
    # What is optional at a free end cannot decide whether a line matches.
    while not left and body and body[0].optional:
        del body[0]
        gives_spans = False
    while not (right or gives_spans) and body and body[-1].optional:
        del body[-1]
    if not body:
        return [Arm([left or EVERY_LINE[0], right or EVERY_LINE[1]], exact), *others]
    steps = [each for each in (left, *body, right) if each]
    return [Arm(steps, exact, gives_spans, bool(left), bool(right), lazy, crosses_lines), *others]
