"""`also` and `without`: patterns that a whole file must hold, or must not."""

from msgspec.structs import replace

from tgrepd_engine.files.request import Request
from tgrepd_engine.kernels.search.layout import PRESENCE
from tgrepd_engine.pattern.engines.matcher import Matcher, compile_pattern
from tgrepd_engine.search.engines import Engines
from tgrepd_engine.search.hits import Hits, Wants
from tgrepd_engine.search.narrowing import Files, keeping
from tgrepd_protocol.search import SearchParams


class Condition:
    """The consumer of a search of its own, which the index narrows like any other."""

    def __init__(self, params: SearchParams, matcher: Matcher, request: Request, *, must_match: bool) -> None:
        self._search, self._must_match = (params, matcher, request), must_match
        self._positions: list[int] = []

    def narrow(self, files: Files) -> Files:
        self._positions = []
        engines = Engines(*self._search, self)
        engines.deliver(engines.sift(files))
        return keeping(files, self._positions)

    def wants(self) -> Wants:
        return Wants(PRESENCE, every_file=not self._must_match)

    def take(self, hits: Hits) -> bool:
        files = zip(hits.of_files("position"), hits.of_files("matched_lines"), strict=True)
        self._positions += [position for position, count in files if bool(count) == self._must_match]
        return True


def conditions_of(params: SearchParams, matcher: Matcher, request: Request, wants: Wants) -> list[Condition]:
    """The search's own pattern comes first, since it often leaves the others few files to read."""
    if not (params.also or params.without):
        return []
    conditions = [] if wants.every_file else [Condition(params, matcher, request, must_match=True)]
    for patterns, must_match in (params.also, True), (params.without, False):
        for pattern in patterns:
            own = replace(params, pattern=pattern, extra_patterns=(), invert_match=False, max_count=None)
            conditions.append(
                Condition(own, compile_pattern(own, request.job), request, must_match=must_match)
            )
    return conditions
