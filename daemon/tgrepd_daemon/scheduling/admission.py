"""Bounds the memory and threads that requests hold, however many clients ask and however slowly they read.

A request on a thread passes through up to three stages, each with limited room. One that finds the next
stage full is dropped before it has sent anything, and waits, holding nothing, to be run again.

1. Beginning: its first milliseconds of work. Most requests end here. Those that have had no try on the event
   loop are `arriving`, and do not wait behind those that proved too slow for it.
2. Working: it has turned out to be long.
3. Sending: it has a large answer, which takes room until its client has read it.
"""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Protocol

# An answer up to this size takes no room, since the socket's own buffer holds it.
SMALL_ANSWER_BYTES = 1 << 16
# What a search holds while it works, and what it holds once its pieces queue for a slow client.
WORKING_BYTES, STREAM_BYTES = 2 << 20, 8 << 20
MOST_BEGINNING = 2
# While others wait to send, a client that has read nothing for this long is cut off.
PATIENCE_SECONDS = 3.0
# When no long search has ended for this long, one more is let in, so that endless ones block nobody.
_OVERDRAW_SECONDS = 0.25
_POLL_SECONDS = 0.02


class Request(Protocol):
    def begin(self) -> None: ...
    def is_beginning(self) -> bool: ...
    def is_working(self) -> bool: ...
    def is_sending(self) -> bool: ...
    def is_moot(self) -> bool:
        """Cancelled or past its deadline, so that running it costs nothing."""

    def stalled_seconds(self) -> float: ...
    def cut_off(self) -> None: ...


class Stage:
    """A request takes its room, in bytes, for as long as `is_inside` says."""

    def __init__(self, room: int, usual_size: int, is_inside: Callable[[Request], bool]) -> None:
        self._room, self._usual_size, self._is_inside = room, usual_size, is_inside
        self._sizes: dict[Request, int] = {}
        self._lock = threading.Lock()
        self._newest_next = False
        self.waiting: deque[Request] = deque()
        self.last_entered = 0.0

    def inside(self) -> dict[Request, int]:
        with self._lock:
            return {each: size for each, size in self._sizes.items() if self._is_inside(each)}

    def is_overfull(self) -> bool:
        return len(sizes := self.inside()) > 1 and sum(sizes.values()) > self._room

    def enter(self, request: Request, size: int | None = None, *, regardless: bool = False) -> bool:
        """Any thread may call this. A request that is inside may always change its size."""
        size = size or self._usual_size
        with self._lock:
            sizes = self._sizes = {each: held for each, held in self._sizes.items() if self._is_inside(each)}
            if (
                entered := regardless
                or request in sizes
                or not sizes
                or sum(sizes.values()) + size <= self._room
            ):
                sizes[request], self.last_entered = size, time.monotonic()
            return entered

    def leave(self, request: Request) -> None:
        with self._lock:
            self._sizes.pop(request, None)

    def let_in(self, *, regardless: bool = False) -> bool:
        """The newest and the oldest in turn: a newcomer passes a crowd, and none waits for ever."""
        if not self.waiting or not self.enter(self.waiting[-self._newest_next], regardless=regardless):
            return False
        request = self.waiting.pop() if self._newest_next else self.waiting.popleft()
        self._newest_next = not self._newest_next
        request.begin()
        return True


class Admission:
    """Only the event loop calls these methods."""

    def __init__(self, budget_bytes: int) -> None:
        self.arriving, self.beginning = (
            Stage(MOST_BEGINNING * WORKING_BYTES, WORKING_BYTES, lambda each: each.is_beginning())
            for _ in range(2)
        )
        self.working = Stage(
            max(budget_bytes // 4, 4 * WORKING_BYTES), WORKING_BYTES, lambda each: each.is_working()
        )
        # Half a stream's room stays free of streams, for answers of a moderate size.
        room = max(budget_bytes // 2 // STREAM_BYTES, 2) * STREAM_BYTES + STREAM_BYTES // 2
        self.sending = Stage(room, STREAM_BYTES, lambda each: each.is_sending())
        self._stages = self.sending, self.working, self.arriving, self.beginning
        self._timer: asyncio.TimerHandle | None = None

    def enqueue(self, request: Request, stage: Stage) -> None:
        for each in self._stages:
            each.leave(request)
        stage.waiting.append(request)
        self.advance()

    def advance(self) -> None:
        for stage in self._stages:
            while stage.let_in():
                pass
        is_crowded = any(stage.waiting for stage in self._stages) or self.sending.is_overfull()
        if is_crowded and self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_POLL_SECONDS, self._relieve)

    def _relieve(self) -> None:
        self._timer = None
        for stage in self._stages:
            for request in [each for each in stage.waiting if each.is_moot()]:
                stage.waiting.remove(request)
                request.begin()
        if self.sending.waiting or self.sending.is_overfull():
            longest = max(self.sending.inside(), key=lambda each: each.stalled_seconds(), default=None)
            if longest and longest.stalled_seconds() > PATIENCE_SECONDS:
                longest.cut_off()
        if time.monotonic() - self.working.last_entered > _OVERDRAW_SECONDS:
            self.working.let_in(regardless=True)
        self.advance()
