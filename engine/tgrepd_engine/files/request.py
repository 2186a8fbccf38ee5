"""A request's scope, resolved against a root, and the one way to open the files that it selects."""

import errno
import os
import stat
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from tgrepd_engine.files.filters import Filters
from tgrepd_engine.files.paths import encode, lies_in, quoted, with_slash
from tgrepd_engine.files.problems import Problems
from tgrepd_engine.files.root import Root
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.runtime.os_errors import describe
from tgrepd_protocol.errors import OutsideRoot
from tgrepd_protocol.search import Scope


class Start(NamedTuple):
    """A path that the caller named. A directory's `shown` is the prefix of everything beneath it."""

    shown: bytes
    real: bytes
    mode: int

    @property
    def is_directory(self) -> bool:
        return stat.S_ISDIR(self.mode)


class Request:
    """The whole scope is checked at once, so that a refusal comes before any output. `cwd` is a real path.

    In a `guarded` request, some files must not be seen. Any name may turn into a link to one of those at any
    moment, so it is opened by the real path that was checked, and only if that still holds no link.
    """

    def __init__(self, root: Root, scope: Scope, problems: Problems, job: Job) -> None:
        if root.no_ignore:
            scope = replace(scope, no_ignore=True)
        if (largest := root.max_filesize) is not None:
            asked = scope.max_filesize
            scope = replace(scope, max_filesize=largest if asked is None else min(asked, largest))
        job.spend(costs.SCOPE_ARGUMENT * len(scope.paths + scope.glob + scope.iglob + scope.deny) // 2)
        self.root, self.scope, self.problems, self.job = root, scope, problems, job
        self.filters = Filters(scope)
        self.guarded = root.confined or bool(scope.deny)
        self.cwd = root.real(root.root, encode(scope.cwd)) if scope.cwd else root.root
        for name in map(encode, scope.ignore_file):
            path = os.path.normpath(os.path.join(self.cwd, name))
            if root.confined and (path.startswith((b"/dev/", b"/proc/")) or not os.path.isfile(path)):
                raise OutsideRoot(f"{quoted(name)} is not a file that the daemon can read")
        self.starts: list[Start] = []
        missing = []
        for shown in map(encode, scope.paths or ("",)):
            try:
                self._add_start(shown)
            except OSError as error:
                missing.append((shown or b".", describe(error)))
        for shown, message in missing:
            problems.failed(shown, message)

    def open(self, shown: bytes, explicit: bool) -> int:
        """The descriptor of a selected file. One that has become a link is not found. Raises OSError."""
        # A listed file may have become a FIFO, and opening that would block.
        flags = os.O_RDONLY if explicit and not self.root.confined else os.O_NONBLOCK
        if not self.guarded:
            return os.open(os.path.join(self.cwd, shown), flags)
        from tgrepd_platform.opening import open_without_links

        real = self._reals[shown] if explicit else self._beneath_start(shown)
        if self.scope.follow and not explicit:
            real = self.root.respelled(os.path.realpath(real))
            is_outside = self.root.confined and not lies_in(real, self.root.base)
            if is_outside or self.root.withholds(real, False, self.filters):
                raise _not_found(shown)
        try:
            return open_without_links(real, flags)
        except OSError as error:
            raise _not_found(shown) if error.errno == errno.ELOOP else error from None

    def _add_start(self, shown: bytes) -> None:
        root = self.root
        real = root.real(self.cwd, shown)
        if self.guarded:
            real = root.respelled(real)
            root.require_real_inside(real)
        mode = os.stat(os.path.join(self.cwd, shown) if shown or not self.scope.paths else b"").st_mode
        is_directory = stat.S_ISDIR(mode)
        if root.confined and not (is_directory or stat.S_ISREG(mode)):
            raise OutsideRoot(f"{quoted(shown)} is not a regular file")
        if not root.withholds(real, is_directory, self.filters):
            self.starts.append(Start(with_slash(shown) if is_directory else shown, real, mode))

    @cached_property
    def _reals(self) -> dict[bytes, bytes]:
        return {start.shown: start.real for start in self.starts}

    @cached_property
    def _prefix_lengths(self) -> list[int]:
        return sorted({len(start.shown) for start in self.starts if start.is_directory}, reverse=True)

    def _beneath_start(self, shown: bytes) -> bytes:
        for length in self._prefix_lengths:
            if (prefix := shown[:length]) in self._reals and prefix[-1:] in b"/":
                return with_slash(self._reals[prefix]) + shown[length:]
        raise _not_found(shown)


def _not_found(path: bytes) -> OSError:
    return FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
