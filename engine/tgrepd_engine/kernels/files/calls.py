"""The entry points of this package. Each is described where its kernel is written."""

from tgrepd_engine.kernels.boundary import Address, entry
from tgrepd_engine.kernels.files.layout import Columns, Names


@entry
def stat_files(
    names: Names,
    positions: Address,
    first: int,
    count: int,
    follow: bool,
    now: int,
    path: Address,
    statuses: Address,
    /,
) -> int: ...
@entry
def compare_stamps(
    names: Names,
    columns: Columns,
    positions: bytes,
    count: int,
    since: int,
    ticket: int,
    now: int,
    path: Address,
    target: Address,
    /,
) -> int: ...


@entry
def gather_names(
    names: Names,
    positions: Address,
    count: int,
    prefix: bytes,
    prefix_length: int,
    cut: int,
    target: Address,
    room: int,
    /,
) -> int: ...
@entry
def bisect_names(names: Names, count: int, key: bytes, key_length: int, /) -> int: ...
@entry
def select_files(
    columns: Columns,
    low: int,
    high: int,
    admits: bytes,
    marks: bytes,
    cases: bytes | None,
    depth: int,
    size: int,
    target: Address,
    /,
) -> int: ...
