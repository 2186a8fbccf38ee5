"""The entry points of this package. Each is described where its kernel is written."""

from tgrepd_engine.kernels.boundary import Address, entry
from tgrepd_engine.kernels.pattern.layout import Query


@entry
def prepare_query(
    query: Query, outlines: bytes, steps: bytes, clauses: Address, weights: bytes, /
) -> int: ...
