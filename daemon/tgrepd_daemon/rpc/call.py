"""One request, from its parameters to its reply and its log line.

Most searches end sooner than a hand-over to a thread would, so they are first tried on the event loop as a
quick job. One that turns out not to be quick starts again on a thread of its own.
"""

import os
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

from tgrepd_daemon.rpc import tgrep
from tgrepd_daemon.rpc.connection import Piece
from tgrepd_daemon.rpc.peer import Peer
from tgrepd_daemon.rpc.service import ROOT_LOST
from tgrepd_daemon.scheduling.admission import SMALL_ANSWER_BYTES
from tgrepd_daemon.scheduling.pacing import PacedJob
from tgrepd_engine.api.served import RootGone
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job, NotQuick
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_platform.memory import trim_heap
from tgrepd_protocol import framing
from tgrepd_protocol.errors import Busy, Cancelled, InternalError, TgrepdError, Unavailable
from tgrepd_protocol.methods import parse_request

_CANCEL_POLL_SECONDS = 0.02
# With no room to stream, an answer up to this size is still finished, and sent whole.
_MOST_WITHHELD_BYTES = 1 << 19
# A request that takes this long may leave much freed memory behind.
_HEAVY_MS = 100
# A request that has neither worked much nor answered by now is waiting for something.
_BEGINNING_SECONDS = 0.25
# With so many in flight, whole first tries would hold up the loop one after another, so they get less.
_CROWD = 3
# In place of a notification's id, which no `cancel` can name.
_NO_ID = object()


class Method(NamedTuple):
    handler: Callable[["Call", Any], object]
    runs: Literal["loop", "quick", "thread"]
    # It reads for its caller, who must see the same files. It puts off the idle exit, and is logged.
    is_use: bool = False
    # Its parameters can name files or hosts beyond the workspace, so `--no-auth` does not offer it.
    owner_only: bool = False


class Batch:
    def __init__(self, size: int) -> None:
        self._awaited = size
        self._replies: list[bytes] = []

    def add(self, reply: bytes | None) -> bytes | None:
        """Returns the batch's answer once it is whole, if it has one."""
        self._awaited -= 1
        if reply:
            self._replies.append(reply)
        if self._awaited or not self._replies:
            return None
        replies, self._replies = self._replies, []
        return b"[%b]" % b",".join(replies)


def send_reply(peer: Peer, reply: bytes | None, batch: Batch | None) -> None:
    """`reply` is None for a notification."""
    if message := batch.add(reply) if batch else reply:
        peer.send(Piece(message + b"\n"))


