"""A Pike machine: exact and linear, but slow. It settles what RE2 only suspects.

All ways of matching advance through the text together, in order of preference.
"""

from typing import NamedTuple

from tgrepd_engine.job import Job
from tgrepd_engine.pattern.looks import character_at, holds
from tgrepd_engine.pattern.measure import may_be_empty
from tgrepd_engine.pattern.ranges import contains
from tgrepd_engine.pattern.tree import Alternate, Capture, Chars, Concat, Literal, Look, Node, Repeat

_STEPS_BETWEEN_CHECKS = 1000
# Dead ends are remembered at every so many bytes. No width of a character divides it.
_DEAD_END_SPACING = 7
_MAX_REMEMBERED = 1 << 18

# Group n starts at slot 2n and ends at slot 2n + 1.
Slots = dict[int, int]


class _State(NamedTuple):
    """Takes a character, tests a position or fills a slot; then goes on to `targets`, best first."""

    action: Chars | Look | int | None
    targets: list[int]


_MATCHED = 0


class Pike:
    def __init__(self, tree: Node, job: Job) -> None:
        self._states = [_State(None, [])]
        self._job = job
        # For one text and end: by position, the states that lead to no match. Without them, every search
        # in a line would follow a hopeless `.*` to the line's end again.
        self._dead_ends: tuple[bytes, int, dict[int, set[int]]] = (b"", 0, {})
        self._entry = self._compile(Capture(tree, 0), _MATCHED)

    def search(self, text: bytes, first: int, last: int, end: int, job: Job) -> Slots | int:
        """The first match from `first` on, or else a position past `last` before which none starts."""
        states, known = self._states, self._dead_ends
        if known[0] is not text or known[1] != end:
            known = self._dead_ends = (text, end, {})
        dead_ends = known[2]
        since_best: dict[int, set[int]] = {}
        # Each thread is a state, its slots, and where it wakes: a wide character takes several rounds.
        threads: list[tuple[int, Slots, int]] = []
        best = None
        at = first
        steps = 0
        while threads or (best is None and at <= last):
            if best is None:
                threads.append((self._entry, {}, at))
            pending, threads, seen = threads[::-1], [], set(dead_ends.get(at, ()))
            if at % _DEAD_END_SPACING == 0 and at < first + _MAX_REMEMBERED:
                since_best[at] = seen
            while pending:
                steps += 1
                if steps % _STEPS_BETWEEN_CHECKS == 0:
                    job.expect_slow()
                    job.check()
                index, slots, wakes = thread = pending.pop()
                if wakes > at:
                    threads.append(thread)
                    continue
                if index in seen:
                    continue
                seen.add(index)
                if index == _MATCHED:
                    best = slots
                    since_best.clear()
                    break
                action, targets = states[index]
                if isinstance(action, Chars):
                    if at < end and (width := _width(action, text, at, end)):
                        threads.append((targets[0], slots, at + width))
                elif isinstance(action, int):
                    pending.append((targets[0], {**slots, action: at}, at))
                elif action is None or holds(action, text, at, end, job):
                    pending += [(target, slots, at) for target in reversed(targets)]
            at += 1
        if len(dead_ends) * _DEAD_END_SPACING > 2 * _MAX_REMEMBERED:
            dead_ends.clear()
        dead_ends.update(since_best)
        return best or at

    def _add(self, action: Chars | Look | int | None, targets: list[int]) -> int:
        if len(self._states) % _STEPS_BETWEEN_CHECKS == 0:
            self._job.expect_slow()
            self._job.check()
        self._states.append(_State(action, targets))
        return len(self._states) - 1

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
        assert isinstance(node, Chars | Look), "only -P makes other nodes, and it backtracks"
        return self._add(node, [then])

    def _repeat(self, node: Repeat, then: int) -> int:
        def choice(again: int) -> list[int]:
            return [again, then] if node.greedy else [then, again]

        required = node.least
        if node.most is None:
            loop = self._add(None, [])
            entry = self._compile(node.node, loop)
            self._states[loop].targets.extend(choice(entry))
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


def _width(chars: Chars, text: bytes, at: int, end: int) -> int:
    """The bytes that `chars` takes at `at`; 0 if it does not match."""
    if chars.narrow >> text[at] & 1:
        return 1
    if text[at] < 0x80 or not chars.wide:
        return 0
    character = character_at(text, at, end)
    return len(character.encode()) if character and contains(chars.wide, ord(character)) else 0
