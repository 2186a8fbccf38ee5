"""Runs a workspace's background threads: one pulls from the watcher, and one indexes, saves and reconciles.

Requests use the index only while those are healthy. Until the tree is listed, and after a failure, they scan.
"""

import os
import threading
import time
from typing import Any

from structlog.typing import FilteringBoundLogger

from tgrepd_engine.api.warm_up import warm_up
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.delays import NEVER
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_engine.workspace.upkeep import TEND_SECONDS
from tgrepd_engine.workspace.workspace import IndexSettings, Workspace
from tgrepd_platform.birth import DirectoryIdentity
from tgrepd_platform.processes import usable_cores
from tgrepd_platform.watching import make_watcher
from tgrepd_protocol.errors import Cancelled, TgrepdError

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


class ServedWorkspace:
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
        self._root, self._state = os.path.realpath(root), state and os.path.realpath(state)
        self._settings, self._mode, self._poll_interval, self._log = settings, watch_mode, poll_interval, log
        self._cores = usable_cores() * max_cpu / 100
        self._identity = DirectoryIdentity(self._root)
        self._stopping = threading.Event()
        self._job = Job()
        self._workspace = self._new_workspace()
        self._ready: Workspace | None = None
        self._thread = threading.Thread(target=self._run, name="indexing", daemon=True)
        self._report: dict[str, Any] = {"last_reconcile": None, "index_error": None, "save_error": None}
        self._unindexed = NEVER
        self.building = True

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        workspace = self._ready
        self._job.cancel()
        self._stopping.set()
        self._workspace.changed.set()
        self._thread.join(_STOP_SECONDS)
        if workspace and self.root_is_in_place():
            self._save(workspace)
        self._workspace.close()

    def snapshot(self, job: Job) -> Snapshot:
        if not self.root_is_in_place():
            raise RootGone("the workspace was deleted, moved or replaced")
        workspace = self._ready
        return workspace.view(job) if workspace else self._workspace.scan

    def reload(self, job: Job) -> None:
        """Reconcile now: compare every file with the disk, whatever the events said."""
        job.spend(costs.UNBOUNDED)
        if workspace := self._ready:
            workspace.live.reconcile(job)
            self._report["last_reconcile"] = time.time()

    def status(self) -> dict[str, Any]:
        building = self.building
        return {**self._workspace.status(), **self._report, "indexing": building}

    def root_is_in_place(self) -> bool:
        return self._identity.is_in_place()

    def _new_workspace(self) -> Workspace:
        watcher = make_watcher(self._mode, self._root, self._state and self._state + b"/markers")
        return Workspace(self._root, self._state, self._settings, watcher, self._log)

    def _run(self) -> None:
        patience = RETRY_SECONDS
        while True:
            try:
                self._serve(self._workspace)
            except Cancelled:
                return
            except Exception as error:
                self._report["index_error"] = f"indexing failed with {type(error).__name__}; scanning"
                self._log.exception("indexing failed")
            finally:
                self.building = False
            if self._stopping.wait(patience):
                return
            patience *= 2
            self._workspace.close()
            self._workspace = self._new_workspace()

    def _serve(self, workspace: Workspace) -> None:
        try:
            workspace.open(self._job)
        except BaseException:
            workspace.watcher.close()
            raise
        ending = Job()
        follower = threading.Thread(
            target=self._follow, args=(workspace, ending), name="watching", daemon=True
        )
        follower.start()
        try:
            self._ready = workspace
            self._report.update(last_reconcile=time.time(), index_error=None)
            self._do_chores(workspace)
        finally:
            self._ready = None
            ending.cancel()
            workspace.watcher.give_up("the index is not in use")
            follower.join()

    def _follow(self, workspace: Workspace, job: Job) -> None:
        """Pull between requests too, so that events do not overflow and the index keeps up."""
        watcher = workspace.watcher
        try:
            while watcher.wait():
                workspace.live.pull(job)
        except Cancelled:
            pass
        except Exception as error:
            self._log.exception("the watcher failed")
            watcher.give_up(f"the watcher failed with {type(error).__name__}")
        workspace.live.close_watcher()
        if watcher.mode == "sweep" and not job.cancelled:
            self._log.warning("sweeping before each answer", reason=watcher.reason)

    def _do_chores(self, workspace: Workspace) -> None:
        """Each when it is due, until the job is cancelled."""
        changed = workspace.changed
        index_at = tend_at = time.monotonic()
        save_at, reconcile_at = NEVER, index_at + self._reconcile_pause(0)
        while True:
            self._job.check()
            now, used = time.monotonic(), time.process_time()
            if index_at == NEVER and changed.is_set():
                index_at = now + DEBOUNCE_SECONDS
            due = min(tend_at, index_at, save_at, reconcile_at)
            if due > now:
                # Once indexing is due anyway, further changes need not wake us.
                alarm = changed if index_at == NEVER else self._stopping
                alarm.wait(None if due == NEVER else due - now)
                continue
            if due == index_at:
                if changing := changed.is_set():
                    changed.clear()
                pause = self._index(workspace, changing)
                tend_at = min(tend_at, now + TEND_SECONDS)
                index_at, save_at = time.monotonic() + pause, min(save_at, now + SAVE_SECONDS)
            elif due == tend_at:
                tend_at = time.monotonic() + workspace.tend()
            elif due == save_at:
                self._save(workspace)
                save_at = NEVER
            else:
                self.reload(self._job)
                reconcile_at = time.monotonic() + self._reconcile_pause(time.process_time() - used)
            self._stopping.wait((time.process_time() - used) / self._cores - (time.monotonic() - now))

    def _index(self, workspace: Workspace, changing: bool) -> float:
        """One round. Returns the seconds until the next."""
        began = time.monotonic()
        pause = workspace.catch_up(self._job)
        if self.building:
            status = workspace.status()
            before, self._unindexed = self._unindexed, status["index_total"] - status["index_progress"]
            # Under endless edits, the first build ends when it stops gaining on them.
            if not status["indexing"] or (changing and self._unindexed >= before):
                self._log.info("indexed", files=status["num_files"])
                self._save(workspace)
                self.building = False
                warm_up(workspace.view(self._job), self._job)
        elif changing:
            return max(DEBOUNCE_SECONDS, (time.monotonic() - began) * REST_WHILE_CHANGING)
        return NEVER if pause is None else pause

    def _reconcile_pause(self, cost: float) -> float:
        usual = max(RECONCILE_SECONDS, cost / RECONCILE_SHARE)
        return {"poll": self._poll_interval, "none": NEVER}.get(self._mode, usual)

    def _save(self, workspace: Workspace) -> None:
        """The saved index only speeds up the next start, so failing to write it harms no answer."""
        try:
            workspace.save()
            self._report["save_error"] = None
        except OSError as error:
            self._report["save_error"] = error.strerror or str(error)
            self._log.warning("the index was not saved", reason=self._report["save_error"])
