"""When to try again the files that the index had to pass over. Until then, each search reads them."""

import os
import time
from collections.abc import Collection

from structlog.typing import FilteringBoundLogger

from tgrepd_engine.runtime.costs import MIB

NEVER = float("inf")
FIRST_RETRY_SECONDS, LONGEST_SECONDS = 1.0, 3600.0
# A large file may be read for the index so many times in a row. After that it must have stood still, for a
# second for each so many of its bytes, which keeps a growing log to a hundredth of a core.
FREE_READINGS = 2
BYTES_A_SECOND = 2 * MIB
LONGEST_STILL_SECONDS = 600.0
MOST_LOGGED_PATHS = 10


class Delays:
    def __init__(self, log: FilteringBoundLogger | None) -> None:
        self._log = log
        self.retry_at = NEVER
        self._pause = FIRST_RETRY_SECONDS
        # The files passed over since the last retry, and before it. Each is logged once.
        self._passed_over: set[bytes] = set()
        self._passed_over_before: set[bytes] = set()
        # For each large file, how often it has been read lately, and when last.
        self._readings: dict[bytes, tuple[int, float]] = {}

    def begin_retry(self) -> None:
        self._passed_over_before, self._passed_over = self._passed_over, set()
        self.retry_at, self._pause = NEVER, min(2 * self._pause, LONGEST_SECONDS)

    def failed(self, paths: Collection[bytes], reason: str | None) -> None:
        if self.report(paths, reason):
            self._pause = FIRST_RETRY_SECONDS
        self.retry_at = min(self.retry_at, time.monotonic() + self._pause)

    def report(self, paths: Collection[bytes], reason: str | None) -> bool:
        """Returns whether any was news. With no reason, nothing is logged."""
        new = sorted(set(paths) - self._passed_over - self._passed_over_before)
        if new and reason and self._log:
            shown = [path.decode(errors="replace") for path in new[:MOST_LOGGED_PATHS]]
            self._log.warning("files were not indexed", reason=reason, count=len(new), files=shown)
        self._passed_over.update(paths)
        return bool(new)

    def keeps_changing(self, base: bytes, path: bytes) -> bool:
        """Whether a large file should wait."""
        now = time.monotonic()
        count, last = self._readings.get(path, (0, now))
        if count < FREE_READINGS or now - last > LONGEST_SECONDS:
            return False
        try:
            status = os.lstat(base + path)
        except OSError:
            return False
        wait = min(status.st_size / BYTES_A_SECOND, LONGEST_STILL_SECONDS) - abs(
            time.time() - status.st_ctime
        )
        if wait > 0:
            self.report([path], "the file is large and keeps changing")
            self.retry_at = min(self.retry_at, now + wait)
            self._readings[path] = count, now
        return wait > 0

    def note_readings(self, paths: Collection[bytes]) -> None:
        """These large files have just been read."""
        now = time.monotonic()
        recent = {path: each for path, each in self._readings.items() if now - each[1] <= LONGEST_SECONDS}
        self._readings = recent | {path: (recent.get(path, (0,))[0] + 1, now) for path in paths}
