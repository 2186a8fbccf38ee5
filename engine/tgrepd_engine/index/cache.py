"""A segment's text, compressed in one daemon's memory. It is never written to disk."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tgrepd_engine.index.segment import Segment, ids_of
from tgrepd_engine.kernels.index import layout
from tgrepd_engine.kernels.index.calls import pack_pieces
from tgrepd_platform.memory import Array, address, allocate, release_after


class CachedText(NamedTuple):
    """`packed` and `starts` are as in `layout.Segment`. `offered` marks the documents that were tried."""

    packed: Array
    starts: Array
    offered: Array

    @property
    def nbytes(self) -> int:
        return self.packed.nbytes + self.starts.nbytes


def cache_text(
    segment: Segment, offered: Array, readings: Iterable[tuple[Array, Array]], room: int
) -> CachedText:
    """`readings` are the pieces and ids of one file for each offered document, in order.

    A file's text is taken only if it has its document's id, since other files are answered from it too.
    The result takes at most `room` bytes.
    """
    starts = np.zeros(len(segment.blocks) + 1, np.int64)
    packed = allocate(room - starts.nbytes, huge=True)
    record, numbers = segment.record(), np.flatnonzero(offered)
    record.packed, record.packed_starts = address(packed), address(starts)
    used = 0
    for pieces, ids in readings:
        pieces["document"] = numbers[pieces["position"]]
        is_whole = (pieces["outcome"] == layout.LAST) & (pieces["offset"] == 0)
        same = pieces[is_whole & (ids == ids_of(segment.documents)[pieces["document"]])]
        used = pack_pieces(record, address(same), len(same), used, len(packed))
    return CachedText(release_after(packed, used), starts.cumsum(), offered)
