"""Lists a target's files some at a time, so that a tool need not hold them all."""

import os
from collections.abc import Iterator, Sequence
from operator import neg
from typing import Any

from tgrepd_engine.agent.find import decoded
from tgrepd_engine.agent.target import Target
from tgrepd_engine.output.report import Report
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.search import pipeline
from tgrepd_protocol.search import FileError, Scope

# A set of more would be too large, and an array of fewer not worth loading NumPy for.
MOST_IN_A_SET = 100_000


class _Seen:
    """Paths, by their 64-bit hashes."""

    def __init__(self) -> None:
        self._recent: set[int] = set()
        self._older: Any = None

    def add(self, paths: list[bytes]) -> Sequence[int]:
        """The positions of those that are new."""
        hashes, older = list(map(hash, paths)), self._older
        new = set(hashes) - self._recent
        if older is not None:
            new.difference_update(older.take(older.searchsorted(hashes), mode="clip").tolist())
        self._recent |= new
        if len(self._recent) > MOST_IN_A_SET:
            import numpy as np

            recent = np.fromiter(self._recent, np.int64)
            self._older, self._recent = np.sort(recent if older is None else np.append(older, recent)), set()
        if len(new) in (0, len(paths)):
            return range(len(new))
        return list({each: at for at, each in enumerate(hashes) if each in new}.values())


class TargetFiles:
    """Paths are relative to the root. Each comes once, however many scopes and calls reach it."""

    def __init__(self, target: Target, job: Job) -> None:
        self._target, self._job, self._seen = target, job, _Seen()
        self.errors: list[FileError] = []

    def paths(self, options: Scope) -> Iterator[str]:
        """Where the target has several scopes, they follow one another."""
        return (path for paths, _ in self._runs(options) for path in paths)

    def by_age(self, options: Scope) -> Iterator[tuple[list[str], list[int]]]:
        """Runs of paths, with numbers that are lower for the newer files."""
        for paths, times in self._runs(options):
            yield paths, list(map(neg, times or map(self._modified, paths)))

    def _runs(self, options: Scope) -> Iterator[tuple[list[str], list[int] | None]]:
        snapshot = self._target.snapshot
        for scope in self._target.scopes(options):
            report, is_empty = Report(scope, snapshot), True
            for files in pipeline.list_files(scope, snapshot, report, self._job):
                paths, is_empty = report.all_relative(files.shown()), False
                if not (new := self._seen.add(paths)):
                    continue
                times = files.times()
                if len(new) < len(paths):
                    paths, times = [paths[at] for at in new], times and [times[at] for at in new]
                yield decoded(paths), times
            if is_empty:
                report.require_a_path()
            self.errors += report.errors

    def _modified(self, path: str) -> int:
        try:
            return os.stat(self._target.snapshot.base + os.fsencode(path)).st_mtime_ns
        except OSError:
            return 0
