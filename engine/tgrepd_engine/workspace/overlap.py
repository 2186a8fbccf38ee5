"""Runs a request's sweep beside its work, on the guess that nothing has changed.

That is the usual case, since the watcher has mostly told of an edit before the next request comes.
"""

import time
from collections.abc import Callable
from contextlib import ExitStack

from tgrepd_engine.runtime.cores import CORES
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.catalog import Catalog
from tgrepd_engine.workspace.layers import Layers
from tgrepd_engine.workspace.live import SMALL_SWEEP, LiveCatalog
from tgrepd_engine.workspace.snapshot import Answer
from tgrepd_platform.memory import Array
from tgrepd_protocol.errors import Cancelled, TgrepdError, TimedOut

# After a wrong guess, since a file that keeps changing would spoil every one.
PAUSE_SECONDS = 60


class Overlap:
    """It guesses about the first large sweep, and checks the guess before any other sweep or the answer."""

    def __init__(self, live: LiveCatalog, ticket: int, job: Job) -> None:
        self._live, self._ticket, self._job = live, ticket, job
        self._head_start = ExitStack()
        # Where the work has trusted these layers unchecked.
        self._guess: tuple[Layers, Array] | None = None
        self._may_guess = time.monotonic() >= live.guess_from and job.share_of(CORES) > 1
        self._was_right = True

    def run(self, work: Callable[[], Answer]) -> Answer:
        with self._head_start:
            try:
                answer = work()
            except (Cancelled, TimedOut):
                raise
            except TgrepdError:
                if self._check():
                    raise
            else:
                if self._check():
                    return answer
        return work()

    def takes(self, layers: Layers, positions: Array, job: Job) -> bool:
        """Whether it will see to this sweep."""
        if self._guess:
            if self._guess[1] is positions and job is self._job:
                return True
            began = time.monotonic()
            self._check()
            if job is not self._job and job.deadline is not None:
                # A hint's time is for its own work.
                job.deadline += time.monotonic() - began
        elif self._may_guess and job is self._job and len(positions) > SMALL_SWEEP:
            self._guess = layers, positions
            self._head_start.enter_context(self._live.head_start(layers.base, positions, self._ticket, job))
            return True
        return False

    def _check(self) -> bool:
        self._may_guess = False
        self._head_start.close()
        if self._guess:
            layers, positions = self._guess

            def reach(catalog: Catalog) -> Array:
                return positions if catalog.stamps is layers.base.stamps else positions[:0]

            self._was_right = self._live.swept(reach, self._ticket, self._job).has_entries_of(layers)
            self._guess = None
            if not self._was_right:
                self._live.guess_from = time.monotonic() + PAUSE_SECONDS
        return self._was_right
