"""Chooses the cheapest engine that is exact for a pattern. Each is imported, and built, when first needed."""

from tgrepd_engine.pattern.engines.base import Matcher
from tgrepd_engine.pattern.syntax import dialect
from tgrepd_engine.pattern.syntax.tree import Literal
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.text.lines import Span
from tgrepd_protocol.search import SearchParams

__all__ = ["Matcher", "compile_pattern"]

# `bytes.find` covers this much in under a millisecond.
_LITERAL_PIECE = 1 << 19


def compile_pattern(params: SearchParams, job: Job | None = None) -> Matcher:
    """Raises `InvalidPattern`. With a `job`, reading a slow pattern can be deferred or cancelled."""
    parsed = dialect.parse(params, job or Job())
    if parsed.is_pcre2:
        from tgrepd_engine.pattern.engines.backtracking import BacktrackingMatcher

        return BacktrackingMatcher(parsed, params)
    if type(parsed.tree) is Literal:
        return _LiteralMatcher(parsed, params)
    from tgrepd_engine.pattern.engines.word_set import matcher_for

    return matcher_for(parsed, params)


class _LiteralMatcher(Matcher):
    def find(self, text: bytes, start: int, end: int, job: Job, floor: int = 0) -> Span | None:
        assert isinstance(self.tree, Literal)
        needle = self.tree.data
        while (at := text.find(needle, start, min(start + _LITERAL_PIECE + len(needle), end))) < 0:
            start += _LITERAL_PIECE
            if start >= end:
                return None
            job.spend(costs.UNBOUNDED)
            job.check()
        return at, at + len(needle)
