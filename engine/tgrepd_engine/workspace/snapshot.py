"""Turns a request's scope into files. This source walks the disk; `index.view` overrides that."""

import os
import stat
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from tgrepd_engine.files.filters import Filters, parse_rules
from tgrepd_engine.files.globs import IGNORE, Listing, judge
from tgrepd_engine.files.problems import Problems
from tgrepd_engine.files.walk import Walker
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.runtime.os_errors import describe
from tgrepd_protocol import STATE_DIRECTORY
from tgrepd_protocol.errors import InvalidInput, OutsideRoot
from tgrepd_protocol.search import Scope

if TYPE_CHECKING:
    from tgrepd_engine.workspace.table import FileSet

STATE_NAME = os.fsencode(STATE_DIRECTORY)
# A walk hands over this many files at a time, so that reading overlaps it.
WALK_BATCH = 1024


class Listed(NamedTuple):
    """Files that no index covers, by their printed paths. `explicit` ones were named by the caller."""

    paths: list[bytes]
    explicit: bool = False

    def shown(self) -> list[bytes]:
        return self.paths


class Start(NamedTuple):
    """A path that the caller named. A directory's `shown` is the prefix of everything beneath it."""

    shown: bytes
    real: bytes
    mode: int

    @property
    def is_directory(self) -> bool:
        return stat.S_ISDIR(self.mode)


class Request(NamedTuple):
    """A scope, resolved. `cwd` is a real path."""

    scope: Scope
    cwd: bytes
    starts: list[Start]
    filters: Filters
    problems: Problems
    job: Job


def with_slash(directory: bytes) -> bytes:
    return directory if directory.endswith(b"/") else directory + b"/"


def path_order(path: bytes) -> bytes:
    """A key that sorts name by name, with a directory's contents straight after it."""
    return path.replace(b"/", b"\0")


