"""Lets `symbols` read the files of a call, under the same confinement and `deny` as its search."""

import os
from functools import cached_property

from tgrepd_engine.agent.target import Target
from tgrepd_engine.files.problems import Problems
from tgrepd_engine.files.request import Request
from tgrepd_engine.output.rows import PlacedRow
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.symbols.source import Source, Sources
from tgrepd_engine.symbols.symbol import Symbol
from tgrepd_protocol.search import Scope

# What one grep may parse. An excerpt takes about 100 bytes of it.
GREP_ALLOWANCE = 256 << 10


class TargetSources(Sources):
    """Paths are those of the call's results, relative to the root."""

    def __init__(self, target: Target, job: Job, allowance: int = GREP_ALLOWANCE) -> None:
        super().__init__(self._read_file, job, allowance)
        self._target = target

    def around(
        self, file: str, row: PlacedRow, *, one_liners: bool = True
    ) -> tuple[Source, list[Symbol]] | None:
        """The symbols that hold a matching line. None if that is not known, or the file has changed since."""
        source = self.get(file)
        line = source.lines.line_at(row.offset, row.line).decode(errors="replace") if source else ""
        if not source or not (row.content in line if row.clipped else row.content == line):
            return None
        symbols = source.around(row.line, one_liners=one_liners)
        return None if symbols is None else (source, symbols)

    def _read_file(self, path: str, largest: int) -> bytes | None:
        try:
            descriptor = self._open_file(os.fsencode(path))
            try:
                size = os.fstat(descriptor).st_size
                return os.read(descriptor, size) if size <= largest else None
            finally:
                os.close(descriptor)
        except OSError:
            return None

    def _open_file(self, path: bytes) -> int:
        try:
            return self._without_links.open(path, False)
        except OSError:
            # The call may have named a link. Following it is slower, and checks where it leads.
            return self._request(follow=True).open(path, False)

    @cached_property
    def _without_links(self) -> Request:
        return self._request(follow=False)

    def _request(self, follow: bool) -> Request:
        return self._target.snapshot.resolve(
            Scope(deny=self._target.call.deny, follow=follow), Problems(), self.job
        )
