"""How kernels reach the records of `layout`."""

from typing import NamedTuple

from tgrepd_engine.kernels.machine import Record, records_of
from tgrepd_engine.kernels.search import layout

batch_at = records_of(layout.Batch)
file_at = records_of(layout.File)
line_at = records_of(layout.Line)
span_at = records_of(layout.Span)
task_at = records_of(layout.Task)
terms_at = records_of(layout.Terms)


class Run(NamedTuple):
    """What one call of `sift` works with."""

    terms: Record
    task: Record
    matching: Record
    batch: Record
    scratch: Record
