"""How kernels reach the records of `layout`."""

from tgrepd_engine.kernels.machine import records_of
from tgrepd_engine.kernels.search import layout

found_at = records_of(layout.Found)
line_at = records_of(layout.Line)
