"""The running daemon: what its connections share, and when it stops."""

import asyncio
import gc
import os
import signal
import time
from collections.abc import Callable
from functools import partial

from tgrepd_daemon.lifecycle import systemd
from tgrepd_daemon.lifecycle.endpoint import BACKLOG, Endpoint
from tgrepd_daemon.lifecycle.log import open_log
from tgrepd_daemon.lifecycle.sources import Sources
from tgrepd_daemon.rpc.call import ROOT_LOST, Call
from tgrepd_daemon.rpc.session import Session
from tgrepd_daemon.scheduling.pacing import Pacer
from tgrepd_daemon.scheduling.workers import Workers
from tgrepd_engine.workspace.keeper import Keeper
from tgrepd_engine.workspace.workspace import DEFAULT_MAX_MEMORY, IndexSettings
from tgrepd_platform.memory import bound_heap_slack
from tgrepd_platform.processes import usable_cores
from tgrepd_platform.sandbox import Command
from tgrepd_platform.views import view_of
from tgrepd_protocol.settings import AUTOMATIC_IDLE_TIMEOUT, Settings

STATE_LOST = "the state directory is gone"
CODE_CHANGED = "its code has changed"
RESTART_REASONS = (STATE_LOST, CODE_CHANGED)
_CHECK_SECONDS = 1.0
# How long a stop waits for the last replies to leave.
_FAREWELL_SECONDS = 0.5
# Each search allocates many short-lived objects, and hardly any cycles.
_YOUNG_OBJECTS = 20_000


def _make_keeper(server: "Server", cores: float) -> Keeper:
    settings, cache = server.settings, server.endpoint.cache
    index = IndexSettings(
        exclude=settings.exclude,
        max_filesize=settings.max_filesize_bytes(),
        no_ignore=settings.no_ignore,
        max_memory=server.max_memory,
        threads=None if settings.max_cpu == 100 else max(1, int(cores)),
    )
    return Keeper(
        os.fsencode(server.root),
        os.fsencode(cache) if cache else None,
        index,
        watch_mode="none" if settings.no_watch else settings.watch_mode,
        poll_interval=settings.poll_interval,
        max_cpu=settings.max_cpu,
        log=server.log,
    )


class Server:
    def __init__(self, endpoint: Endpoint, settings: Settings, sandbox: Command | None) -> None:
        self.endpoint = endpoint
        self.settings = settings
        self.root = endpoint.root
        self.view = view_of()
        self._sandbox = sandbox
        self._sources = Sources()
        self.log = open_log(endpoint.log_file)
        self.max_memory = settings.max_memory << 20 if settings.max_memory else DEFAULT_MAX_MEMORY
        cores = usable_cores() * settings.max_cpu / 100
        self.keeper = _make_keeper(self, cores)
        self.pacer = Pacer(cores)
        self.workers = Workers()
        self.calls: set[Call] = set()
        self.sessions: dict[int, set[Session]] = {}  # by listening socket
        self.started = self.last_used = time.monotonic()
        default_timeout = AUTOMATIC_IDLE_TIMEOUT if endpoint.record.automatic else 0
        self.idle_timeout = default_timeout if settings.idle_timeout is None else settings.idle_timeout
        self.stop_reason: str | None = None
        self._stopping = asyncio.Event()
        # uvloop closes the socket of a server that gets collected.
        self._listening: list[asyncio.Server] = []

    async def run(self, announce: Callable[[], None]) -> str | None:
        self.loop = asyncio.get_running_loop()
        self.loop.set_exception_handler(
            lambda _, context: self.log.error("internal error", exc_info=context.get("exception"))
        )
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as nohup leaves it
                self.loop.add_signal_handler(number, self.stop, number.name)
        self.log.info("started", pid=os.getpid(), root=self.root, version=self.endpoint.record.version)
        if self.endpoint.problem:
            self.log.warning("the index will not be saved", reason=self.endpoint.problem)
        bound_heap_slack()
        gc.freeze()
        gc.set_threshold(_YOUNG_OBJECTS)
        self.keeper.start()
        for listener in self.endpoint.listeners:
            peers = self.sessions[listener.fileno()] = set()
            factory = partial(Session, self, peers, listener.family)
            self._listening.append(await self.loop.create_server(factory, sock=listener, backlog=BACKLOG))
        announce()
        self._check()
        await self._stopping.wait()
        systemd.notify("STOPPING=1")
        await asyncio.to_thread(self.keeper.stop)
        farewell_ends = time.monotonic() + _FAREWELL_SECONDS
        while (self.calls or self._has_unsent()) and time.monotonic() < farewell_ends:
            await asyncio.sleep(0.01)
        self.log.info("stopped", reason=self.stop_reason)
        return self.stop_reason

    def stop(self, reason: str) -> None:
        """Requests in flight, and any that still come, are told to go elsewhere."""
        if self.stop_reason is None:
            self.stop_reason = reason
            self.endpoint.withdraw()
            for call in self.calls:
                call.job.cancel()
            self._stopping.set()

    def _check(self, state_was_lost: bool = False) -> None:
        self.endpoint.show_life()
        state_is_lost = not self.endpoint.is_intact()
        idle_in = (
            self.last_used + self.idle_timeout - time.monotonic() if self.idle_timeout else _CHECK_SECONDS
        )
        if not self.keeper.root_is_in_place():
            self.stop(ROOT_LOST)
        elif state_is_lost and state_was_lost and not self.calls:
            # Seen twice, so that it is not the first thing to go in a removal of the whole workspace.
            self.stop(STATE_LOST)
        elif self._sandbox and not self._sandbox.is_running():
            self.stop("its sandbox has ended")
        elif self._sources.have_changed():
            self.stop(CODE_CHANGED)
        elif idle_in <= 0 and not self._is_busy():
            self.stop("idle")
        else:
            pause = idle_in if 0 < idle_in < _CHECK_SECONDS else _CHECK_SECONDS
            self.loop.call_later(pause, self._check, state_is_lost)

    def _has_unsent(self) -> bool:
        return any(session.has_unsent() for peers in self.sessions.values() for session in peers)

    def _is_busy(self) -> bool:
        return self.keeper.building or self._has_unsent() or any(call.method.is_use for call in self.calls)
