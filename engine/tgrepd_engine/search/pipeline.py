"""One search, from scope to sink:

    scope -> files -> candidate blocks -> matching lines -> sink
                 \\-> any file that the kernels cannot serve -> `Searcher` -> sink

A file that the index does not hold is read whole by the same kernels. Without compiled kernels, or with
too few files to repay loading them, `Searcher` takes every file.
"""

import os
import stat
from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING

from tgrepd_engine.files.problems import Problems
from tgrepd_engine.pattern.engines.matcher import Matcher
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.runtime.os_errors import describe
from tgrepd_engine.search.searcher import Searcher
from tgrepd_engine.search.sink import Sink
from tgrepd_engine.text.reader import keeps_ascii
from tgrepd_engine.workspace.snapshot import WALK_BATCH, Listed, Request, Snapshot
from tgrepd_protocol.search import Scope, SearchParams

if TYPE_CHECKING:
    from tgrepd_engine.workspace.table import FileSet

# A quick job may hand this much to `Searcher`.
QUICK_FILES = 4
QUICK_BYTES = 64 << 10
# ripgrep's binary detection differs when it is given no more than this many paths, all of them files.
MOST_MAPPED_FILES = 10


def search(params: SearchParams, matcher: Matcher, source: Snapshot, sink: Sink, job: Job) -> int:
    """Send what matches to the sink, and return how many files were in scope."""
    request = source.resolve(params, sink, job)
    reader = FileReader(params, matcher, request, sink)
    parts = iter(source.select(request))
    first = next(parts, None)
    if first is None:
        return 0
    files = chain([first], parts)
    if _worth_sifting(first, params):
        from tgrepd_engine.search.sieve import Sieve

        return Sieve(params, matcher, request, sink, first, reader.search).run(files)
    return _read_all(files, reader, sink)


def list_files(scope: Scope, source: Snapshot, problems: Problems, job: Job) -> list[bytes]:
    """The files in scope, as they are printed."""
    job.spend(costs.UNBOUNDED)
    parts = list(source.select(source.resolve(scope, problems, job)))
    walked = [isinstance(part, Listed) for part in parts]
    job.origin = "scan" if all(walked) else "mixed" if any(walked) else "index"
    return [path for part in parts for path in part.shown()]


def _worth_sifting(first: "Listed | FileSet", params: SearchParams) -> bool:
    if not keeps_ascii(params.encoding) or params.passthru:
        return False
    if not isinstance(first, Listed):
        return True
    if len(first.paths) < WALK_BATCH:
        return False
    from tgrepd_engine.kernels.loader import are_compiled

    return are_compiled()


def _read_all(parts: Iterable["Listed | FileSet"], reader: "FileReader", sink: Sink) -> int:
    count = 0
    for part in parts:
        for path in part.shown():
            count += 1
            reader.search(path, part.explicit)
            if sink.done:
                return count
    return count


class FileReader:
    """Opens files for `Searcher`, and reports those that cannot be read."""

    def __init__(self, params: SearchParams, matcher: Matcher, request: Request, sink: Sink) -> None:
        self._sink = sink
        self._searcher = Searcher(params, matcher, request.job)
        self._request = request
        self._only_named_files = len(request.starts) == len(params.paths) <= MOST_MAPPED_FILES and all(
            stat.S_ISREG(start.mode) for start in request.starts
        )
        self._opened = 0

    def search(self, path: bytes, explicit: bool) -> None:
        cwd, job, sink = self._request.cwd, self._request.job, self._sink
        job.check()
        self._opened += 1
        if self._opened > QUICK_FILES:
            job.spend(costs.UNBOUNDED)
        try:
            # A listed file may have become a FIFO since, and opening that would block.
            descriptor = os.open(os.path.join(cwd, path), os.O_RDONLY if explicit else os.O_NONBLOCK)
        except OSError as error:
            if explicit or not isinstance(error, FileNotFoundError | NotADirectoryError):
                sink.failed(path, describe(error))
            return
        try:
            info = os.fstat(descriptor)
            if info.st_size > QUICK_BYTES:
                job.spend(costs.UNBOUNDED)
            if explicit or stat.S_ISREG(info.st_mode):
                self._searcher.search(
                    descriptor, path, sink, explicit=explicit, only_named_files=self._only_named_files
                )
        finally:
            os.close(descriptor)
