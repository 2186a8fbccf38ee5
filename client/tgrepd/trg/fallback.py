"""`trg` without a daemon's answer: the same command, run in this process over a walk."""

import os
from collections import deque

from tgrepd.library.fallback import source_options
from tgrepd.library.spawn import start_in_background
from tgrepd.trg import Invocation, write_all
from tgrepd_engine.files.problems import Problems
from tgrepd_engine.ripgrep.options import Options
from tgrepd_engine.ripgrep.run import ERROR, Caller, run
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.snapshot import Request, Snapshot
from tgrepd_protocol.errors import Cancelled, TgrepdError
from tgrepd_protocol.index_path import require_dedicated
from tgrepd_protocol.search import Scope
from tgrepd_protocol.settings import load_settings


class _Diverged(Cancelled):
    def __init__(self) -> None:
        super().__init__("the daemon stopped in mid-answer and a rescan differs, so the output is incomplete")


class _Resumer:
    """Skips what a daemon printed before it died, having checked that the rescan would print the same."""

    def __init__(self, descriptor: int, shown: list[tuple[int, int]]) -> None:
        self._descriptor = descriptor
        self._held = b""
        self.unconfirmed = deque(piece for piece in shown if piece[0])

    def write(self, data: bytes) -> None:
        data, start = self._held + data, 0
        while self.unconfirmed and len(data) - start >= self.unconfirmed[0][0]:
            length, digest = self.unconfirmed.popleft()
            if hash(data[start : start + length]) != digest:
                raise _Diverged
            start += length
        self._held = data[start:] if self.unconfirmed else b""
        if not self.unconfirmed:
            write_all(self._descriptor, data[start:])


def _complain(message: str) -> None:
    write_all(2, f"trg: {message}\n".encode(errors="replace"))


class _StartingSnapshot(Snapshot):
    """Starts the daemon once it is plain that one would have helped: not for `--help`, a pipe or a typo."""

    may_start = False

    def resolve(self, scope: Scope, problems: Problems, job: Job) -> Request:
        options = []
        if isinstance(scope, Options) and scope.index_path:
            self._state = os.path.realpath(os.fsencode(scope.index_path))
            require_dedicated(os.fsdecode(self._state))
            options.append(f"--index-path={os.fsdecode(self._state)}")
        request = super().resolve(scope, problems, job)
        in_root = any((start.real + b"/").startswith(self.base) for start in request.starts)
        if self.may_start and in_root and not scope.no_index:
            self.may_start = False
            if problem := start_in_background(os.fsdecode(self.root), options):
                _complain(problem)
        return request


def run_here(
    invocation: Invocation, root: str | None, shown: dict[int, list[tuple[int, int]]], *, may_start: bool
) -> int:
    caller = Caller(
        cwd=invocation.cwd,
        env=invocation.env,
        tty=invocation.tty,
        stdin_readable=invocation.stdin_readable,
        stdin=0,
        output_file=invocation.output_file,
    )
    streams = {descriptor: _Resumer(descriptor, pieces) for descriptor, pieces in shown.items()}
    try:
        if root is None:
            source = Snapshot(os.fsencode(invocation.cwd))
        else:
            settings = load_settings()
            source = _StartingSnapshot(os.fsencode(root), **source_options(root, settings))
            source.may_start = may_start and settings.autostart
        code = run(invocation.argv, caller, source, Job(), lambda fd, data: streams[fd].write(data))
        if any(stream.unconfirmed for stream in streams.values()):
            raise _Diverged
    except TgrepdError as error:
        _complain(str(error))
        return ERROR
    return code
