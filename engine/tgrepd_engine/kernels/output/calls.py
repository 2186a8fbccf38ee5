"""The entry point of this package. It is described in `format.py`."""

from tgrepd_engine.kernels.boundary import Address, entry
from tgrepd_engine.kernels.output.layout import Printer


@entry
def write_hits(
    printer: Printer, files: Address, file_count: int, lines: Address, first: int, stop: int, /
) -> int: ...
