"""Choices between fixed strings: many through Aho-Corasick, with or without `-w` and `-x`, or a few."""

from typing import Any

from tgrepd_engine.pattern.engines.base import Matcher
from tgrepd_engine.pattern.engines.looks import holds
from tgrepd_engine.pattern.engines.re2_program import outer_looks
from tgrepd_engine.pattern.engines.regex_matcher import RegexMatcher
from tgrepd_engine.pattern.syntax import dialect
from tgrepd_engine.pattern.syntax.tree import Alternate, Concat, Literal, Look
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.text.lines import Span
from tgrepd_protocol.search import SearchParams

# With fewer strings RE2's DFA stays small, and is several times faster.
MIN_WORDS = 500
# Windows of text grow, so that a near match is cheap and a far one takes few calls.
_FIRST_WINDOW = 256
_LAST_WINDOW = 1 << 14
_FEW_WORDS = 16
_SHORT_LINE = 512


def matcher_for(parsed: dialect.Parsed, params: SearchParams) -> Matcher:
    """One of this module's if the pattern is such a choice, and else the general one."""
    tree = parsed.tree
    parts = [part for part in tree.nodes if type(part) is not Look] if type(tree) is Concat else [tree]
    if len(parts) == 1 and type(choice := parts[0]) is Alternate:
        words = [arm.data for arm in choice.nodes if type(arm) is Literal and arm.data]
        if len(words) == len(choice.nodes) >= MIN_WORDS:
            return _ManyWordsMatcher(parsed, params, words)
        if len(words) == len(choice.nodes) <= _FEW_WORDS and choice is tree:
            return _FewWordsMatcher(parsed, params, words)
    return RegexMatcher(parsed, params)


class _FewWordsMatcher(RegexMatcher):
    """`foo|bar`. Finding the spans in a few hundred lines takes less time than RE2 needs to compile."""

    def __init__(self, parsed: dialect.Parsed, params: SearchParams, words: list[bytes]) -> None:
        super().__init__(parsed, params)
        self._words = words

    def spans(self, text: bytes, start: int, end: int, job: Job) -> list[Span]:
        if end - start > _SHORT_LINE:
            return super().spans(text, start, end, job)
        spans: list[Span] = []
        while True:
            first = last = end
            for word in self._words:
                if 0 <= (at := text.find(word, start, end)) < first:
                    first, last = at, at + len(word)
            if first == end:
                return spans
            spans.append((first, last))
            start = last


class _ManyWordsMatcher(Matcher):
    def __init__(self, parsed: dialect.Parsed, params: SearchParams, words: list[bytes]) -> None:
        super().__init__(parsed, params)
        self._words = words
        self._opening, self._closing = outer_looks(parsed.tree)
        self._longest = max(map(len, words))
        self._finder: Any = None

    def find(self, text: bytes, start: int, end: int, job: Job, floor: int = 0) -> Span | None:
        """The leftmost string, and of those the first listed."""
        job.spend(costs.UNBOUNDED)
        if self._finder is None:
            self._finder = self._build(job)
        width = max(_FIRST_WINDOW, self._longest)
        while start < end:
            job.check()
            # The library takes only str, and Latin-1 keeps the byte offsets.
            window = text[start : min(start + width + self._longest, end)].decode("latin-1")
            best = (start + width, -1, -1)
            for last, rank in self._finder.iter(window):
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

        finder = ahocorasick.Automaton(ahocorasick.STORE_INTS)
        for rank in reversed(range(len(self._words))):
            job.check()
            finder.add_word(self._words[rank].decode("latin-1"), rank)
        finder.make_automaton()
        return finder
