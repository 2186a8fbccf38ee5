"""One page of results that come in any fixed order, and the cursor that gets the next."""

import re
from collections.abc import Callable, Iterable
from itertools import chain, islice
from typing import Generic, TypeVar
from zlib import crc32

from tgrepd_protocol.errors import InvalidInput
from tgrepd_protocol.tools import Budget, Paged

Item = TypeVar("Item")
CURSOR = re.compile(r"(\d{1,9})-([0-9a-f]{5})")
# A page costs memory for each result before it.
MOST_PASSED = 250_000


def _start(arguments: Paged) -> tuple[int, str | None]:
    """How many results come before the page, and the cursor's digest of them."""
    count, digest = arguments.offset, None
    if (cursor := (arguments.cursor or "0").strip("\"' ")) != "0":
        if not (parts := CURSOR.fullmatch(cursor)):
            raise InvalidInput("cursor did not come from this tool; leave it out for the first page")
        count, digest = int(parts[1]), parts[2]
    if count > MOST_PASSED:
        raise InvalidInput(f"pages go no further than {MOST_PASSED:,} results; narrow the search")
    return count, digest


def _size(arguments: Paged, budget: Budget, usual_size: int) -> int:
    return min(arguments.max_results or usual_size, budget.max_matches)


def most_results(arguments: Paged, budget: Budget, usual_size: int) -> int:
    """No answer needs more of the first results."""
    return max(_start(arguments)[0] + _size(arguments, budget, usual_size), budget.spill)


class Page(Generic[Item]):
    """A cursor holds how many results came before it, and a digest of what `identify` says of those.

    If they have changed, counting on from there could skip a result, so the first page is given again.
    """

    def __init__(
        self,
        results: Iterable[Item],
        arguments: Paged,
        budget: Budget,
        usual_size: int,
        identify: Callable[[Item], str] = repr,
    ) -> None:
        self.size = _size(arguments, budget, usual_size)
        self.items: list[Item] = []
        self.notes: list[str] = []
        self._identify = identify
        self._rest = iter(results)
        count, digest = _start(arguments)
        self.before = list(islice(self._rest, count))
        if digest and digest != self._digest():
            self._rest, self.before = chain(self.before, self._rest), []
            self.notes.append("The results have changed since that cursor, so this is the first page again.")

    def fill(
        self, add: Callable[[Item], bool], load: Callable[[list[Item]], None] | None = None, batch: int = 0
    ) -> None:
        """Offer results to `add` until one does not fit. `load` sees them first, in batches that double."""
        batch = batch or self.size
        while offered := list(islice(self._rest, min(batch, self.size - len(self.items)))):
            if load:
                load(offered)
            for item in offered:
                if not add(item):
                    return
                self.items.append(item)
            batch *= 2

    @property
    def passed(self) -> int:
        """How many results are on this page or an earlier one."""
        return len(self.before) + len(self.items)

    def cursor(self) -> str:
        return f"{self.passed}-{self._digest()}"

    def _digest(self) -> str:
        # A sum, since results that only change places among the earlier pages lose nothing.
        texts = map(self._identify, chain(self.before, self.items))
        return f"{sum(crc32(text.encode(errors='surrogatepass')) for text in texts) & 0xFFFFF:05x}"
