"""The entry points of this package. Each is described where its kernel is written."""

from tgrepd_engine.kernels.boundary import Address, entry
from tgrepd_engine.kernels.files.layout import Names
from tgrepd_engine.kernels.layout import Scratch
from tgrepd_engine.kernels.pattern.layout import Query


@entry
def sift(
    query: Query,
    segments: Address,
    names: Names,
    units: bytes,
    at: int,
    stop: int,
    keep: int,
    scratch: Scratch,
    /,
) -> int: ...
@entry
def widen(
    query: Query, segments: Address, names: Names, units: bytes, sifted: Scratch, scratch: Scratch, /
) -> int: ...
