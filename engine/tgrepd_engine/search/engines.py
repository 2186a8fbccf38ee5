"""Chooses the engine for each set of files: the kernels where they serve, and else the searcher."""

import os
import stat
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from tgrepd_engine.files.request import Request
from tgrepd_engine.kernels.search.layout import LINES
from tgrepd_engine.pattern.engines.matcher import Matcher
from tgrepd_engine.pattern.syntax.measure import needs_ascii
from tgrepd_engine.runtime import costs
from tgrepd_engine.search.hits import Consumer, Hits, Wants
from tgrepd_engine.search.narrowing import Files, count_of, numbered
from tgrepd_engine.search.searcher import Searcher, Unsifted
from tgrepd_engine.text.reader import is_utf16
from tgrepd_engine.workspace.snapshot import Listed
from tgrepd_protocol.search import SearchParams

if TYPE_CHECKING:
    from tgrepd_engine.search.sifter import Sifter


class Engines:
    def __init__(self, params: SearchParams, matcher: Matcher, request: Request, consumer: Consumer) -> None:
        self._params, self._matcher, self._request, self._consumer = params, matcher, request, consumer
        self._sifter: Sifter | None = None
        self._kernels_serve = _kernels_serve(params, matcher, request, consumer.wants())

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


def _kernels_serve(params: SearchParams, matcher: Matcher, request: Request, wants: Wants) -> bool:
    """Not where a file that they find nothing in may still have something to show, nor for a pipe's name."""
    by_line = not (matcher.multiline or params.null_data) and params.encoding == "auto"
    is_plain = by_line and params.max_count is None and not (params.crlf or params.stop_on_nonmatch)
    # With --passthru, ripgrep also judges a line's bare line feed under --crlf, and selects more with -v -m.
    only_adds_context = matcher.multiline or not (params.crlf or params.invert_match)
    if params.passthru and not is_plain and (wants.detail == LINES or not only_adds_context):
        return False
    # Read as UTF-16, a file with no NUL has no ASCII in it. That is all that the kernels can tell.
    if is_utf16(params.encoding) and (
        params.invert_match or params.passthru or wants.sizes or not needs_ascii(matcher.tree)
    ):
        return False
    return all(start.is_directory or stat.S_ISREG(start.mode) for start in request.starts)
