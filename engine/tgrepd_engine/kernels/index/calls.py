"""The entry points of this package. Each is described where its kernel is written."""

from tgrepd_engine.kernels.boundary import Address, entry
from tgrepd_engine.kernels.files.layout import Names
from tgrepd_engine.kernels.index.layout import Build, Segment
from tgrepd_engine.kernels.layout import Scratch
from tgrepd_engine.kernels.pattern.layout import Query


@entry
def index_files(build: Build, first: int, count: int, /) -> int: ...
@entry
def pack_segment(
    source: Segment, target: Segment, names: Names, largest: int, room: int, scratch: Scratch, /
) -> int: ...
@entry
def find_candidates(
    query: Query,
    segments: Address,
    segment_count: int,
    low: int,
    high: int,
    selected: bytes,
    work: Address,
    units: Address,
    room: int,
    /,
) -> int: ...
