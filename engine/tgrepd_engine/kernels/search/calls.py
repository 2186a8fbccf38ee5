"""The entry point of this package. It is described in `sift.py`."""

from tgrepd_engine.kernels.boundary import entry
from tgrepd_engine.kernels.layout import Scratch
from tgrepd_engine.kernels.pattern.layout import Matching
from tgrepd_engine.kernels.search.layout import Batch, Task, Terms


@entry
def sift(terms: Terms, task: Task, matching: Matching, batch: Batch, scratch: Scratch, /) -> int: ...
