"""Runs a stream of tasks on several cores and hands back their results in order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

Result = TypeVar("Result")

# Past this many, the parts that hold the GIL leave nothing to gain.
MOST_THREADS = 8
CORES = min(
    MOST_THREADS, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
)
# Apart, so that a search never queues behind indexing.
SEARCHING = ThreadPoolExecutor(CORES, "search")
INDEXING = ThreadPoolExecutor(CORES, "index")


def in_order(
    tasks: Iterable[Callable[[], Result]], pool: ThreadPoolExecutor, threads: int | None
) -> Iterator[Result]:
    """Only a few tasks run ahead of the consumer, which bounds memory and shares the pool fairly.

    The caller runs a task itself if no worker has begun it, so a short job never waits behind a long one.
    """
    threads = min(threads or CORES, CORES)
    remaining = iter(tasks)
    if threads == 1:
        yield from (task() for task in remaining)
        return
    ahead = 2 * threads if threads == CORES else threads - 1
    queued: deque[tuple[Callable[[], Result], Future[Result] | None]] = deque()
    queued.extend((task, None) for task in islice(remaining, 1))
    try:
        while queued:
            queued.extend((task, pool.submit(task)) for task in islice(remaining, ahead + 1 - len(queued)))
            task, future = queued.popleft()
            yield task() if future is None or future.cancel() else future.result()
            queued.extend((task, pool.submit(task)) for task in islice(remaining, not queued))
    finally:
        for _, future in queued:
            if future:
                future.cancel()
