"""`serve.log`: a JSON object a line, rotated by size."""

import os
import sys
import threading
import traceback
from contextlib import suppress

import structlog
from structlog.typing import EventDict, FilteringBoundLogger, Processor

from tgrepd_daemon.lifecycle.state import Directory
from tgrepd_protocol.discovery import LOG
from tgrepd_protocol.framing import encode

MAX_LOG_BYTES = 4 << 20


class _RotatingFile:
    """Unlike the standard handler, this follows no link and costs one system call a line."""

    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._lock = threading.Lock()
        self._descriptor = self._open()

    def _open(self) -> int:
        descriptor = self._directory.open(LOG, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self._size = os.fstat(descriptor).st_size
        return descriptor

    def write(self, line: bytes) -> None:
        # A full disk must not fail a search.
        with self._lock, suppress(OSError):
            if self._size + len(line) > MAX_LOG_BYTES:
                with suppress(FileNotFoundError):
                    self._directory.rename(LOG, f"{LOG}.1")
                full, self._descriptor = self._descriptor, self._open()
                os.close(full)
            self._size += os.write(self._descriptor, line)

    debug = info = warning = error = critical = exception = write


def _render(_logger: object, _level: str, event: EventDict) -> bytes:
    cause = event.pop("exc_info", None)
    if error := sys.exception() if cause is True else cause:
        # Only where it happened: an exception's message may quote a pattern or a file.
        frames = traceback.extract_tb(error.__traceback__)
        event["traceback"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        event["error"] = type(error).__name__
    plain = (str, int, float, type(None), list, tuple)
    return (
        encode({key: value if isinstance(value, plain) else str(value) for key, value in event.items()})
        + b"\n"
    )


def open_log(directory: Directory) -> FilteringBoundLogger:
    processors: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        _render,
    ]
    log: FilteringBoundLogger = structlog.wrap_logger(
        _RotatingFile(directory), processors, structlog.make_filtering_bound_logger("info")
    ).bind()
    return log
