"""What the sections share: the tree, its queries, ripgrep, and the record."""

import shlex
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.matrix.interfaces import Ask
from benchmarks.matrix.queries import Query, Sampler
from benchmarks.matrix.race import race
from benchmarks.matrix.reference import Ripgrep
from benchmarks.matrix.results import Cell, Figure, Results

_QUERIES_IN_A_SCAN_TIME = 5


@dataclass
class Bench:
    root: Path
    sampler: Sampler
    classes: dict[str, list[Query]]
    chosen: list[str]
    ripgrep: Ripgrep
    results: Results
    samples: int
    fff: str | None

    @property
    def few(self) -> int:
        """How many queries of a class a slow column takes."""
        return 5 * self.samples

    def measure(
        self, interface: str, ask: Ask, *names: str, first: int | None = None, is_peer: bool = False
    ) -> list[Cell]:
        """A cell for each named class, or each chosen one. ripgrep runs just before a query's first use."""
        cells = []
        for name in names or self.chosen:
            cell = Cell(interface, name, [], [], [], is_peer)
            for query in self.classes.get(name, [])[:first]:
                reference = self.ripgrep.reference(query)
                seconds, agrees = ask(query, reference)
                cell.ours.append(seconds)
                cell.ripgrep.append(reference.seconds)
                cell.wrong += [] if agrees else [_shown(query)]
            if cell.ours:
                cells.append(self._record(cell))
        return cells

    def race(self, interface: str, name: str, commands: Iterable[list[str]], cwd: Path | None = None) -> None:
        """A cell for command lines, each given to ripgrep and then to `trg`."""
        cell = Cell(interface, name, [], [], [])
        for argv in commands:
            if not (result := race(argv, cwd or self.root)):
                raise SystemExit(f"ripgrep's answer is too long to check: {shlex.join(argv)}")
            cell.ours.append(result.ours)
            cell.ripgrep.append(result.ripgrep)
            cell.wrong += [] if result.agrees else [result.command]
        self._record(cell)

    def _record(self, cell: Cell) -> Cell:
        self.results.cells.append(cell)
        for question in cell.wrong:
            self.require(cell.is_peer, f"{cell.interface}: {question}")
        print(f"  {cell.interface}: {cell.queries}: {cell.ratio():.1f}x", file=sys.stderr)
        return cell

    def time(self, ask: Ask, query: Query) -> float:
        """One checked answer, outside any cell."""
        seconds, agrees = ask(query, self.ripgrep.reference(query))
        self.require(agrees, _shown(query))
        return seconds

    def require(self, is_right: bool, question: str) -> None:
        if not is_right:
            self.results.wrong.append(question)

    def figure(self, name: str, value: float, unit: str) -> None:
        self.results.figures.append(Figure(name, value, unit))
        print(f"  {name}: {value:.2f} {unit}", file=sys.stderr)

    def duration(self, name: str, seconds: float) -> None:
        """In seconds, and in ripgrep's scans of the whole tree."""
        queries = self.classes["identifiers"][:_QUERIES_IN_A_SCAN_TIME]
        scan = median(self.ripgrep.reference(query).seconds for query in queries)
        self.figure(name, seconds, "s")
        self.figure(f"{name}, against ripgrep", seconds / scan, "scans")


def _shown(query: Query) -> str:
    return shlex.join(query.arguments())[:200]
