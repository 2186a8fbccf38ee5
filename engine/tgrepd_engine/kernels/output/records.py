"""How kernels reach the records of `layout`."""

from tgrepd_engine.kernels.machine import records_of
from tgrepd_engine.kernels.output import layout

rows_at = records_of(layout.Rows)
