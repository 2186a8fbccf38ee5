"""One tree's catalogue, its index and its watcher."""

import os
import threading
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from structlog.typing import FilteringBoundLogger

from tgrepd_engine.kernels.loader import compile_kernels
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.catalog import Catalog
from tgrepd_engine.workspace.catalogued import CataloguedSnapshot
from tgrepd_engine.workspace.delays import NEVER
from tgrepd_engine.workspace.live import LiveCatalog
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_engine.workspace.upkeep import Upkeep
from tgrepd_platform.access_times import keep_access_times
from tgrepd_platform.memory import trim_heap
from tgrepd_platform.watching.watcher import Watcher
from tgrepd_protocol.search import IGNORE_ENVIRONMENT, Scope

DEFAULT_MAX_MEMORY = 640 << 20


class IndexSettings(NamedTuple):
    exclude: tuple[str, ...] = ()
    max_filesize: int | None = None
    no_ignore: bool = False
    max_memory: int = DEFAULT_MAX_MEMORY
    threads: int | None = None
    env: dict[str, str] | None = None


class Workspace:
    """Paths are relative to the root. `state` is where the index is saved, if anywhere.

    Without a watcher, it hears of changes only through `refresh`.
    """

    def __init__(
        self,
        root: bytes,
        state: bytes | None,
        settings: IndexSettings,
        watcher: Watcher | None = None,
        log: FilteringBoundLogger | None = None,
    ) -> None:
        self.scan = Snapshot(
            root,
            confined=True,
            exclude=settings.exclude,
            max_filesize=settings.max_filesize,
            no_ignore=settings.no_ignore,
            state=state,
        )
        env = os.environ if settings.env is None else settings.env
        own_env = {name: env[name] for name in IGNORE_ENVIRONMENT if name in env}
        self._scope = Scope(no_ignore=settings.no_ignore, env=own_env)
        self.watcher = watcher or Watcher("told", "changes come only through `refresh`")
        # Set when there may be work for `catch_up`.
        self.changed = threading.Event()
        self._upkeep = Upkeep(self.scan.root, state, settings, self._update, self.changed.set, log)
        self._live: LiveCatalog | None = None

    @property
    def live(self) -> LiveCatalog:
        assert self._live is not None, "the workspace is not open"
        return self._live

    def open(self, job: Job) -> None:
        """List the tree and load the saved index. Until this returns, searches scan."""
        compile_kernels(job)
        keep_access_times()
        live = LiveCatalog(self.scan, self._scope, self.watcher, self.changed, job)
        live.update(lambda catalog: self._upkeep.recall(catalog, job))
        self._live = live
        trim_heap()

    def view(self, job: Job) -> Snapshot:
        """The files, with every earlier write that the watch mode promises. A request takes one."""
        if self._live is None:
            return self.scan
        self._upkeep.note_search()
        job.has_kernels = True
        return CataloguedSnapshot(self.scan, self._live, job)

    def refresh(self, paths: Collection[bytes], job: Job) -> None:
        """These may have changed. Searches read a changed file until `catch_up` has indexed it."""
        self.live.refresh(paths, job)

    def catch_up(self, job: Job) -> float | None:
        """Do one round of background work. Returns the seconds until the next, or None if all is done."""
        self.live.tidy(job)
        return self._upkeep.catch_up(job)

    def tend(self) -> float:
        """Give back idle memory, and look at the store. Returns the seconds until the next call."""
        return self._upkeep.tend() if self._live else NEVER

    def save(self) -> None:
        if self._live:
            self._upkeep.save()

    def close(self) -> None:
        self._upkeep.close()

    def status(self) -> dict[str, Any]:
        catalog = self._live.whole() if self._live else None
        return {**self._upkeep.status(catalog), **self.watcher.status()}

    def _update(self, change: Callable[[Catalog], Catalog]) -> Catalog:
        return self.live.update(change)
