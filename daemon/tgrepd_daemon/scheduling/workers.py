"""A thread for every request in flight, so that none queues behind a long one.

`ThreadPoolExecutor.submit` waits for each new thread to run, under a lock that all executors share. On a
busy daemon that stalls the event loop for tens of milliseconds.
"""

import _thread
from collections.abc import Callable
from queue import SimpleQueue

_MAX_IDLE = 8


class Workers:
    """Only the event loop calls these methods."""

    def __init__(self) -> None:
        self._tasks: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._idle = 0

    def begin(self, task: Callable[[], None]) -> None:
        """Raises RuntimeError if the system has no thread to give."""
        if self._idle:
            self._idle -= 1
        else:
            _thread.start_new_thread(self._serve, ())
        self._tasks.put(task)

    def ended(self) -> None:
        """Called once for each task."""
        if self._idle < _MAX_IDLE:
            self._idle += 1
        else:
            self._tasks.put(None)

    def _serve(self) -> None:
        while task := self._tasks.get():
            task()
            del task  # Or it would keep its answer alive while we wait.
