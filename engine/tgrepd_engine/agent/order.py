"""The order of a grep's results. It depends on the files and the arguments, and never on the page."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import filterfalse, pairwise, repeat
from operator import attrgetter
from typing import NamedTuple

from tgrepd_engine.agent.definitions import Definition, Definitions, Evidence
from tgrepd_engine.agent.find import Found, Match
from tgrepd_engine.agent.mentions import Words
from tgrepd_engine.agent.roles import Role, Roles
from tgrepd_engine.agent.sources import TargetSources
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.costs import UNLIMITED
from tgrepd_protocol.tools import GrepArguments, listed

# Each file gives its first few matches before any gives more, so that a cut page shows many files.
ROUNDS = (0, 4, 16, 64, UNLIMITED)
# Of a source file that uses a name, and is not named after it.
USUAL_RANK = Role.SOURCE, Evidence.USED, True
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

    def files(self) -> Iterator[str]:
        """For `counts`, the largest first. Otherwise those that define a name, then by role and evidence."""
        counts = self._found.counts
        if not self._by_relevance or len(counts) == 1:
            return iter(counts)
        if self._arguments.output_mode == "counts":
            return iter(sorted(counts, key=counts.__getitem__, reverse=True))
        return self._files_by_relevance()

    def _files_by_relevance(self) -> Iterator[str]:
        """Most files have the usual rank, so a page is full before many have been ranked."""
        counts, evidence, role = self._found.counts, self._definitions.evidence, self._roles.of
        self._found.job.spend(costs.RANKED_FILE * len(counts))
        namesakes = _named_after(list(counts), self._words.names)

        def rank(file: str) -> tuple[int, int, bool]:
            return role(file), evidence.get(file, Evidence.USED), file not in namesakes

        first = dict.fromkeys(definition.file for definition in self._definitions.best)
        promising = namesakes.union(file for file, known in evidence.items() if known < Evidence.USED)
        ranks = {file: rank(file) for file in filter(promising.__contains__, counts)}
        first |= dict.fromkeys(
            sorted((file for file in ranks if ranks[file] < USUAL_RANK), key=ranks.__getitem__)
        )
        yield from first
        last = {}
        for file in filterfalse(first.__contains__, counts):
            if (own := rank(file)) == USUAL_RANK:
                yield file
            else:
                last[file] = own
        yield from sorted(last, key=last.__getitem__)

    def matches(self) -> Iterator[Match]:
        """Each match, once."""
        counts, files = self._found.counts, self.files()
        led = dict.fromkeys((lead.definition.file, nth) for lead in self.leads for nth in lead.matches)
        yield from led
        spreads = self._by_relevance and not self._found.target.call.for_program
        for low, high in pairwise(ROUNDS if spreads else (0, UNLIMITED)):
            with_more = []
            for file in files:
                yield from filterfalse(
                    led.__contains__, zip(repeat(file), range(low, min(high, counts[file])))
                )
                if counts[file] > high:
                    with_more.append(file)
            files = iter(with_more)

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


def _named_after(files: list[str], names: list[str]) -> set[str]:
    plain_files, plain_names = _plain("\0".join(files)).split("\0"), set(map(_plain, names))
    return {
        file
        for name in plain_names
        for file, plain in zip(files, plain_files, strict=True)
        if name in plain and plain.rpartition("/")[2].partition(".")[0] == name
    }


def _plain(name: str) -> str:
    """`tool_runtime`, `tool-runtime` and `ToolRuntime` are one name."""
    return name.lower().replace("_", "").replace("-", "")
