"""`serve.log`: a JSON object a line, rotated by size."""

import io
import os
import traceback
from contextlib import suppress
from typing import Any, BinaryIO, cast

import structlog
from structlog import processors
from structlog.typing import ExcInfo, FilteringBoundLogger

from tgrepd_protocol.framing import encode

MAX_LOG_BYTES = 4 << 20


class _RotatingFile(io.FileIO):
    """The standard library's handler would cost each search five more system calls."""

    def __init__(self, path: str) -> None:
        super().__init__(path, "a", opener=lambda name, flags: os.open(name, flags | os.O_NOFOLLOW, 0o600))
        self._path, self._size = path, self.tell()

    def write(self, line: Any) -> int:
        # A full disk must not fail a search.
        with suppress(OSError):
            if self._size + len(line) > MAX_LOG_BYTES:
                with suppress(FileNotFoundError):
                    os.rename(self._path, f"{self._path}.1")
                with _RotatingFile(self._path) as empty:
                    os.dup2(empty.fileno(), self.fileno(), inheritable=False)
                self._size = 0
            self._size += super().write(line)
        return len(line)


def _where_it_happened(failure: ExcInfo) -> list[str]:
    """Without the exception's message, which may quote a pattern or a file."""
    kind, _, trace = failure
    return [*(f"{at.filename}:{at.lineno} {at.name}" for at in traceback.extract_tb(trace)), kind.__name__]


def open_log(path: str) -> FilteringBoundLogger:
    log: FilteringBoundLogger = structlog.wrap_logger(
        structlog.BytesLogger(cast(BinaryIO, _RotatingFile(path))),
        [
            processors.add_log_level,
            processors.TimeStamper("iso"),
            processors.ExceptionRenderer(cast(Any, _where_it_happened)),
            processors.JSONRenderer(lambda event, default: encode(event, default)),
        ],
        structlog.make_filtering_bound_logger("info"),
    ).bind()
    return log
