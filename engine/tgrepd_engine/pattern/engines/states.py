"""A tree as a nondeterministic automaton, with the order of preference and the groups."""

from typing import NamedTuple

from tgrepd_engine.pattern.syntax.measure import may_be_empty
from tgrepd_engine.pattern.syntax.tree import (
    Alternate,
    Capture,
    Chars,
    Concat,
    Keep,
    Literal,
    Look,
    LookAround,
    Node,
    Repeat,
)
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job

MATCHED = 0
_STATES_BETWEEN_CHECKS = 100


class LookAhead(NamedTuple):
    """Holds where a match can be reached from the state `entry`, or else where none can."""

    entry: int
    negated: bool


# A `LookAround` here looks behind. A number is one of the `template.Slots`.
Action = Chars | Look | LookAhead | LookAround | int | None


class State(NamedTuple):
    """Takes a character, tests a position or fills a slot; then goes on to `targets`, best first."""

    action: Action
    targets: list[int]


def compile_states(tree: Node, job: Job) -> list[State]:
    """The entry comes last. A state that takes a character goes on to the state just before it."""
    return _Compiler(tree, job).states


class _Compiler:
    def __init__(self, tree: Node, job: Job) -> None:
        self.states = [State(None, [])]
        self._job = job
        self._compile(Capture(tree, 0), MATCHED)

    def _add(self, action: Action, targets: list[int]) -> int:
        if isinstance(action, Chars) and targets != [len(self.states) - 1]:
            targets = [self._add(None, targets)]
        if len(self.states) % _STATES_BETWEEN_CHECKS == 0:
            self._job.spend(costs.PATTERN_STATE * _STATES_BETWEEN_CHECKS)
            self._job.check()
        self.states.append(State(action, targets))
        return len(self.states) - 1

    def _compile(self, node: Node, then: int) -> int:
        """Add the states that match `node` and go on to `then`. Returns the first."""
        if isinstance(node, Literal):
            for byte in reversed(node.data):
                then = self._add(Chars(1 << byte), [then])
            return then
        if isinstance(node, Concat):
            for part in reversed(node.nodes):
                then = self._compile(part, then)
            return then
        if isinstance(node, Alternate):
            return self._add(None, [self._compile(arm, then) for arm in node.nodes])
        if isinstance(node, Capture):
            body = self._compile(node.node, self._add(2 * node.index + 1, [then]))
            return self._add(2 * node.index, [body])
        if isinstance(node, Repeat):
            return self._repeat(node, then)
        if isinstance(node, LookAround) and not node.behind:
            return self._add(LookAhead(self._compile(node.node, MATCHED), node.negated), [then])
        if isinstance(node, Keep):
            return self._add(0, [then])
        assert isinstance(node, Chars | Look | LookAround), "no automaton can do what the other nodes ask"
        return self._add(node, [then])

    def _repeat(self, node: Repeat, then: int) -> int:
        def choice(again: int) -> list[int]:
            return [again, then] if node.greedy else [then, again]

        required = node.least
        if node.most is None:
            loop = self._add(None, [])
            entry = self._compile(node.node, loop)
            self.states[loop].targets.extend(choice(entry))
            if not required:
                # As in ripgrep, `x*` is `(x+)?` when x can be empty, which lets an empty round win.
                return self._add(None, choice(entry)) if may_be_empty(node.node) else loop
            required -= 1
        else:
            entry = then
            for _ in range(node.most - node.least):
                entry = self._add(None, choice(self._compile(node.node, entry)))
        for _ in range(required):
            entry = self._compile(node.node, entry)
        return entry
