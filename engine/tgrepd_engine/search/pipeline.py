"""One search, from a compiled pattern and a snapshot to a consumer."""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain

from tgrepd_engine.files.problems import Problems
from tgrepd_engine.pattern.engines.matcher import Matcher
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.search.conditions import conditions_of
from tgrepd_engine.search.engines import Engines
from tgrepd_engine.search.hits import Consumer
from tgrepd_engine.search.narrowing import Files, between, count_of, extent_of, keeping, positions_of
from tgrepd_engine.search.searcher import Unsifted
from tgrepd_engine.workspace.snapshot import Listed, Snapshot
from tgrepd_protocol.search import Scope, SearchParams

LISTED_AT_ONCE = 8192
# Picks out, in order, the files that are not searched as they are, such as compressed ones.
FindPacked = Callable[[Files], list[Unsifted]]


def search(
    params: SearchParams,
    matcher: Matcher,
    snapshot: Snapshot,
    consumer: Consumer,
    problems: Problems,
    job: Job,
    *,
    only: Collection[bytes] | None = None,
    find_packed: FindPacked | None = None,
) -> int:
    """Give the consumer what matches, and return how many files were in scope.

    `only` names, as they are printed, the few files of the scope that are to be searched.
    """
    request = snapshot.resolve(params, problems, job)
    conditions = conditions_of(params, matcher, request, consumer.wants())
    engines = Engines(params, matcher, request, consumer)
    in_scope = 0
    for files, packed in _set_apart(snapshot.select(request), find_packed):
        in_scope += count_of(files) + len(packed)
        if only is not None:
            files = keeping(files, positions_of(files, only))
        for condition in conditions:
            files = condition.narrow(files)
        # The plan picks candidate blocks, and the search kernel finds their lines, spans and context.
        found = engines.sift(files)
        # The searcher reads the files that the kernels leave to it, and the consumer takes the hits of both.
        if not engines.deliver(chain(found, packed)):
            break
    return in_scope


def _set_apart(
    selection: Iterable[Files], find_packed: FindPacked | None
) -> Iterator[tuple[Files, list[Unsifted]]]:
    """Runs of ordinary files, each with the packed file that follows it."""
    if find_packed is None:
        yield from ((files, []) for files in selection)
        return
    # All are found first, so that a file that cannot be read here is refused before any output.
    for files, packed in [(files, find_packed(files)) for files in selection]:
        extent = extent_of(files)
        low = extent.start
        for file in packed:
            yield between(files, low, file.position), [file]
            low = file.position + 1
        yield between(files, low, extent.stop) if packed else files, []


def list_files(scope: Scope, snapshot: Snapshot, problems: Problems, job: Job) -> Iterator[Files]:
    """The files in scope, some at a time."""
    for files in snapshot.select(snapshot.resolve(scope, problems, job)):
        job.spend(count_of(files) * costs.LISTED_PATH)
        if isinstance(files, Listed):
            job.files_read += len(files.paths)
        else:
            job.files_indexed += files.count
            job.has_kernels = True
        extent = extent_of(files)
        for low in extent[::LISTED_AT_ONCE]:
            if count_of(some := between(files, low, min(low + LISTED_AT_ONCE, extent.stop))):
                job.check()
                yield some
