"""The entry points of this package. Each is described where its kernel is written."""

from tgrepd_engine.kernels.boundary import Address, entry
from tgrepd_engine.kernels.pattern.layout import Matching, Query


@entry
def prepare_query(
    query: Query, outlines: bytes, steps: bytes, clauses: Address, weights: bytes, /
) -> int: ...
@entry
def mark_text(matching: Matching, text: Address, last: int, marks: Address, /) -> int: ...
@entry
def list_spans(matching: Matching, line: Address, length: int, target: Address, room: int, /) -> int: ...
@entry
def replace_span(
    matching: Matching, line: Address, length: int, start: int, end: int, target: Address, room: int, /
) -> int: ...
