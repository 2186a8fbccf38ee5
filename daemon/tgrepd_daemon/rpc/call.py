"""One request, from its parameters to its reply and its log line.

Most searches end sooner than a hand-over to a thread would, so they are first tried on the event loop as a
quick job. One that turns out not to be quick starts again on a thread of its own.
"""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from tgrepd_daemon.rpc.connection import Piece
from tgrepd_daemon.scheduling.pacing import PacedJob
from tgrepd_engine.runtime.job import Job, NotQuick
from tgrepd_engine.workspace.keeper import RootGone
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_platform.memory import trim_heap
from tgrepd_protocol import framing
from tgrepd_protocol.errors import Busy, Cancelled, InternalError, TgrepdError, Unavailable
from tgrepd_protocol.methods import SIGNATURES, message_type
from tgrepd_protocol.search import parse_params

if TYPE_CHECKING:
    from tgrepd_daemon.rpc.session import Session

ROOT_LOST = "the root is gone"
# A thread prepares one piece while the loop writes another.
_PIECES_AHEAD = 2
_CANCEL_POLL_SECONDS = 0.02
# A request that takes this long may leave much freed memory behind.
_HEAVY_MS = 100


class Method(NamedTuple):
    handler: Callable[["Call", Any], object]
    runs: Literal["loop", "quick", "thread"]
    # It puts off the idle exit, and is logged.
    is_use: bool = False
    # Its parameters can name files or hosts beyond the workspace, so `--no-auth` does not offer it.
    owner_only: bool = False


class Batch:
    def __init__(self, size: int) -> None:
        self._awaited = size
        self._replies: list[bytes] = []
        self.row_bytes = 0

    def add(self, reply: bytes | None) -> bytes | None:
        """Returns the batch's answer once it is whole, if it has one."""
        self._awaited -= 1
        if reply:
            self._replies.append(reply)
        return b"[%b]" % b",".join(self._replies) if self._replies and not self._awaited else None


class Call:
    def __init__(
        self,
        session: "Session",
        name: str,
        method: Method,
        request_id: framing.Id,
        wants_reply: bool,
        batch: Batch | None,
    ) -> None:
        self.session = session
        self.server = session.server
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
        self._withheld: list[bytes] = []

    def start(self, values: dict[str, Any], *, may_be_quick: bool) -> None:
        if self.method.runs == "loop" or (may_be_quick and self.method.runs == "quick"):
            pacer = self.server.pacer
            pacer.short_jobs.add(self.job)
            try:
                reply = self._answer(values)
            except NotQuick:
                self._withheld.clear()
            else:
                self._finish(reply)
                if self.method.is_use:
                    pacer.last_quick = time.monotonic()
                return
            finally:
                pacer.short_jobs.discard(self.job)
        job = PacedJob(self.server.pacer)
        job.started, self.job = self.job.started, job
        self._credit = threading.Semaphore(_PIECES_AHEAD)
        self.session.calls.add(self)
        self.server.calls.add(self)
        try:
            self.server.workers.begin(partial(self._work, job, values))
        except RuntimeError as error:
            self._finish(framing.failure(self.id, Busy(f"the daemon has no thread to spare: {error}")))

    def _work(self, job: PacedJob, values: dict[str, Any]) -> None:
        reply = self._answer(values)
        job.step_aside()
        self.session.loop.call_soon_threadsafe(self._return_from_thread, reply)
        if job.elapsed_ms() > _HEAVY_MS:
            trim_heap()

    def _return_from_thread(self, reply: bytes) -> None:
        self.server.workers.ended()
        self._finish(reply)

    def _answer(self, values: dict[str, Any]) -> bytes:
        try:
            if self.server.stop_reason and self.method.runs != "loop":
                raise Cancelled
            params = parse_params(values, message_type(SIGNATURES[self.name].params))
            result = self.method.handler(self, params)
            return result if isinstance(result, bytes) else framing.success(self.id, result)
        except Exception as error:
            if isinstance(error, NotQuick) and self.job.quick:
                raise
            return framing.failure(self.id, self.explain(error))

    def explain(self, error: Exception) -> TgrepdError:
        """The error as the client should see it."""
        if isinstance(error, RootGone):
            self.session.loop.call_soon_threadsafe(self.server.stop, ROOT_LOST)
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
        source = self.server.keeper.fresh_source(self.job)
        if isinstance(self.job, PacedJob):
            self.job.begin_pacing()  # Not sooner: others may be waiting for the same barrier.
        return source

    def send_ahead(self, data: bytes, *, continues: bool = False) -> None:
        """Send something ahead of the reply. Blocks while the client is not reading."""
        if not self.wants_reply:
            return
        if not isinstance(self.job, PacedJob):
            self._withheld.append(data)
            return
        while not self._credit.acquire(timeout=_CANCEL_POLL_SECONDS):
            self.job.step_aside()
            if self.job.cancelled:
                raise Cancelled("the request was cancelled")
        self.line_is_begun = continues
        piece = Piece(data, self, continues, self._credit.release)
        self.session.loop.call_soon_threadsafe(self.session.send, piece)

    def _finish(self, reply: bytes) -> None:
        self.session.calls.discard(self)
        self.server.calls.discard(self)
        if self.server.stop_reason and self.method.runs != "loop":
            # Whatever a job made of being cancelled, its client did not ask for that.
            if self.line_is_begun:
                self.session.hang_up()
            reply = framing.failure(
                self.id, Unavailable(f"the daemon is stopping: {self.server.stop_reason}")
            )
        if self.batch or not self.wants_reply:
            self.session.reply(reply if self.wants_reply else None, self.batch)
        else:
            self.session.send(Piece(b"".join((*self._withheld, reply, b"\n")), self))
        if self.method.is_use:
            self.server.last_used = time.monotonic()
            # The loop writes at the end of this pass, so the log line comes after the reply has left.
            self.session.loop.call_soon(self._log, self.job.elapsed_ms())

    def _log(self, elapsed_ms: float) -> None:
        job = self.job
        fields: dict[str, object] = {"error": self._error} if self._error else {}
        if self.server.settings.log_patterns and self.pattern is not None:
            fields["pattern"] = self.pattern
        self.server.log.info(
            self.name,
            source=job.origin,
            candidates=job.candidates,
            matches=job.matches,
            elapsed_ms=round(elapsed_ms, 3),
            **fields,
        )
