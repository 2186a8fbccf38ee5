"""Extra searches that explain an answer. They have a short time between them, and never change it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from tgrepd_engine.agent.glob import NOT_VERSION_CONTROL
from tgrepd_engine.agent.present import counted
from tgrepd_engine.agent.target import Target
from tgrepd_engine.files.problems import Problems
from tgrepd_engine.output import pages
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.search import pipeline
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_protocol.errors import InvalidPattern, TimedOut
from tgrepd_protocol.search import FileCount, SearchParams

# The index holds nothing past a file's first NUL, so a binary file has to be read.
LARGEST_BINARY_FILE = 1 << 20
BINARY_SHARE_OF_TIME = 0.1


class Hints:
    """Variations on one search. They keep its scope, and with it the deny rules."""

    def __init__(
        self, params: SearchParams, target: Target, source: Snapshot, job: Job, limit_ms: float
    ) -> None:
        self._params = replace(params, count=True, cursor=None, max_results=None)
        self._target, self._source = target, source
        self._limit_ms = limit_ms
        self._job = Job(limit_ms, quick=job.quick)
        self._job.threads = job.threads

    def counts(self) -> list[FileCount]:
        """The matching lines of every file, or nothing if that takes too long."""
        result = pages.search(self._params, self._source, self._job)
        return [] if result.timed_out else result.counts

    def why_empty(self, include: str | None) -> list[str]:
        with suppress(TimedOut):
            for reason in self._reasons(include):
                return [f"Hint: {reason}."]
        return []

    def _reasons(self, include: str | None) -> Iterator[str]:
        params, pattern = self._params, self._params.pattern or ""
        if include and not self._selects_a_file():
            yield f"include {include} selected no file"
        if (
            "\\|" in pattern
            and not params.fixed_string
            and (where := self._try(pattern=pattern.replace("\\|", "|")))
        ):
            yield f"\\| matches a literal bar; with | for alternatives there {where}"
        if not params.case_insensitive and (where := self._try(case_insensitive=True)):
            yield f"with case_insensitive there {where}"
        if not params.hidden and (where := self._try(hidden=True, glob=(*params.glob, *NOT_VERSION_CONTROL))):
            yield f"hidden files are searched only when path names them; there {where}"
        self._job.limit(self._job.elapsed_ms() + self._limit_ms * BINARY_SHARE_OF_TIME)
        if not params.text and (where := self._try(binary=True, max_filesize=LARGEST_BINARY_FILE)):
            yield f"binary files are searched only when path names them; there {where}"

    def _try(self, **changes: Any) -> str | None:
        self._job.check()
        try:
            result = pages.search(replace(self._params, max_results=1, **changes), self._source, self._job)
        except InvalidPattern:
            return None
        if not result.total:
            return None
        first = self._target.show(result.counts[0].file)
        return (
            f"is 1 match, in {first}"
            if result.total == 1
            else f"are {counted(result.total, 'match')}, first in {first}"
        )

    def _selects_a_file(self) -> bool:
        return bool(pipeline.list_files(self._params, self._source, Problems(), self._job))
