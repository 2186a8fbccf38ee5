"""Which files a request covers. This snapshot walks the disk; `catalogued` answers from a catalogue."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from tgrepd_engine.files.descent import Descent, Visit
from tgrepd_engine.files.paths import shown_order
from tgrepd_engine.files.problems import Problems
from tgrepd_engine.files.request import Request, Start
from tgrepd_engine.files.root import Root
from tgrepd_engine.files.walk import Walker
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.search import Scope

# A scan of a small tree must not wait for NumPy to load.
if TYPE_CHECKING:
    from tgrepd_engine.workspace.table import FileSet

Answer = TypeVar("Answer")

# A walk hands over this many files at a time, so that reading overlaps it.
WALK_BATCH = 1024
# A file whose time cannot be told comes last.
NO_TIME = (1 << 63) - 1


class Listed(NamedTuple):
    """Files to read from the disk, by their printed paths. `explicit` ones were named by the caller."""

    paths: list[bytes]
    explicit: bool = False

    def shown(self) -> list[bytes]:
        return self.paths

    def times(self) -> list[int] | None:
        """When each was last modified, if that is known."""
        return None


class Snapshot(Root):
    """One serves a whole request, however many searches that makes."""

    # Whether a write that returned before the request may be missing.
    may_lag = False

    def resolve(self, scope: Scope, problems: Problems, job: Job) -> Request:
        return Request(self, scope, problems, job)

    def answer(self, work: Callable[[], Answer], job: Job) -> Answer:
        """Do work that sends nothing until it is over, so that it can be done again."""
        return work()

    def select(self, request: Request) -> Iterable["Listed | FileSet"]:
        """The files in scope, in order."""
        parts = self._parts(request)
        if request.scope.sort != "path" or request.scope.sort_reverse:
            return self._sorted(list(parts), request)
        # A link that leaves the root must be refused before anything is sent.
        return list(parts) if request.scope.follow and self.confined else parts

    def unlisted(self, request: Request) -> list[Visit]:
        """The directories beneath the starts for which `select` would leave a catalogue and walk."""
        return []

    def _parts(self, request: Request) -> Iterator["Listed | FileSet"]:
        """In the order of the starts, and beneath each by path."""
        for are_directories, starts in groupby(request.starts, lambda start: start.is_directory):
            if are_directories:
                yield from self._beneath(list(starts), request)
            else:
                yield Listed([start.shown for start in starts], explicit=True)

    def _beneath(self, directories: list[Start], request: Request) -> Iterator["Listed | FileSet"]:
        request.job.spend(costs.UNBOUNDED)
        descent = Descent(self, request.scope, request.cwd, request.problems)
        for start in directories:
            yield from walk(request, descent, descent.top(start.real, start.shown))

    def _sorted(self, parts: list["Listed | FileSet"], request: Request) -> Iterable["Listed | FileSet"]:
        request.job.spend(costs.UNBOUNDED)
        files = [(path, part.explicit) for part in parts for path in part.shown()]
        order = sorted_order([path for path, _ in files], request)
        runs = groupby(map(files.__getitem__, order), key=lambda file: file[1])
        return [Listed([path for path, _ in run], explicit) for explicit, run in runs]


def walk(request: Request, descent: Descent, top: Visit) -> Iterator[Listed]:
    files = Walker(request, descent).files(top)
    while batch := list(islice(files, WALK_BATCH)):
        yield Listed(batch)


def sorted_order(paths: list[bytes], request: Request) -> list[int]:
    keys = list(map(shown_order, paths)) if request.scope.sort == "path" else file_times(paths, request)
    return sorted(range(len(paths)), key=keys.__getitem__, reverse=request.scope.sort_reverse)


def file_times(paths: list[bytes], request: Request) -> list[int]:
    """The times that the request sorts by, from the disk."""
    request.job.spend(costs.STAT * len(paths))
    times = []
    for path in paths:
        request.job.check()
        try:
            times.append(_file_time(os.path.join(request.cwd, path), request.scope.sort))
        except OSError:
            times.append(NO_TIME)
    return times


def _file_time(path: bytes, key: str) -> int:
    if key == "created":
        from tgrepd_platform.birth import birth_time

        return birth_time(path)
    info = os.stat(path)
    return info.st_mtime_ns if key == "modified" else info.st_atime_ns
