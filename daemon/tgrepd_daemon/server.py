"""The running daemon: what its connections share, and when it stops."""

import asyncio
import gc
import os
import signal
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tgrepd_engine.workspace import IndexSettings

from tgrepd_daemon import systemd
from tgrepd_daemon.call import ROOT_LOST, Call
from tgrepd_daemon.keeper import Keeper
from tgrepd_daemon.log import open_log
from tgrepd_daemon.pacing import Pacer
from tgrepd_daemon.presence import BACKLOG, Presence
from tgrepd_daemon.session import Session
from tgrepd_protocol.framing import MAX_IN_FLIGHT_OVERALL
from tgrepd_protocol.settings import AUTOMATIC_IDLE_TIMEOUT, Settings

STATE_LOST = "the state directory is gone"
_CHECK_SECONDS = 1.0
# Each search allocates many short-lived objects, and hardly any cycles.
_YOUNG_OBJECTS = 20_000


def _make_keeper(server: "Server", cores: float) -> Keeper:
    settings, state = server.settings, server.presence.state
    index = IndexSettings(
        exclude=settings.exclude,
        max_filesize=settings.max_filesize_bytes(),
        no_ignore=settings.no_ignore,
        threads=None if settings.max_cpu == 100 else max(1, int(cores)),
    )
    return Keeper(
        os.fsencode(server.root),
        os.fsencode(state.path) if state else None,
        index._replace(max_memory=settings.max_memory << 20) if settings.max_memory else index,
        watch_mode="none" if settings.no_watch else settings.watch_mode,
        poll_interval=settings.poll_interval,
        max_cpu=settings.max_cpu,
        log=server.log,
    )


class Server:
    def __init__(self, presence: Presence, settings: Settings) -> None:
        self.presence = presence
        self.settings = settings
        self.root = presence.root
        self.log = open_log(presence.home)
        cores = (os.cpu_count() or 1) * settings.max_cpu / 100
        self.keeper = _make_keeper(self, cores)
        self.pacer = Pacer(cores)
        # A thread for every request that may be in flight, so that none queues behind a long one.
        self.workers = ThreadPoolExecutor(MAX_IN_FLIGHT_OVERALL, "request")
        self.calls: set[Call] = set()
        self.sessions: dict[int, set[Session]] = {}  # by listening socket
        self.started = self.last_used = time.monotonic()
        default_timeout = AUTOMATIC_IDLE_TIMEOUT if presence.record.automatic else 0
        self.idle_timeout = default_timeout if settings.idle_timeout is None else settings.idle_timeout
        self.stop_reason: str | None = None
        self._stopping = asyncio.Event()

    async def run(self, announce: Callable[[], None]) -> str | None:
        self.loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as nohup leaves it
                self.loop.add_signal_handler(number, self.stop, number.name)
        self.log.info("started", pid=os.getpid(), root=self.root, version=self.presence.record.version)
        if self.presence.state_problem:
            self.log.warning("the index will not be saved", reason=self.presence.state_problem)
        gc.freeze()
        gc.set_threshold(_YOUNG_OBJECTS)
        self.keeper.start()
        for listener in self.presence.listeners:
            peers = self.sessions[listener.fileno()] = set()
            factory = partial(Session, self, peers, listener.family)
            await self.loop.create_server(factory, sock=listener, backlog=BACKLOG)
        announce()
        self._check()
        await self._stopping.wait()
        systemd.notify("STOPPING=1")
        await asyncio.to_thread(self.keeper.stop)
        self.log.info("stopped", reason=self.stop_reason)
        return self.stop_reason

    def stop(self, reason: str) -> None:
        """Requests in flight, and any that still come, are told to go elsewhere."""
        if self.stop_reason is None:
            self.stop_reason = reason
            self.presence.withdraw()
            for call in self.calls:
                call.job.cancel()
            self._stopping.set()

    def _check(self, state_was_lost: bool = False) -> None:
        state_is_lost = not self.presence.is_intact()
        idle_in = (
            self.last_used + self.idle_timeout - time.monotonic() if self.idle_timeout else _CHECK_SECONDS
        )
        if not self.keeper.root_is_in_place():
            self.stop(ROOT_LOST)
        elif state_is_lost and state_was_lost and not self.calls:
            # Seen twice, so that it is not the first thing to go in a removal of the whole workspace.
            self.stop(STATE_LOST)
        elif idle_in <= 0 and not self._is_busy():
            self.stop("idle")
        else:
            pause = idle_in if 0 < idle_in < _CHECK_SECONDS else _CHECK_SECONDS
            self.loop.call_later(pause, self._check, state_is_lost)

    def _is_busy(self) -> bool:
        unsent = any(session.has_unsent() for peers in self.sessions.values() for session in peers)
        return unsent or self.keeper.building or any(call.method.is_use for call in self.calls)
