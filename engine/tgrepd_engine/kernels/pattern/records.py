"""How kernels reach the records of `layout`."""

from tgrepd_engine.kernels.machine import records_of
from tgrepd_engine.kernels.pattern import layout

arm_at = records_of(layout.Arm)
behind_at = records_of(layout.Behind)
cache_at = records_of(layout.DfaCache)
class_at = records_of(layout.CharClass)
clause_at = records_of(layout.Clause)
link_at = records_of(layout.Link)
matching_at = records_of(layout.Matching)
outline_at = records_of(layout.Outline)
part_at = records_of(layout.Part)
nfa_at = records_of(layout.Nfa)
query_at = records_of(layout.Query)
state_at = records_of(layout.State)
step_at = records_of(layout.Step)
