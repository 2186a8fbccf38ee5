"""How kernels reach the records of `layout`."""

from tgrepd_engine.kernels.index import layout
from tgrepd_engine.kernels.machine import records_of

block_at = records_of(layout.Block)
build_at = records_of(layout.Build)
document_at = records_of(layout.Document)
piece_at = records_of(layout.Piece)
reader_at = records_of(layout.Reader)
segment_at = records_of(layout.Segment)
unit_at = records_of(layout.Unit)
