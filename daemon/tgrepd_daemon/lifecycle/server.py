"""The running daemon: its parts, and when it stops."""

import asyncio
import gc
import os
import signal
import time
from collections.abc import Callable
from functools import partial

import msgspec
from structlog.typing import FilteringBoundLogger

from tgrepd_daemon.lifecycle import systemd
from tgrepd_daemon.lifecycle.endpoint import BACKLOG, Endpoint
from tgrepd_daemon.lifecycle.leftovers import remove_leftovers
from tgrepd_daemon.lifecycle.log import open_log
from tgrepd_daemon.lifecycle.sources import Sources
from tgrepd_daemon.rpc.peer import Peer
from tgrepd_daemon.rpc.service import ROOT_LOST, Service
from tgrepd_daemon.rpc.session import Session
from tgrepd_daemon.scheduling.admission import Admission
from tgrepd_daemon.scheduling.pacing import Pacer
from tgrepd_engine.api.served import ServedWorkspace
from tgrepd_engine.workspace.workspace import DEFAULT_MAX_MEMORY, IndexSettings
from tgrepd_platform.memory import bound_heap_slack
from tgrepd_platform.processes import usable_cores
from tgrepd_platform.sandbox import Command
from tgrepd_protocol.settings import AUTOMATIC_IDLE_TIMEOUT, Settings

STATE_LOST = "the state directory is gone"
CODE_CHANGED = "its code has changed"
RESTART_REASONS = (STATE_LOST, CODE_CHANGED)
_CHECK_SECONDS = 1.0
# How long a stop waits for the last replies to leave.
_FAREWELL_SECONDS = 0.5
# For cancelled requests to end. They take one step more, which is long only on a slow or crowded machine.
_CANCELLING_SECONDS = 4.0
# Each search allocates many short-lived objects, and hardly any cycles.
_YOUNG_OBJECTS = 20_000
# Requests in flight may hold this much of `--max-memory`, on top of it.
_REQUESTS_SHARE = 0.1


def _make_workspace(
    endpoint: Endpoint, settings: Settings, max_memory: int, cores: float, log: FilteringBoundLogger
) -> ServedWorkspace:
    index = IndexSettings(
        exclude=settings.exclude,
        max_filesize=settings.max_filesize_bytes(),
        no_ignore=settings.no_ignore,
        max_memory=max_memory,
        threads=None if settings.max_cpu == 100 else max(1, int(cores)),
    )
    return ServedWorkspace(
        os.fsencode(endpoint.root),
        os.fsencode(endpoint.cache) if endpoint.cache else None,
        index,
        watch_mode="none" if settings.no_watch else settings.watch_mode,
        poll_interval=settings.poll_interval,
        max_cpu=settings.max_cpu,
        log=log,
    )


class Server:
    def __init__(self, endpoint: Endpoint, settings: Settings, sandbox: Command | None) -> None:
        self._endpoint = endpoint
        self._sandbox = sandbox
        self._sources = Sources()
        self._log = open_log(endpoint.log_file)
        default_timeout = AUTOMATIC_IDLE_TIMEOUT if endpoint.record.automatic else 0
        self._idle_timeout = default_timeout if settings.idle_timeout is None else settings.idle_timeout
        max_memory = settings.max_memory << 20 if settings.max_memory else DEFAULT_MAX_MEMORY
        cores = usable_cores() * settings.max_cpu / 100
        self._workspace = _make_workspace(endpoint, settings, max_memory, cores, self._log)
        self._service = Service(
            root=endpoint.root,
            workspace=self._workspace,
            log=self._log,
            log_patterns=settings.log_patterns,
            token=endpoint.token,
            facts={
                **msgspec.to_builtins(endpoint.record),
                "state_directory": endpoint.record_directory,
                "cache_directory": endpoint.cache,
                "log_file": endpoint.log_file,
                "state_problem": endpoint.problem,
                "idle_timeout": self._idle_timeout,
                "exclude": settings.exclude,
                "max_filesize": settings.max_filesize_bytes(),
                "no_ignore": settings.no_ignore,
                "max_cpu": settings.max_cpu,
                "max_memory_bytes": max_memory,
            },
            pacer=Pacer(cores),
            admission=Admission(int(max_memory * _REQUESTS_SHARE)),
            on_stop=self._begin_stopping,
        )
        self._stopping = asyncio.Event()
        # By listening socket. uvloop closes the socket of a server that gets collected.
        self._peers: dict[asyncio.Server, set[Peer]] = {}

    async def run(self, announce: Callable[[], None]) -> str | None:
        """Returns why it stopped."""
        loop, service, endpoint = asyncio.get_running_loop(), self._service, self._endpoint
        loop.set_exception_handler(
            lambda _, context: self._log.error("internal error", exc_info=context.get("exception"))
        )
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as nohup leaves it
                loop.add_signal_handler(number, service.stop, number.name)
        self._log.info("started", pid=os.getpid(), root=endpoint.root, version=endpoint.record.version)
        if endpoint.problem:
            self._log.warning("the index will not be saved", reason=endpoint.problem)
        bound_heap_slack()
        gc.freeze()
        gc.set_threshold(_YOUNG_OBJECTS)
        self._workspace.start()
        for listener in endpoint.listeners:
            peers: set[Peer] = set()
            factory = partial(Session, service, peers, listener.family)
            self._peers[await loop.create_server(factory, sock=listener, backlog=BACKLOG)] = peers
        announce()
        loop.run_in_executor(None, remove_leftovers)
        self._check()
        await self._stopping.wait()
        systemd.notify("STOPPING=1")
        await asyncio.to_thread(self._workspace.stop)
        await _wait_while(lambda: bool(service.in_flight), _CANCELLING_SECONDS)
        await _wait_while(self._has_unsent, _FAREWELL_SECONDS)
        self._log.info("stopped", reason=service.stop_reason)
        return service.stop_reason

    def _begin_stopping(self) -> None:
        self._endpoint.withdraw()
        self._stopping.set()

    def _check(self, state_was_lost: bool = False) -> None:
        """Stop if there is a reason to, or look again in a second."""
        service = self._service
        self._endpoint.show_life()
        state_is_lost = not self._endpoint.is_intact()
        idle_for = time.monotonic() - service.last_used
        idle_in = self._idle_timeout - idle_for if self._idle_timeout else _CHECK_SECONDS
        if not self._workspace.root_is_in_place():
            service.stop(ROOT_LOST)
        elif state_is_lost and state_was_lost and not service.in_flight:
            # Seen twice, so that it is not the first thing to go in a removal of the whole workspace.
            service.stop(STATE_LOST)
        elif self._sandbox and not self._sandbox.is_running():
            service.stop("its sandbox has ended")
        elif self._sources.have_changed():
            service.stop(CODE_CHANGED)
        elif idle_in <= 0 and not self._is_busy():
            service.stop("idle")
        else:
            pause = idle_in if 0 < idle_in < _CHECK_SECONDS else _CHECK_SECONDS
            asyncio.get_running_loop().call_later(pause, self._check, state_is_lost)

    def _has_unsent(self) -> bool:
        return any(peer.has_unsent() for peers in self._peers.values() for peer in peers)

    def _is_busy(self) -> bool:
        return self._workspace.building or self._has_unsent() or any(self._service.in_flight.values())


async def _wait_while(condition: Callable[[], bool], most_seconds: float) -> None:
    deadline = time.monotonic() + most_seconds
    while condition() and time.monotonic() < deadline:
        await asyncio.sleep(0.01)
