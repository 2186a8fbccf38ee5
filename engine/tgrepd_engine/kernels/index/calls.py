"""The entry points of this package. Each is described where its kernel is written."""

from tgrepd_engine.kernels.boundary import Address, entry
from tgrepd_engine.kernels.files.layout import Names
from tgrepd_engine.kernels.index.layout import Build, Reader, Segment
from tgrepd_engine.kernels.pattern.layout import Query


@entry
def read_pieces(reader: Reader, /) -> int: ...
@entry
def sign_pieces(build: Build, pieces: Address, first: int, count: int, /) -> int: ...
@entry
def pack_pieces(segment: Segment, pieces: Address, count: int, used: int, room: int, /) -> int: ...
@entry
def hash_names(names: Names, count: int, target: Address, /) -> int: ...
@entry
def chain_files(
    documents: Address, count: int, firsts: Address, lasts: Address, nexts: Address, /
) -> int: ...
@entry
def find_candidates(
    query: Query,
    segments: Address,
    segment_count: int,
    low: int,
    high: int,
    selected: bytes,
    path: Address,
    work: Address,
    units: Address,
    room: int,
    /,
) -> int: ...
@entry
def list_unindexed(
    documents: Address,
    document_flags: Address,
    flags: int,
    low: int,
    high: int,
    selected: bytes,
    units: Address,
    room: int,
    /,
) -> int: ...
@entry
def sort_units(units: Address, count: int, spare: Address, /) -> int: ...
