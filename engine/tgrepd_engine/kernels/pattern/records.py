"""How kernels reach the records of `layout`."""

from tgrepd_engine.kernels.machine import records_of
from tgrepd_engine.kernels.pattern import layout

arm_at = records_of(layout.Arm)
clause_at = records_of(layout.Clause)
matching_at = records_of(layout.Matching)
outline_at = records_of(layout.Outline)
query_at = records_of(layout.Query)
step_at = records_of(layout.Step)