class Snapshot:
    """The files beneath `root`, less what the workspace's settings take out.

    A `confined` source refuses whatever resolves outside its root.
    """

    may_lag = False

    def __init__(
        self,
        root: bytes,
        *,
        confined: bool = False,
        exclude: Iterable[str] = (),
        max_filesize: int | None = None,
        no_ignore: bool = False,
        state: bytes | None = None,
    ) -> None:
        self.root = os.path.realpath(root)
        self.base = with_slash(self.root)
        self.confined = confined
        self._exclude = parse_rules(directory.removeprefix("./").rstrip("/") + "/" for directory in exclude)
        self._max_filesize = max_filesize
        self._no_ignore = no_ignore
        self._state = os.path.realpath(state) if state else self.base + STATE_NAME

    def require_inside(self, path: bytes) -> None:
        if self.confined:
            self._require_real_inside(os.path.realpath(path))

    def resolve(self, scope: Scope, problems: Problems, job: Job) -> Request:
        """Check the whole scope, so that a refusal comes before any output."""
        if self._no_ignore:
            scope = replace(scope, no_ignore=True)
        if self._max_filesize is not None and (
            scope.max_filesize is None or scope.max_filesize > self._max_filesize
        ):
            scope = replace(scope, max_filesize=self._max_filesize)
        if len(scope.paths) + len(scope.glob) + len(scope.iglob) + len(scope.deny) > 16:
            job.spend(costs.UNBOUNDED)
        filters = Filters(scope)
        cwd = self._real(self.root, _encode(scope.cwd)) if scope.cwd else self.root
        for name in map(_encode, scope.ignore_file):
            path = os.path.normpath(os.path.join(cwd, name))
            if self.confined and (path.startswith((b"/dev/", b"/proc/")) or not os.path.isfile(path)):
                raise OutsideRoot(f"{_quoted(name)} is not a file that the daemon can read")
        starts = []
        missing = []
        for shown in map(_encode, scope.paths or ("",)):
            real = self._real(cwd, shown)
            self._require_real_inside(real)
            try:
                mode = os.stat(os.path.join(cwd, shown) if shown or not scope.paths else b"").st_mode
            except OSError as error:
                missing.append((shown or b".", describe(error)))
                continue
            is_directory = stat.S_ISDIR(mode)
            if self.confined and not (is_directory or stat.S_ISREG(mode)):
                raise OutsideRoot(f"{_quoted(shown)} is not a regular file")
            if not self.withholds(real, is_directory, filters):
                starts.append(Start(with_slash(shown) if is_directory and shown else shown, real, mode))
        for shown, message in missing:
            problems.failed(shown, message)
        return Request(scope, cwd, starts, filters, problems, job)

    def select(self, request: Request) -> Iterable["Listed | FileSet"]:
        """The files in scope, in order."""
        parts = self._parts(request)
        # A link that leaves the root must be refused before anything is sent.
        return list(parts) if request.scope.follow and self.confined else parts

    def is_state(self, real: bytes) -> bool:
        """Whether a path is, or lies in, a daemon's own directory."""
        inside = real + b"/"
        return b"/%s/" % STATE_NAME in inside or inside.startswith(self._state + b"/")

    def withholds(self, real: bytes, is_directory: bool, filters: Filters) -> bool:
        return self.is_state(real) or filters.denies(
            (real + b"/").removeprefix(self.base).strip(b"/"), is_directory
        )

    def state_among(self, directory: bytes, listing: Listing) -> set[int]:
        """The positions of state directories in a listing."""
        names = {STATE_NAME, self._state.removeprefix(directory)}
        return {listing.names.index(name) for name in names if b"\0%s\0" % name in listing.joined}

    def excluded(self, directory: bytes, listing: Listing) -> list[int]:
        """The positions in a listing that `--exclude` takes out."""
        verdicts: dict[int, int] = {}
        if directory.startswith(self.base):
            judge(self._exclude, directory[len(self.base) :], listing, verdicts)
        return [position for position, verdict in verdicts.items() if verdict == IGNORE]

    def _parts(self, request: Request) -> Iterable["Listed | FileSet"]:
        parts = (part for start in request.starts for part in self._beneath(start, request))
        return (
            parts
            if request.scope.sort == "path" and not request.scope.sort_reverse
            else self._sorted(parts, request)
        )

    def _beneath(self, start: Start, request: Request) -> Iterable["Listed | FileSet"]:
        if not start.is_directory:
            return [Listed([start.shown], explicit=True)]
        return self._walk(start, request)

    def _walk(self, start: Start, request: Request, depth: int = 0) -> Iterator[Listed]:
        walker = Walker(self, request.scope, request.filters, request.cwd, request.problems, request.job)
        files = walker.files(with_slash(start.real), start.shown, depth)
        while batch := list(islice(files, WALK_BATCH)):
            yield Listed(batch)

    def _sorted(self, parts: Iterable["Listed | FileSet"], request: Request) -> list[Listed]:
        request.job.spend(costs.UNBOUNDED)
        scope = request.scope
        files = [(path, part.explicit) for part in parts for path in part.shown()]
        if scope.sort == "path":
            files.sort(key=lambda file: _component_order(file[0]), reverse=True)
        else:
            times = {}
            for path, _ in files:
                request.job.check()
                times[path] = _file_time(os.path.join(request.cwd, path), scope.sort)
            files.sort(key=lambda file: times[file[0]], reverse=scope.sort_reverse)
        return [
            Listed([path for path, _ in run], explicit)
            for explicit, run in groupby(files, key=lambda file: file[1])
        ]

    def _real(self, directory: bytes, path: bytes) -> bytes:
        """Resolve `path` from a real directory."""
        if path in (b"", b".", directory):
            return directory
        # A plain way down from a directory that is real needs only its own steps checked, which is faster.
        real = self.root if path.startswith(self.base) else directory
        for name in path.removeprefix(self.base).rstrip(b"/").split(b"/"):
            if name != b".":
                real = with_slash(real) + name
                if name in (b"", b"..") or os.path.islink(real):
                    return os.path.realpath(os.path.join(directory, path))
        return real

    def _require_real_inside(self, real: bytes) -> None:
        if self.confined and not (real + b"/").startswith(self.base):
            raise OutsideRoot(f"{_quoted(real)} is outside the workspace {_quoted(self.root)}")


def _encode(path: str) -> bytes:
    if "\0" in path:
        raise InvalidInput(f"a path cannot hold a NUL: {path!r}")
    return os.fsencode(path)


def _quoted(path: bytes) -> str:
    return repr(path.decode(errors="replace"))


def _component_order(path: bytes) -> list[tuple[int, bytes]]:
    """ripgrep's order for whole paths: `/`, then `.`, then `..`, then names."""
    ranks = {b"": 0, b".": 1, b"..": 2}
    names = enumerate(path.split(b"/"))
    return [(ranks.get(name, 3), name) for at, name in names if not at or name not in (b"", b".")]


def _file_time(path: bytes, key: str) -> float:
    """A file without one comes last."""
    try:
        if key == "created":
            from tgrepd_platform.birth import birth_time

            return birth_time(path)
        info = os.stat(path)
    except OSError:
        return float("inf")
    return info.st_mtime_ns if key == "modified" else info.st_atime_ns
