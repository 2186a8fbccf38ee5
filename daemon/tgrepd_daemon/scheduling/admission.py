"""Bounds the memory and threads that answers hold, however many clients ask and however slowly they read.

A large answer needs a share of a budget, which it keeps until its client has read it. A request that gets
none is dropped before it has sent anything, and waits, holding nothing, to be run again. While any waits,
the client that has read nothing for longest is cut off. And only a few requests begin at once, so that a
crowd cannot all fill their buffers before the first of them asks for a share.
"""

import asyncio
import threading
from collections import deque
from typing import Protocol

# An answer up to this size needs no share, since the socket's own buffer takes it.
SMALL_ANSWER_BYTES = 1 << 16
# What an answer holds while it is being sent: the search's buffers, and the pieces on their way out.
STREAM_BYTES = 5 << 20
MOST_BEGINNING = 4
# A client may read nothing for this long, even while others wait for its share.
PATIENCE_SECONDS = 2.0
_POLL_SECONDS = 0.002


class Request(Protocol):
    def begin(self) -> None: ...
    def is_beginning(self) -> bool: ...
    def is_moot(self) -> bool:
        """Cancelled or past its deadline, so that running it costs nothing."""

    def holds_memory(self) -> bool: ...
    def stalled_seconds(self) -> float: ...
    def cut_off(self) -> None: ...


class Admission:
    def __init__(self, budget_bytes: int) -> None:
        self._budget = max(budget_bytes, 2 * STREAM_BYTES)
        self._shares: dict[Request, int] = {}
        self._sharing = threading.Lock()
        self._beginning: list[Request] = []
        self._new: deque[Request] = deque()
        self._large: deque[Request] = deque()
        self._newest_next = False
        self._timer: asyncio.TimerHandle | None = None

    def take_share(self, request: Request, size: int, *, regardless: bool = False) -> bool:
        """Any thread may call this. A request that has a share may always change its size."""
        with self._sharing:
            self._shares = {each: held for each, held in self._shares.items() if each.holds_memory()}
            fits = not self._shares or sum(self._shares.values()) + size <= self._budget
            if granted := fits or regardless or request in self._shares:
                self._shares[request] = size
            return granted

    def enqueue(self, request: Request, *, is_large: bool) -> None:
        (self._large if is_large else self._new).append(request)
        self.advance()

    def advance(self) -> None:
        """Begin what can begin. Only the event loop calls this."""
        self._beginning = [each for each in self._beginning if each.is_beginning()]
        while self._new and len(self._beginning) < MOST_BEGINNING:
            self._beginning.append(request := self._next(self._new))
            request.begin()
        while self._large and self.take_share(self._large[-self._newest_next], STREAM_BYTES):
            self._next(self._large).begin()
        if self._timer is None and (self._new or self._large or self._is_over_budget()):
            pause = _POLL_SECONDS if self._new else 10 * _POLL_SECONDS
            self._timer = asyncio.get_running_loop().call_later(pause, self._poll)

    def _next(self, queue: deque[Request]) -> Request:
        """The newest and the oldest in turn: a newcomer passes a crowd, and none waits for ever."""
        request = queue.pop() if self._newest_next else queue.popleft()
        self._newest_next = not self._newest_next
        return request

    def _is_over_budget(self) -> bool:
        with self._sharing:
            held = [size for each, size in self._shares.items() if each.holds_memory()]
        return len(held) > 1 and sum(held) > self._budget

    def _poll(self) -> None:
        self._timer = None
        for queue in (self._new, self._large):
            for request in [each for each in queue if each.is_moot()]:
                queue.remove(request)
                request.begin()
        if self._large or self._is_over_budget():
            with self._sharing:
                longest = max(self._shares, key=lambda each: each.stalled_seconds(), default=None)
            if longest and longest.stalled_seconds() > PATIENCE_SECONDS:
                longest.cut_off()
        self.advance()
