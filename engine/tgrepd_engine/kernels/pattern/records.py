"""How kernels reach the records of `layout`."""

from tgrepd_engine.kernels.machine import records_of
from tgrepd_engine.kernels.pattern import layout

arm_at = records_of(layout.Arm)
behind_at = records_of(layout.Behind)
cache_at = records_of(layout.Cache)
class_at = records_of(layout.CharClass)
clause_at = records_of(layout.Clause)
edge_at = records_of(layout.Edge)
matching_at = records_of(layout.Matching)
outline_at = records_of(layout.Outline)
part_at = records_of(layout.Part)
program_at = records_of(layout.Program)
query_at = records_of(layout.Query)
state_at = records_of(layout.State)
step_at = records_of(layout.Step)
