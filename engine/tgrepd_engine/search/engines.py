"""Chooses the engine for each set of files: the kernels where they serve, and else the searcher."""

import os
import stat
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from tgrepd_engine.files.request import Request
from tgrepd_engine.pattern.engines.matcher import Matcher
from tgrepd_engine.runtime import costs
from tgrepd_engine.search.hits import Consumer, Hits
from tgrepd_engine.search.narrowing import Files, count_of, numbered
from tgrepd_engine.search.searcher import Searcher, Unsifted
from tgrepd_engine.search.terms import kernels_serve
from tgrepd_engine.workspace.snapshot import Listed
from tgrepd_protocol.search import SearchParams

if TYPE_CHECKING:
    from tgrepd_engine.search.sifter import Sifter


class Engines:
    def __init__(self, params: SearchParams, matcher: Matcher, request: Request, consumer: Consumer) -> None:
        self._params, self._matcher, self._request, self._consumer = params, matcher, request, consumer
        self._sifter: Sifter | None = None
        # A kernel must not open a pipe by its name.
        is_ordinary = all(start.is_directory or stat.S_ISREG(start.mode) for start in request.starts)
        self._kernels_serve = is_ordinary and kernels_serve(params, matcher, consumer.wants())

    def sift(self, files: Files) -> Iterator[Hits | Unsifted]:
        """What the kernels find, with the files that they leave to the searcher in their places."""
        job = self._request.job
        if not isinstance(files, Listed):
            job.has_kernels = True
        if not count_of(files):
            return
        if self._kernels_serve and (job.has_kernels or self._are_worth_loading(files)):
            if self._sifter is None:
                self._sifter = _sifter_class()(self._params, self._matcher, self._request, self._consumer)
                job.has_kernels = True
            yield from self._sifter.hits(files)
            return
        for position, path in numbered(files):
            job.files_read += 1
            yield Unsifted(path, position, files.explicit)

    def deliver(self, found: Iterable[Hits | Unsifted]) -> bool:
        """False once the consumer has ended the search."""
        for each in found:
            if not (self._consumer.take(each) if isinstance(each, Hits) else self._search_file(each)):
                return False
        return True

    def _search_file(self, file: Unsifted) -> bool:
        request = self._request
        searcher = Searcher(self._params, self._matcher, self._consumer, request.problems, request.job)
        return searcher.search_file(file, request)

    def _are_worth_loading(self, files: Files) -> bool:
        """Once the searcher would take longer than loading them does."""
        work = self._request.job.spent + count_of(files) * costs.PYTHON_FILE
        byte_cost = self._matcher.byte_cost()
        for path in files.shown():
            if work > costs.LOADING_KERNELS:
                break
            try:
                work += os.stat(os.path.join(self._request.cwd, path)).st_size * byte_cost
            except OSError:
                continue
        if work <= costs.LOADING_KERNELS:
            return False
        from tgrepd_engine.kernels.loader import are_compiled

        return are_compiled()


@cache
def _sifter_class() -> type["Sifter"]:
    """Imported late, since it loads NumPy."""
    from tgrepd_engine.search.sifter import Sifter

    return Sifter
