"""What every watch mode offers. By itself it serves the modes that use no events."""

from collections.abc import Collection
from typing import Any


class Watcher:
    """Gathers the root-relative paths that may have changed, for its owner to pull. It calls nobody.

    Any thread may use `backlog`, `wait`, `give_up` and `status`. The rest is for one thread at a time.
    """

    def __init__(self, mode: str = "none", reason: str = "as configured") -> None:
        self.mode, self.reason = mode, reason
        # Files that can change without an event, which the owner must `stat`.
        self.unwatched: set[bytes] = set()

    @property
    def may_lag(self) -> bool:
        """`events` is among these since the events that it waits for can be late, or lost without notice."""
        return self.mode in ("events", "poll", "none")

    @property
    def reports_changes(self) -> bool:
        return self.mode in ("inotify", "events")

    def watch(self, path: bytes, is_directory: bool) -> None:
        """This directory is about to be listed, or this file has other hard links."""

    def keep_only(self, paths: Collection[bytes]) -> None:
        """Forget whatever else `watch` was told of."""

    def backlog(self) -> int:
        """About how many events `drain` would take. 0 only if it would give nothing."""
        return 0

    def drain(self) -> set[bytes] | None:
        """Every change that was finished before this call, or None if only a sweep can tell."""
        return set()

    def gathered(self) -> set[bytes]:
        """The changes that are known so far."""
        return set()

    def wait(self) -> bool:
        """Block until `gathered` is worth calling. False once it never will be."""
        return False

    def give_up(self, reason: str) -> None:
        """From now on the mode is `sweep`, which needs no events."""
        self.mode, self.reason = "sweep", reason

    def close(self) -> None:
        """Release what the system holds for us, once `wait` has ended."""

    def status(self) -> dict[str, Any]:
        watches = self._count_watches()
        return {
            "watch_mode": self.mode,
            "watch_reason": self.reason,
            "watcher_active": watches > 0,
            "watches": watches,
            "unwatched_files": len(self.unwatched),
        }

    def _count_watches(self) -> int:
        return 0
