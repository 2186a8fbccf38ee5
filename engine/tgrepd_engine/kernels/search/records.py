"""How kernels reach the records of `layout`."""

from tgrepd_engine.kernels.machine import records_of
from tgrepd_engine.kernels.search import layout

batch_at = records_of(layout.Batch)
file_at = records_of(layout.File)
line_at = records_of(layout.Line)
span_at = records_of(layout.Span)
task_at = records_of(layout.Task)
terms_at = records_of(layout.Terms)
