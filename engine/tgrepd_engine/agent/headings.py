"""The symbol that a match stands under."""

from typing import NamedTuple

from tgrepd_engine.agent.order import Lead
from tgrepd_engine.agent.sources import TargetSources
from tgrepd_engine.output.rows import PlacedRow
from tgrepd_engine.symbols.symbol import HAVE_MEMBERS, Symbol


class Heading(NamedTuple):
    text: str
    first: int
    last: int


class Headings:
    def __init__(self, sources: TargetSources) -> None:
        self._sources = sources
        # The latest function that can hold no other symbol, and its file.
        self._latest = "", Heading("", 0, 0)

    def of(self, file: str, row: PlacedRow, lead: Lead | None) -> Heading | None:
        """The innermost symbol of more than one line, or the definition that leads."""
        if lead:
            _, _, source, symbol = lead.definition
            return _heading(
                [*(each for each in source.around(symbol.line) or () if each.depth < symbol.depth), symbol]
            )
        latest_file, latest = self._latest
        if file == latest_file and latest.first <= row.line <= latest.last:
            return latest
        if not (known := self._sources.around(file, row, one_liners=False)):
            return None
        source, symbols = known
        if not (chain := [each for each in symbols if each.first < each.last and each.kind != "namespace"]):
            return None
        heading = _heading(chain)
        if chain[-1].kind == "function" and not source.language.nests:
            self._latest = file, heading
        return heading


def _heading(chain: list[Symbol]) -> Heading:
    *outer, symbol = chain
    is_member = outer and symbol.kind != "test" and outer[-1].kind in HAVE_MEMBERS
    name = f"{outer[-1].name}.{symbol.name}" if is_member else symbol.name
    lines = f"lines {symbol.first}-{symbol.last}" if symbol.first < symbol.last else f"line {symbol.first}"
    return Heading(f"[{symbol.kind} {name}, {lines}]", symbol.first, symbol.last)
