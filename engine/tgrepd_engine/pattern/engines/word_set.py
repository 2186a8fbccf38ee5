"""Many fixed strings at once, through Aho-Corasick, with or without `-w` and `-x`."""

from typing import Any

from tgrepd_engine.pattern.engines.looks import holds
from tgrepd_engine.pattern.engines.re2_program import outer_looks
from tgrepd_engine.pattern.syntax.tree import Alternate, Concat, Literal, Look, Node
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.text.lines import Span

# With fewer strings RE2's DFA stays small, and is several times faster.
MIN_WORDS = 500
# Windows of text grow, so that a near match is cheap and a far one takes few calls.
_FIRST_WINDOW = 256
_LAST_WINDOW = 1 << 14


def as_word_set(tree: Node) -> "WordSet | None":
    parts = [part for part in tree.nodes if type(part) is not Look] if type(tree) is Concat else [tree]
    if len(parts) != 1 or type(parts[0]) is not Alternate or len(parts[0].nodes) < MIN_WORDS:
        return None
    words = [arm.data for arm in parts[0].nodes if isinstance(arm, Literal) and arm.data]
    return WordSet(words, *outer_looks(tree)) if len(words) == len(parts[0].nodes) else None


class WordSet:
    def __init__(self, words: list[bytes], opening: list[Look], closing: list[Look]) -> None:
        self._words = words
        self._opening = opening
        self._closing = closing
        self._longest = max(map(len, words))
        self._automaton: Any = None

    def find(self, text: bytes, start: int, end: int, job: Job, floor: int) -> Span | None:
        """The leftmost string, and of those the first listed."""
        job.spend(costs.UNBOUNDED)
        if self._automaton is None:
            self._automaton = self._build(job)
        width = max(_FIRST_WINDOW, self._longest)
        while start < end:
            job.check()
            # The library takes only str, and Latin-1 keeps the byte offsets.
            window = text[start : min(start + width + self._longest, end)].decode("latin-1")
            best = (start + width, -1, -1)
            for last, rank in self._automaton.iter(window):
                stop = start + last + 1
                if stop - self._longest > best[0]:
                    break
                hit = (stop - len(self._words[rank]), rank, stop)
                if hit < best and self._fits(text, hit[0], stop, end, job, floor):
                    best = hit
            if best[1] >= 0:
                return best[0], best[2]
            start += width
            width = max(min(2 * width, _LAST_WINDOW), self._longest)
        return None

    def _fits(self, text: bytes, start: int, stop: int, end: int, job: Job, floor: int) -> bool:
        job.check()
        return all(holds(look, text, start, end, job, floor) for look in self._opening) and all(
            holds(look, text, stop, end, job, floor) for look in self._closing
        )

    def _build(self, job: Job) -> Any:
        import ahocorasick

        automaton = ahocorasick.Automaton(ahocorasick.STORE_INTS)
        for rank in reversed(range(len(self._words))):
            job.check()
            automaton.add_word(self._words[rank].decode("latin-1"), rank)
        automaton.make_automaton()
        return automaton
