"""One thread searches a file, so a large one's start is first looked through on every core."""

from functools import partial

from tgrepd_engine.kernels.scratch import Scratch
from tgrepd_engine.kernels.search.calls import probe_part
from tgrepd_engine.kernels.search.layout import PART_BYTES, Task, Terms
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.runtime.threads import SEARCHING, in_order
from tgrepd_engine.search.batch import Batch
from tgrepd_engine.search.query import Query


def skip_to_first_match(terms: Terms, task: Task, query: Query, job: Job, owner: object) -> None:
    """Move a task that has just opened a file on to the last part before the first that may match.

    That part has the context. `owner` keeps the terms alive for any probe that outlasts this.
    """
    job.spend(costs.UNBOUNDED)
    opened = bytes(task)

    def probe(start: int, _: object) -> tuple[Task, int]:
        part = Task.from_buffer_copy(opened)
        part.offset = start
        with Batch.borrow() as batch, Scratch.borrow() as scratch, query.matching() as matching:
            stop = start + PART_BYTES
            return part, probe_part(terms, part, matching.record, batch.record.marks, scratch.record, stop)

    starts, number = range(0, task.size, PART_BYTES), 1
    probes = in_order((partial(probe, start, owner) for start in starts), SEARCHING, job.share_of)
    for start, (part, line_count) in zip(starts, probes, strict=True):
        job.check()
        if line_count < 0:
            return
        task.text_start, task.look_ahead = (
            task.text_start or part.text_start,
            max(task.look_ahead, part.look_ahead),
        )
        if start and line_count > terms.before + 1:
            task.offset, task.clean_to, task.number = start, start, number
        number += line_count
