"""The entry points of this package. They are described in `sift.py`."""

from tgrepd_engine.kernels.boundary import Address, entry
from tgrepd_engine.kernels.layout import Scratch
from tgrepd_engine.kernels.pattern.layout import Matching
from tgrepd_engine.kernels.search.layout import Batch, Task, Terms


@entry
def probe_part(
    terms: Terms, task: Task, matching: Matching, marks: Address, scratch: Scratch, stop: int, /
) -> int: ...


@entry
def sift(terms: Terms, task: Task, matching: Matching, batch: Batch, scratch: Scratch, /) -> int: ...
