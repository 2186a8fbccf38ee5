"""What a daemon's connections share."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from structlog.typing import FilteringBoundLogger

from tgrepd_daemon.scheduling.admission import Admission
from tgrepd_daemon.scheduling.pacing import Pacer
from tgrepd_daemon.scheduling.workers import Workers
from tgrepd_engine.api.served import ServedWorkspace
from tgrepd_engine.runtime.job import Job
from tgrepd_platform.views import view_of

ROOT_LOST = "the root is gone"


@dataclass
class Service:
    root: str
    workspace: ServedWorkspace
    log: FilteringBoundLogger
    log_patterns: bool
    token: str | None
    # The part of `status` that never changes.
    facts: dict[str, Any]
    pacer: Pacer
    admission: Admission
    on_stop: Callable[[], None]
    workers: Workers = field(default_factory=Workers)
    view: str | None = field(default_factory=view_of)
    # The requests that are on a thread or wait for one, and whether each counts as use of the daemon.
    in_flight: dict[Job, bool] = field(default_factory=dict)
    connections: int = 0
    started: float = field(default_factory=time.monotonic)
    last_used: float = field(default_factory=time.monotonic)
    stop_reason: str | None = None

    def stop(self, reason: str) -> None:
        """Requests in flight, and any that still come, are told to go elsewhere."""
        if self.stop_reason is None:
            self.stop_reason = reason
            self.on_stop()
            for job in self.in_flight:
                job.cancel()
