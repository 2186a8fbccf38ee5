"""How kernels reach the records of `layout`."""

from tgrepd_engine.kernels.files import layout
from tgrepd_engine.kernels.machine import records_of

columns_at = records_of(layout.Columns)
names_at = records_of(layout.Names)
status_at = records_of(layout.Status)
