"""`trg` without a daemon's answer: the same command, run in this process over a walk."""

import os
from collections import deque

from tgrepd.library.scanning import scanning_snapshot
from tgrepd.trg.invocation import Invocation, write_all
from tgrepd.trg.relay import Piece, Shown
from tgrepd_engine.ripgrep.run import Caller, run
from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.errors import Cancelled
from tgrepd_protocol.settings import Settings, load_settings


class _Diverged(Cancelled):
    def __init__(self) -> None:
        super().__init__("the daemon stopped in mid-answer and a rescan differs, so the output is incomplete")


class _Resumer:
    """Skips what a daemon printed before it died, having checked that the rescan would print the same."""

    def __init__(self, descriptor: int, shown: list[Piece]) -> None:
        self._descriptor = descriptor
        self._held = b""
        self.unconfirmed = deque(piece for piece in shown if piece.written)

    def write(self, data: bytes) -> None:
        data, start = self._held + data, 0
        while self.unconfirmed and len(data) - start >= self.unconfirmed[0].length:
            from xxhash import xxh3_64_hexdigest

            piece = self.unconfirmed.popleft()
            if xxh3_64_hexdigest(data[start : start + piece.length]) != piece.digest:
                raise _Diverged
            start += piece.written
        self._held = data[start:] if self.unconfirmed else b""
        if not self.unconfirmed:
            write_all(self._descriptor, data[start:])


def run_here(invocation: Invocation, shown: Shown) -> int:
    caller = Caller(
        cwd=invocation.cwd,
        env=invocation.env,
        tty=invocation.tty,
        stdin_readable=invocation.stdin_readable,
        stdin=0,
        stdin_content=invocation.stdin_content,
        output_file=invocation.output_file,
        program=invocation.program,
    )
    streams = {descriptor: _Resumer(descriptor, pieces) for descriptor, pieces in shown.items()}
    root, named = invocation.root, invocation.arguments.flags.get("index-path")
    settings = load_settings({"index_path": os.path.realpath(named)} if named else {}) if root else Settings()
    source = scanning_snapshot(root or invocation.cwd, settings)
    code = run(invocation.argv, caller, source, Job(), lambda fd, data: streams[fd].write(data))
    if any(stream.unconfirmed for stream in streams.values()):
        raise _Diverged
    return code
