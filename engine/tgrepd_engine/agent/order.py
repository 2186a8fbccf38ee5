"""The order of a grep's results. It depends on the files and the arguments, and never on the page."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from tgrepd_engine.agent.definitions import Definition, Definitions, Evidence
from tgrepd_engine.agent.find import Found, Match
from tgrepd_engine.agent.mentions import Words
from tgrepd_engine.agent.roles import Roles
from tgrepd_engine.agent.sources import TargetSources
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.costs import UNLIMITED
from tgrepd_protocol.tools import GrepArguments, listed

# Each file gives its first few matches before any gives more, so that a cut page shows many files.
ROUNDS = (0, 4, 16, 64, UNLIMITED)
# A name with more definitions that are as good as its best is not being looked up.
MOST_BODIES_OF_A_NAME = 3
MOST_BODIES = 8
# A definition after so many matches in its file only brings the file forward.
MOST_MATCHES_LOADED = 2000


class Lead(NamedTuple):
    """Lines that go before all files: a definition from the comment above it, to its name or its end."""

    definition: Definition
    first: int
    last: int
    has_body: bool
    # Which of its file's matches lie there.
    matches: range


class Order:
    def __init__(self, found: Found, arguments: GrepArguments) -> None:
        self._found, self._arguments = found, arguments
        self._by_relevance = arguments.order == "relevance" and found.total > 0
        self.sources = TargetSources(found.target, found.job)

    def files(self) -> list[str]:
        """For `counts`, the largest first. Otherwise those that define a name, then by role and evidence."""
        counts = self._found.counts
        if not self._by_relevance or len(counts) == 1:
            return list(counts)
        if self._arguments.output_mode == "counts":
            return sorted(counts, key=counts.__getitem__, reverse=True)
        self._found.job.spend(costs.RANKED_FILE * len(counts))
        defining = dict.fromkeys(definition.file for definition in self._definitions.best)
        evidence, role = self._definitions.evidence, self._roles.of
        names = {_plain(name) for name in self._words.names}

        def rank(file: str) -> tuple[int, int, bool]:
            stem = file.rpartition("/")[2].partition(".")[0]
            return role(file), evidence.get(file, Evidence.USED), _plain(stem) not in names

        return [*defining, *sorted((file for file in counts if file not in defining), key=rank)]

    def matches(self) -> Iterator[Match]:
        """Each match, once."""
        counts, files = self._found.counts, self.files()
        led = dict.fromkeys((lead.definition.file, nth) for lead in self.leads for nth in lead.matches)
        yield from led
        spreads = self._by_relevance and not self._found.target.call.for_program
        for low, high in pairwise(ROUNDS if spreads else (0, UNLIMITED)):
            for file in files:
                yield from (m for nth in range(low, min(high, counts[file])) if (m := (file, nth)) not in led)
            files = [file for file in files if counts[file] > high]

    @cached_property
    def leads(self) -> list[Lead]:
        if not self._by_relevance:
            return []
        found, best = self._found, self._definitions.best
        found.load({definition.file: MOST_MATCHES_LOADED for definition in best})
        looked_up = self._looked_up(best)
        leads: list[Lead] = []
        for definition in best:
            _, file, source, symbol = definition
            has_body = definition in looked_up
            first, last = source.comment_above(symbol.first), symbol.last if has_body else symbol.line
            rows, line = found.lines(file).matches, attrgetter("line")
            matches = range(bisect_left(rows, first, key=line), bisect_right(rows, last, key=line))
            overlaps = any(
                other.definition.file == file and other.first <= last and first <= other.last
                for other in leads
            )
            if matches and not overlaps:
                leads.append(Lead(definition, first, last, has_body, matches))
        return leads

    def _looked_up(self, best: list[Definition]) -> list[Definition]:
        """Those whose bodies are wanted. Several bare names at once are a survey of their uses."""
        found, words = self._found, self._words
        is_look_up = words.has_keyword or len(words.names) == 1 or found.total <= 2 * len(best)
        if not is_look_up or found.target.call.for_program or found.params.encoding != "auto":
            return []
        standings = {each.symbol.bare_name: each.standing for each in reversed(best)}
        # Another case of the name is only wanted if there is no other.
        tops = [
            each
            for each in best
            if each.standing == standings[each.symbol.bare_name] and each.standing[0] == best[0].standing[0]
        ]
        rivals = Counter(each.symbol.bare_name for each in tops)
        return [each for each in tops if rivals[each.symbol.bare_name] <= MOST_BODIES_OF_A_NAME][:MOST_BODIES]

    @cached_property
    def _words(self) -> Words:
        return Words(self._found.params)

    @cached_property
    def _roles(self) -> Roles:
        arguments = self._arguments
        return Roles(" ".join([arguments.pattern, *listed(arguments.include)]), self._found.counts)

    @cached_property
    def _definitions(self) -> Definitions:
        return Definitions(self._found, self._words, self._roles, self.sources)


def _plain(name: str) -> str:
    """`tool_runtime`, `tool-runtime` and `ToolRuntime` are one name."""
    return name.lower().replace("_", "").replace("-", "")