class Call:
    def __init__(
        self,
        peer: Peer,
        name: str,
        method: Method,
        request_id: framing.Id,
        wants_reply: bool,
        batch: Batch | None,
    ) -> None:
        self.peer = peer
        self.server = peer.service
        self.name = name
        self.method = method
        self.id = request_id
        self.wants_reply = wants_reply
        self.batch = batch
        self.job = Job(quick=True)
        # The reply's line has been begun, and the handler returns the bytes that end it.
        self.line_is_begun = False
        # What was searched for, logged only if the user asked for that.
        self.pattern: object = None
        self._error: str | None = None
        self._root: str | None = None
        self._withheld: list[bytes] = []
        self._is_streaming = False
        # Where it will wait if it has to start again.
        self._next_stage = peer.service.admission.arriving
        self._on_thread_since: float | None = None

    def start(self, values: dict[str, Any], *, may_be_quick: bool) -> None:
        self._values = values
        if self.method.runs == "loop" or (may_be_quick and self.method.runs == "quick"):
            pacer, self._next_stage = self.server.pacer, self.server.admission.beginning
            if len(self.server.in_flight) >= _CROWD:
                self.job.spent = costs.QUICK_ALLOWANCE - costs.CROWDED_ALLOWANCE
            pacer.short_jobs.add(self.job)
            try:
                reply = self._answer()
            finally:
                pacer.short_jobs.discard(self.job)
            if reply is not None:
                self._conclude(reply)
                if self.method.is_use:
                    pacer.last_quick = time.monotonic()
                return
        self._wait()

    def _wait(self) -> None:
        """Forget what has been done, and start again on a thread when there is room."""
        self._withheld.clear()
        self._leave()
        old, self.job = self.job, PacedJob(self.server.pacer, self._enter_working)
        self.job.started, self.job.deadline, self.job.cancelled = old.started, old.deadline, old.cancelled
        self.peer.in_flight[self.job] = self.id if self.wants_reply else _NO_ID
        self.server.in_flight[self.job] = self.method.is_use
        if self.method.is_use:
            self.server.admission.enqueue(self, self._next_stage)
        else:
            self.begin()

    def _enter_working(self) -> None:
        admission = self.server.admission
        if self not in admission.sending.inside() and not admission.working.enter(self):
            self._next_stage = admission.working
            raise NotQuick

    def _leave(self) -> None:
        self.peer.in_flight.pop(self.job, None)
        self.server.in_flight.pop(self.job, None)

    def begin(self) -> None:
        if self.job.cancelled:
            self._fail(Cancelled("the request was cancelled"))
            return
        # A thread prepares one piece while the loop writes another.
        self._credit = threading.Semaphore()
        self._on_thread_since = time.monotonic()
        try:
            self.server.workers.begin(partial(self._work, self.job))
        except RuntimeError as error:
            self._fail(Busy(f"the daemon has no thread to spare: {error}"))

    def _fail(self, error: TgrepdError) -> None:
        self._on_thread_since = None
        self._finish(framing.failure(self.id, self.explain(error)))

    def _work(self, job: Any) -> None:
        reply = self._answer()
        job.step_aside()
        self.peer.loop.call_soon_threadsafe(self._return_from_thread, reply)
        if job.elapsed_ms() > _HEAVY_MS:
            trim_heap()

    def _return_from_thread(self, reply: bytes | None) -> None:
        self._on_thread_since = None
        self.server.workers.ended()
        self._conclude(reply)
        self.server.admission.advance()

    def _answer(self) -> bytes | None:
        """None if it must start again: it is not quick, or there is no room for its answer."""
        try:
            if self.server.stop_reason and self.method.runs != "loop":
                raise Cancelled
            is_from_tgrep = tgrep.is_from_tgrep(self._values)
            values = tgrep.translate(self._values) if is_from_tgrep else self._values
            params, self._root = parse_request(self.name, values)
            if self._root is not None:
                self.peer.require_owner("root")
            self.peer.require_own_files(params)
            result = self.method.handler(self, params)
            reply = result if isinstance(result, bytes) else framing.success(self.id, result)
            return tgrep.with_assurance(reply) if is_from_tgrep else reply
        except NotQuick:
            return None
        except Exception as error:
            self._withheld.clear()
            return framing.failure(self.id, self.explain(error))

    def explain(self, error: Exception) -> TgrepdError:
        """The error as the client should see it."""
        if isinstance(error, RootGone):
            self.peer.loop.call_soon_threadsafe(self.server.stop, ROOT_LOST)
            error = Unavailable(str(error))
        elif isinstance(error, UnicodeEncodeError):
            error = framing.misplaced_surrogate(error)
        elif not isinstance(error, TgrepdError):
            self.server.log.exception("internal error", method=self.name)
            error = InternalError(f"internal error: {error!r}")
        self._error = type(error).__name__
        return error

    def source(self) -> Snapshot:
        """The workspace, with every write that came before this request."""
        source = self.server.workspace.snapshot(self.job)
        if isinstance(self.job, PacedJob):
            self.job.begin_pacing()  # Not sooner: others may be waiting for the same barrier.
        return source.beneath(os.fsencode(self._root)) if self._root else source

    def send_ahead(self, data: bytes, *, continues: bool = False, in_a_row: bool = False) -> None:
        """Send something ahead of the reply. Blocks while the client is not reading."""
        if not self.wants_reply:
            return
        job = self.job
        if not isinstance(job, PacedJob):
            self._withheld.append(data)
            return
        if not self._is_streaming:
            self._withheld.append(data)
            sending = self._next_stage = self.server.admission.sending
            if not sending.enter(self):
                if sum(map(len, self._withheld)) > _MOST_WITHHELD_BYTES:
                    raise NotQuick
                return
            data, self._withheld, self._is_streaming = b"".join(self._withheld), [], True
        while not self._credit.acquire(timeout=_CANCEL_POLL_SECONDS):
            job.step_aside()
            if job.cancelled:
                raise Cancelled("the request was cancelled")
        self.line_is_begun = continues
        self.peer.loop.call_soon_threadsafe(
            self.peer.send, Piece(data, self, continues, in_a_row, self._credit.release)
        )

    def _conclude(self, reply: bytes | None) -> None:
        if reply is not None:
            size = len(reply) + sum(map(len, self._withheld))
            sending = self._next_stage = self.server.admission.sending
            is_small = size <= SMALL_ANSWER_BYTES or not self.wants_reply
            # The rest of a batch would be held meanwhile, so waiting would save nothing.
            cannot_wait = bool(self.batch) or not self.method.is_use or self.is_moot()
            if is_small or sending.enter(self, size, regardless=cannot_wait):
                self._finish(reply)
                return
        self._wait()

    def _finish(self, reply: bytes) -> None:
        self._leave()
        if self.server.stop_reason and self.method.runs != "loop":
            # Whatever a job made of being cancelled, its client did not ask for that.
            if self.line_is_begun:
                self.peer.hang_up()
            self._withheld.clear()
            error = Unavailable(f"the daemon is stopping: {self.server.stop_reason}")
            reply = framing.failure(self.id, error)
        if self.batch or not self.wants_reply:
            send_reply(self.peer, reply if self.wants_reply else None, self.batch)
        else:
            self.peer.send(Piece(b"".join((*self._withheld, reply, b"\n")), self))
        self._withheld.clear()
        if self.method.is_use:
            self.server.last_used = time.monotonic()
            # The loop writes at the end of this pass, so the log line comes after the reply has left.
            self.peer.loop.call_soon(self._log, self.job.elapsed_ms())

    def _log(self, elapsed_ms: float) -> None:
        job = self.job
        fields: dict[str, object] = {"error": self._error} if self._error else {}
        if self.server.log_patterns and self.pattern is not None:
            fields["pattern"] = self.pattern
        self.server.log.info(
            self.name,
            source=job.origin,
            candidates=job.candidates,
            matches=job.matches,
            elapsed_ms=round(elapsed_ms, 3),
            **fields,
        )

    # What `Admission` asks of a request.

    def is_beginning(self) -> bool:
        since = self._on_thread_since
        is_young = since is not None and time.monotonic() - since < _BEGINNING_SECONDS
        return is_young and not self._is_streaming and self.job not in self.server.pacer.long_jobs

    def is_working(self) -> bool:
        return self.job in self.server.in_flight and not self._is_streaming

    def is_sending(self) -> bool:
        return self.job in self.server.in_flight or self.peer.has_unsent()

    def is_moot(self) -> bool:
        deadline = self.job.deadline
        return self.job.cancelled or (deadline is not None and time.monotonic() >= deadline)

    def stalled_seconds(self) -> float:
        return self.peer.stalled_seconds()

    def cut_off(self) -> None:
        self.server.log.warning("cut off a client that had stopped reading", method=self.name)
        self.peer.hang_up()
