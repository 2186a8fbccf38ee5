"""Keeps a workspace indexed, saved and fresh.

Requests use the index only while the background thread is healthy. Until it has listed the tree, and
after it fails, they scan.
"""

import os
import threading
import time
from contextlib import closing
from typing import Any

from structlog.typing import FilteringBoundLogger

from tgrepd_engine.api.warm_up import warm_up
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_engine.workspace.upkeep import TEND_SECONDS
from tgrepd_engine.workspace.watch import make_watcher
from tgrepd_engine.workspace.watch.watcher import Place, Watcher
from tgrepd_engine.workspace.workspace import IndexSettings
from tgrepd_protocol.errors import Cancelled, TgrepdError

NEVER = float("inf")
# Changes gather for this long before they are indexed. Searches scan them meanwhile.
DEBOUNCE_SECONDS = 0.3
# While files keep changing, the indexer rests this many times as long as it works.
REST_WHILE_CHANGING = 4
SAVE_SECONDS = 300.0
RECONCILE_SECONDS = 300.0
# A large tree is reconciled less often, so that it takes at most this share of a core.
RECONCILE_SHARE = 0.0005
RETRY_SECONDS = 10.0
_STOP_SECONDS = 5


class RootGone(TgrepdError):
    """The root was deleted, moved or replaced."""


class Keeper:
    def __init__(
        self,
        root: bytes,
        state: bytes | None,
        settings: IndexSettings,
        *,
        watch_mode: str,
        poll_interval: float,
        max_cpu: int,
        log: FilteringBoundLogger,
    ) -> None:
        # A workspace that is never opened gives scans under the same settings.
        self._place = Place(os.path.realpath(root), state and os.path.realpath(state), settings, log)
        self._mode, self._poll_interval, self._log = watch_mode, poll_interval, log
        self._cores = (os.cpu_count() or 1) * max_cpu / 100
        # While it is open, no new directory can be given the root's inode number.
        self._root_descriptor = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
        self._root_identity = os.fstat(self._root_descriptor)
        self._changed, self._stopping = threading.Event(), threading.Event()
        self._job = Job()
        self._watcher = make_watcher(watch_mode, self._place, self._note_change)
        # The view of a workspace that is not yet open scans.
        self._scan = self._watcher.workspace.view(Job())
        self._ready: Watcher | None = None
        self._thread = threading.Thread(target=self._run, name="keeper", daemon=True)
        self._report: dict[str, Any] = {"last_reconcile": None, "index_error": None, "save_error": None}
        self._unindexed = NEVER
        self.building = True

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        watcher = self._ready
        self._job.cancel()
        self._stopping.set()
        self._changed.set()
        self._thread.join(_STOP_SECONDS)
        if watcher and self.root_is_in_place():
            self._save(watcher)
        self._watcher.workspace.close()
        os.close(self._root_descriptor)

    def fresh_source(self, job: Job) -> Snapshot:
        if not self.root_is_in_place():
            raise RootGone("the workspace was deleted, moved or replaced")
        watcher = self._ready
        if watcher is None:
            return self._scan
        watcher.settle(job)
        return watcher.workspace.view(job)

    def reload(self, job: Job) -> None:
        """Reconcile now: compare every file with the disk, whatever the events said."""
        job.spend(costs.UNBOUNDED)
        if watcher := self._ready:
            watcher.workspace.sweep([b""], job)
            self._report["last_reconcile"] = time.time()
            self._note_change()

    def status(self) -> dict[str, Any]:
        building, watcher = self.building, self._watcher
        return {**watcher.workspace.status(), **watcher.status(), **self._report, "indexing": building}

    def root_is_in_place(self) -> bool:
        try:
            return os.path.samestat(os.lstat(self._place.root), self._root_identity)
        except OSError:
            return False

    def _note_change(self) -> None:
        if not self._changed.is_set():
            self._changed.set()

    def _run(self) -> None:
        patience = RETRY_SECONDS
        while True:
            with closing(self._watcher):
                try:
                    self._keep(self._watcher)
                except Cancelled:
                    return
                except Exception as error:
                    self._report["index_error"] = f"indexing failed with {type(error).__name__}; scanning"
                    self._log.exception("indexing failed")
                finally:
                    self._ready, self.building = None, False
            if self._stopping.wait(patience):
                return
            patience *= 2
            self._watcher = make_watcher(self._mode, self._place, self._note_change)

    def _keep(self, watcher: Watcher) -> None:
        """Open the workspace, then do each chore when it is due."""
        watcher.workspace.wake = self._note_change
        watcher.workspace.open(self._job)
        self._ready = watcher
        self._report.update(last_reconcile=time.time(), index_error=None)
        index_at = tend_at = upkeep_at = time.monotonic()
        save_at, reconcile_at = NEVER, index_at + self._reconcile_pause(0)
        while True:
            self._job.check()
            now, used = time.monotonic(), time.process_time()
            if index_at == NEVER and self._changed.is_set():
                index_at = now + DEBOUNCE_SECONDS
            due = min(tend_at, upkeep_at, index_at, save_at, reconcile_at)
            if due > now:
                # Once indexing is due anyway, further changes need not wake us.
                alarm = self._changed if index_at == NEVER else self._stopping
                alarm.wait(None if due == NEVER else due - now)
                continue
            if due == tend_at:
                watcher.tend(self._job)
                tend_at = time.monotonic() + watcher.tend_interval
            elif due == upkeep_at:
                upkeep_at = time.monotonic() + watcher.workspace.tend()
            elif due == index_at:
                if changing := self._changed.is_set():
                    self._changed.clear()
                    tend_at = now
                pause = self._index(watcher, changing)
                upkeep_at = min(upkeep_at, now + TEND_SECONDS)
                index_at, save_at = time.monotonic() + pause, min(save_at, now + SAVE_SECONDS)
            elif due == save_at:
                self._save(watcher)
                save_at = NEVER
            else:
                self.reload(self._job)
                reconcile_at = time.monotonic() + self._reconcile_pause(time.process_time() - used)
            self._stopping.wait((time.process_time() - used) / self._cores - (time.monotonic() - now))

    def _index(self, watcher: Watcher, changing: bool) -> float:
        """One round. Returns the seconds until the next."""
        began = time.monotonic()
        pause = watcher.workspace.catch_up(self._job)
        if self.building:
            status = watcher.workspace.status()
            before, self._unindexed = self._unindexed, status["index_total"] - status["index_progress"]
            # Under endless edits, the first build ends when it stops gaining on them.
            if not status["indexing"] or (changing and self._unindexed >= before):
                self._log.info("indexed", files=status["num_files"])
                self._save(watcher)
                self.building = False
                warm_up(watcher.workspace.view(self._job), self._job)
        elif changing:
            return max(DEBOUNCE_SECONDS, (time.monotonic() - began) * REST_WHILE_CHANGING)
        return NEVER if pause is None else pause

    def _reconcile_pause(self, cost: float) -> float:
        usual = max(RECONCILE_SECONDS, cost / RECONCILE_SHARE)
        return {"poll": self._poll_interval, "none": NEVER}.get(self._mode, usual)

    def _save(self, watcher: Watcher) -> None:
        """The saved index only speeds up the next start, so failing to write it harms no answer."""
        try:
            watcher.workspace.save()
            self._report["save_error"] = None
        except OSError as error:
            self._report["save_error"] = error.strerror or str(error)
            self._log.warning("the index was not saved", reason=self._report["save_error"])
