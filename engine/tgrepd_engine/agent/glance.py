"""A job for a look that is only worth making if it is short."""

from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.errors import TimedOut


class Glance(Job):
    """Part of a larger job, which ends by that job's deadline, after `limit_ms`, or after so many `steps`.

    A walk takes a step for each directory, and a scan one for each file, so steps bound those whatever the
    machine's speed.
    """

    def __init__(self, whole: Job, limit_ms: float | None = None, steps: int | None = None) -> None:
        super().__init__(limit_ms, quick=whole.quick)
        self._whole, self._steps = whole, steps
        self.threads = whole.threads
        if whole.deadline is not None:
            self.limit((whole.deadline - self.started) * 1000)

    def check(self) -> None:
        self._whole.check()
        super().check()
        if self._steps is not None:
            self._steps -= 1
            if self._steps < 0:
                raise TimedOut("the look was given up")

    def spend(self, work: int) -> None:
        self._whole.spend(work)
