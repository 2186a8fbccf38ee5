"""What a run records, and the targets that it is held to."""

from statistics import mean, median

from msgspec import Struct


class Cell(Struct):
    """One class of query through one interface. Times are in seconds."""

    interface: str
    queries: str
    ours: list[float]
    ripgrep: list[float]
    wrong: list[str]
    is_peer: bool = False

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


def _at_least(value: float) -> tuple[str, float]:
    return ">=", value


def _at_most(value: float) -> tuple[str, float]:
    return "<=", value


_SMALL_TARGETS = {
    "library: identifiers": _at_least(10),
    "library: agent mix": _at_least(10),
    "trg beyond Python's start": _at_most(5),
    "private memory when idle": _at_most(120),
    "compilations that ended before that search did": _at_most(0),
}
_LINUX_TARGETS = {
    "socket: identifiers": _at_least(1000),
    "socket: list": _at_least(100),
    "socket: alternations": _at_least(200),
    "socket: a.*b": _at_least(200),
    "socket: -i": _at_least(200),
    "socket: no literal": _at_least(1),
    "trg: list": _at_least(25),
    "trg: broad": _at_least(4),
    "sweep mode: identifiers": _at_least(1),
    "harness: identifiers, against its stock grep": _at_least(30),
    "MCP by the SDK's client, beyond the library": _at_most(3),
    "compilations that ended before that search did": _at_most(0),
    "the worst class over the socket": _at_least(0.5),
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


def targets(files: int) -> dict[str, tuple[str, float]]:
    """By the name of a figure, or by `interface: class`. Which apply depends on the size of the tree."""
    return _SMALL_TARGETS if files < 25_000 else _LINUX_TARGETS if files < 250_000 else _HUGE_TARGETS
