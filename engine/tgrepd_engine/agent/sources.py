"""Lets `symbols` read the files of a call, under the same confinement and `deny` as its search."""

import os

from tgrepd_engine.agent.target import Target
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.symbols.source import Source, Sources
from tgrepd_engine.symbols.symbol import Symbol
from tgrepd_platform.opening import open_without_links
from tgrepd_protocol.search import Row

# What one grep may parse. An excerpt is about a thousandth of it.
GREP_ALLOWANCE = 256 << 10


class TargetSources(Sources):
    """Paths are relative to the root, as results come."""

    def __init__(self, target: Target, job: Job, allowance: int = GREP_ALLOWANCE) -> None:
        super().__init__(self._read_file, job, allowance)
        self._target = target

    def around(self, file: str, row: Row) -> tuple[Source, list[Symbol]] | None:
        """The symbols that hold a matching line. None if that is not known, or the file has changed since."""
        source = self.get(file)
        if not source or source.lines.line(row.line).decode(errors="replace") != row.content:
            return None
        symbols = source.around(row.line)
        return None if symbols is None else (source, symbols)

    def _read_file(self, path: str, largest: int) -> bytes | None:
        try:
            descriptor = open_without_links(self._target.snapshot.base + os.fsencode(path), os.O_NONBLOCK)
            try:
                size = os.fstat(descriptor).st_size
                return os.read(descriptor, size) if size <= largest else None
            finally:
                os.close(descriptor)
        except OSError:
            return None
