"""What a run records, and the targets that it is held to."""

from functools import partial
from statistics import mean, median
from typing import NamedTuple

from msgspec import Struct

# Below this, `trg` cannot win by much: Python takes a good part of it to start.
NOTICEABLE_SECONDS = 0.05


class Cell(Struct):
    """One class of query through one interface. Times are in seconds."""

    interface: str
    queries: str
    ours: list[float]
    ripgrep: list[float]
    wrong: list[str]
    is_peer: bool = False

    @property
    def name(self) -> str:
        return f"{self.interface}: {self.queries}"

    @property
    def statistic(self) -> str:
        return "mean" if self.queries in ("list", "broad") else "median"

    def times(self) -> tuple[float, float]:
        """Ours and ripgrep's."""
        summary = mean if self.statistic == "mean" else median
        return summary(self.ours), summary(self.ripgrep)

    def ratio(self) -> float:
        ours, ripgrep = self.times()
        return ripgrep / ours


class Figure(Struct):
    name: str
    value: float
    unit: str


class Results(Struct):
    tree: str
    files: int
    megabytes: float
    seed: int
    machine: str
    cells: list[Cell] = []
    figures: list[Figure] = []
    wrong: list[str] = []


class Target(NamedTuple):
    relation: str
    value: float

    def is_met(self, value: float) -> bool:
        return value >= self.value if self.relation == ">=" else value <= self.value


_at_least, _at_most = partial(Target, ">="), partial(Target, "<=")

# By the name of a figure, by `interface: class`, or by an interface alone for all of its classes.
_EVERY_TREE = {
    "compilations that ended before that search did": _at_most(0),
    "trg on a pipe beside a daemon, beyond Python's start": _at_most(15),
    "trg on a pipe with no daemon, beyond Python's start": _at_most(15),
    "trg on a small tree with no daemon, beyond Python's start": _at_most(15),
}
_SMALL_TARGETS = {
    "library: identifiers": _at_least(10),
    "library: agent mix": _at_least(10),
    "trg beyond Python's start": _at_most(5),
    "private memory when idle": _at_most(120),
}
_LINUX_TARGETS = {
    "socket: identifiers": _at_least(500),
    "socket: list": _at_least(100),
    "socket: alternations": _at_least(200),
    "socket: a.*b": _at_least(200),
    "socket: -i": _at_least(200),
    "first page": _at_least(300),
    "trg: list": _at_least(25),
    "trg: broad": _at_least(4),
    "callers": _at_least(20),
    "callers: consult": _at_least(15),
    "25,000 lines": _at_least(8),
    "a million lines": _at_least(2),
    "other command lines": _at_least(1.5),
    "other command lines: --files --sort modified": _at_least(4),
    "other trees": _at_least(1.5),
    "sweep mode: identifiers": _at_least(12),
    "sweep mode: agent mix": _at_least(8),
    # A second sweep would make it 2.
    "sweep mode: a tool call that finds nothing": _at_most(1.5),
    "harness: identifiers, against its stock grep": _at_least(30),
    "MCP by the SDK's client, beyond the library": _at_most(3),
    "build, against ripgrep": _at_most(8),
    "first search, against ripgrep": _at_most(6),
    "restart to an indexed answer, against ripgrep": _at_most(4),
    "private memory at the build's peak": _at_most(700),
    "private memory after the matrix": _at_most(700),
    "private memory after the matrix by trg": _at_most(700),
    "index on disk": _at_most(200),
    "a search for an edit, beyond an ordinary one": _at_most(5),
    "CPU when idle": _at_most(0.1),
    "rare queries beside full scans, p99": _at_most(10),
    "two cores against one: build": _at_least(1.7),
    "two cores against one: broad queries": _at_least(1.7),
}
_HUGE_TARGETS = {"socket: rare": _at_least(500)}
_ANY_NOTICEABLE_CELL = _at_least(1.5)


def targets(files: int) -> dict[str, Target]:
    """Which apply depends on the size of the tree."""
    return _EVERY_TREE | (
        _SMALL_TARGETS if files < 25_000 else _LINUX_TARGETS if files < 250_000 else _HUGE_TARGETS
    )


def target_of(cell: Cell, files: int) -> Target | None:
    goals = targets(files)
    otherwise = _ANY_NOTICEABLE_CELL if cell.times()[1] > NOTICEABLE_SECONDS else None
    return None if cell.is_peer else goals.get(cell.name) or goals.get(cell.interface) or otherwise
