"""Lists a target's files some at a time, so that a tool need not hold them all."""

import os
from collections.abc import Callable, Iterator
from itertools import compress
from typing import Any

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

    def add(self, paths: list[bytes]) -> list[bool]:
        """Says which are new."""
        hashes, recent, older = list(map(hash, paths)), self._recent, self._older
        add: Callable[[int], object] = recent.add
        are_new = [not (each in recent or add(each)) for each in hashes]
        if older is not None:
            are_new = ((older.take(older.searchsorted(hashes), mode="clip") != hashes) & are_new).tolist()
        if len(recent) > MOST_IN_A_SET:
            import numpy as np

            self._older = np.sort(
                np.append(
                    np.fromiter(recent, np.int64), older if older is not None else np.empty(0, np.int64)
                )
            )
            recent.clear()
        return are_new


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
            yield paths, [-time for time in times or map(self._modified, paths)]

    def _runs(self, options: Scope) -> Iterator[tuple[list[str], list[int] | None]]:
        snapshot = self._target.snapshot
        for scope in self._target.scopes(options):
            report, is_empty = Report(scope, snapshot), True
            for files in pipeline.list_files(scope, snapshot, report, self._job):
                paths, times, is_empty = report.all_relative(files.shown()), files.times(), False
                are_new = self._seen.add(paths)
                if joined := b"\0".join(compress(paths, are_new)):
                    yield os.fsdecode(joined).split("\0"), times and list(compress(times, are_new))
            if is_empty:
                report.require_a_path()
            self.errors += report.errors

    def _modified(self, path: str) -> int:
        try:
            return os.stat(self._target.snapshot.base + os.fsencode(path)).st_mtime_ns
        except OSError:
            return 0
