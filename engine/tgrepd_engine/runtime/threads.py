"""Runs a stream of tasks on several cores and hands back their results in order.

The caller is one of the workers: rather than wait, it runs the next task that nobody has begun. So a short
job never queues behind a long one, and it pays for no thread's waking unless that thread helps.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

from tgrepd_engine.runtime.cores import CORES

Result = TypeVar("Result")

# So many tasks a core may be done and waiting for the consumer, which bounds memory.
TASKS_AHEAD = 3


class Task(Generic[Result]):
    def __init__(self, function: Callable[[], Result]) -> None:
        self._function = function
        self._error: BaseException | None = None
        self.claimed, self.unfinished = threading.Lock(), threading.Lock()
        self.unfinished.acquire()

    def run(self) -> bool:
        """False if another thread has claimed it."""
        if not self.claimed.acquire(blocking=False):
            return False
        try:
            self._result = self._function()
        except BaseException as error:
            self._error = error
        self.unfinished.release()
        return True

    def result(self) -> Result:
        self.unfinished.acquire()
        try:
            if self._error:
                raise self._error
        finally:
            # Its traceback refers to this task, and would keep both alive until a collection.
            self._error = None
        return self._result


class Pool:
    """One thread fewer than there are cores, started on first use."""

    def __init__(self) -> None:
        self._tasks: SimpleQueue[Task[Any]] = SimpleQueue()
        self._unstarted = threading.Lock()

    def offer(self, task: Task[Any]) -> None:
        if self._unstarted.acquire(blocking=False):
            for _ in range(CORES - 1):
                threading.Thread(target=self._help, daemon=True).start()
        self._tasks.put(task)

    def _help(self) -> None:
        while True:
            self._tasks.get().run()


# Apart, so that indexing never takes a search's helpers.
SEARCHING, INDEXING = Pool(), Pool()


def in_order(
    functions: Iterable[Callable[[], Result]], pool: Pool, most_threads: Callable[[int], int]
) -> Iterator[Result]:
    """`most_threads` says how many of so many cores to use, and may change its mind."""
    remaining = map(Task, functions)
    queued: deque[Task[Result]] = deque()
    try:
        while True:
            threads = most_threads(CORES)
            ahead = TASKS_AHEAD * threads if threads == CORES > 1 else threads
            # A few at a time, since no thread can begin while this one makes tasks.
            for task in islice(remaining, max(0, min(ahead - len(queued), threads + 1))):
                if queued:
                    pool.offer(task)
                queued.append(task)
            if not queued:
                return
            if not (queued[0].unfinished.locked() and any(map(Task.run, queued))):
                yield queued.popleft().result()
    finally:
        for task in queued:
            task.claimed.acquire(blocking=False)


@contextmanager
def meanwhile(functions: Iterable[Callable[[], object]], pool: Pool | None) -> Iterator[None]:
    """The pool may run these during the block. What it leaves, the caller runs afterwards."""
    tasks = list(map(Task, functions))
    try:
        if pool:
            for task in tasks:
                pool.offer(task)
        yield
        for task in tasks:
            task.run()
        for task in tasks:
            task.result()
    finally:
        for task in tasks:
            task.claimed.acquire(blocking=False)
