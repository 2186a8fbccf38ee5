"""The reference engine: Python searches one file or pipe at a time, and gives the same hits as the kernels.

It takes the files that need ripgrep's finer behaviour, such as binary ones, and every file where the kernels
are not compiled or not worth loading.
"""

import os
import stat
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import NamedTuple

from tgrepd_engine.files.problems import Problems
from tgrepd_engine.files.request import Request
from tgrepd_engine.pattern.engines.matcher import Matcher
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.runtime.os_errors import describe
from tgrepd_engine.search.file_search import FileSearch
from tgrepd_engine.search.hits import Consumer
from tgrepd_engine.search.recording import BinaryMode, Recording, Satisfied
from tgrepd_engine.text.decoding import find_decoder
from tgrepd_engine.text.reader import Read, ReadFailed, TextReader
from tgrepd_platform.ripgrep import RIPGREP_MAPS_FILES
from tgrepd_protocol.search import SearchParams

# ripgrep maps files when it is given no more than this many paths, all of them files.
MOST_MAPPED_FILES = 10

# Gives what is searched in place of the bytes of an open file, which has this printed path.
Unpack = Callable[[bytes, int], AbstractContextManager[Read]]


class Unsifted(NamedTuple):
    """A file for the searcher. If the kernels began it, its lines are out as far as `shown_through`."""

    path: bytes
    position: int
    explicit: bool
    shown_through: int = 0
    # The job has its size already.
    is_sized: bool = False
    unpack: Unpack | None = None


def _plainly(path: bytes, descriptor: int) -> AbstractContextManager[Read]:
    return nullcontext(partial(os.read, descriptor))


class Searcher:
    """Its methods return False once the consumer has ended the search."""

    def __init__(
        self, params: SearchParams, matcher: Matcher, consumer: Consumer, problems: Problems, job: Job
    ) -> None:
        self._params, self._matcher, self._consumer = params, matcher, consumer
        self._problems, self._job = problems, job

    def search_file(self, file: Unsifted, request: Request) -> bool:
        self._job.check()
        self._job.files_read += file.unpack is not None
        self._job.spend(costs.UNBOUNDED if file.unpack else costs.PYTHON_FILE)
        try:
            descriptor = request.open(file.path, file.explicit)
        except OSError as error:
            self._job.files_failed += 1
            if (
                file.explicit
                or file.shown_through
                or not isinstance(error, FileNotFoundError | NotADirectoryError)
            ):
                self._problems.failed(file.path, describe(error))
            return self._search(file, -1, is_mapped=False) if file.shown_through else True
        try:
            info = os.fstat(descriptor)
            self._job.spend(info.st_size * costs.PYTHON_BYTE)
            if not (file.explicit or stat.S_ISREG(info.st_mode)):
                return True
            return self._search(file, descriptor, is_mapped=self._maps(request) and not file.unpack)
        finally:
            os.close(descriptor)

    def search_stream(self, read: Read, label: bytes) -> bool:
        self._job.files_read += 1
        stream = Unsifted(label, 0, explicit=True, unpack=lambda *_: nullcontext(read))
        return self._search(stream, -1, is_mapped=False)

    def _maps(self, request: Request) -> bool:
        params, starts = self._params, request.starts
        is_few = len(starts) == len(params.paths) <= MOST_MAPPED_FILES
        by_default = is_few and all(stat.S_ISREG(start.mode) for start in starts)
        return RIPGREP_MAPS_FILES and (by_default if params.mmap is None else params.mmap)

    def _search(self, file: Unsifted, descriptor: int, *, is_mapped: bool) -> bool:
        params, matcher, job = self._params, self._matcher, self._job
        binary: BinaryMode = (
            "text"
            if params.text or params.null_data
            else "convert"
            if file.explicit or params.binary
            else "quit"
        )
        recording = Recording(
            params, matcher, job, self._consumer, file.path, file.position, binary, file.shown_through
        )
        new_decoder, search = find_decoder(params.encoding), None
        try:
            try:
                with (file.unpack or _plainly)(file.path, descriptor) as read:
                    reader = TextReader(read, new_decoder, use_mark=params.encoding != "none")
                    is_mapped &= not reader.has_mark and new_decoder is None
                    search = FileSearch(params, matcher, job, recording, mapped=is_mapped)
                    size = search.whole(reader) if matcher.multiline else search.by_line(reader)
            except ReadFailed as error:
                self._problems.failed(file.path, str(error))
                if search is None and not file.shown_through:
                    job.files_failed += 1
                    return True
                size = search.offset if search else 0
            job.bytes_searched += 0 if file.is_sized else size
            recording.finish(size)
        except Satisfied:
            return False
        return True
