"""The entry points of this package. Each is described where its kernel is written."""

from tgrepd_engine.kernels.boundary import Address, entry
from tgrepd_engine.kernels.files.layout import Names
from tgrepd_engine.kernels.layout import Scratch
from tgrepd_engine.kernels.output.layout import Rows
from tgrepd_engine.kernels.pattern.layout import Query


@entry
def render(
    scratch: Scratch,
    first: int,
    stop: int,
    names: Names,
    prefix: bytes,
    prefix_length: int,
    cut: int,
    style: int,
    target: Address,
    /,
) -> int: ...
@entry
def write_rows(
    rows: Rows, query: Query, lines: bytes, text: bytes, names: Names, prefix: bytes, target: Address, /
) -> int: ...
