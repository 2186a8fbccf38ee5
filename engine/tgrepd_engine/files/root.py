"""The directory that requests are answered from, and what none of them may see."""

import os
from collections.abc import Iterable
from contextlib import suppress
from copy import copy
from typing import Self

from tgrepd_engine.files.aliases import folded
from tgrepd_engine.files.filters import Filters
from tgrepd_engine.files.globs import IGNORE, Listing, judge, parse_rules
from tgrepd_engine.files.paths import lies_in, quoted, with_slash
from tgrepd_protocol.errors import OutsideRoot


class Root:
    """A `confined` root refuses whatever resolves outside it. `state` is where a daemon keeps its files.

    The other arguments are the workspace's settings, which hold for every request.
    """

    def __init__(
        self,
        root: bytes,
        *,
        confined: bool = False,
        exclude: Iterable[str] = (),
        max_filesize: int | None = None,
        no_ignore: bool = False,
        state: bytes | None = None,
    ) -> None:
        self.root = os.path.realpath(root)
        self.base = self._workspace_base = with_slash(self.root)
        self.confined, self.max_filesize, self.no_ignore = confined, max_filesize, no_ignore
        self._exclude = parse_rules([directory.removeprefix("./").rstrip("/") + "/" for directory in exclude])
        self._state = state and os.path.realpath(state)

    def beneath(self, directory: bytes) -> Self:
        """The same files and settings, with a subdirectory as the root."""
        real = self.respelled(self.real(self.root, directory))
        self.require_real_inside(real)
        narrowed = copy(self)
        narrowed.root, narrowed.base = real, with_slash(real)
        return narrowed

    def real(self, directory: bytes, path: bytes) -> bytes:
        """Resolve `path` from a real directory."""
        if path in (b"", b".", directory):
            return directory
        # A plain way down from a directory that is real needs only its own steps checked, which is faster.
        real = self.root if path.startswith(self.base) else directory
        for name in path.removeprefix(self.base).rstrip(b"/").split(b"/"):
            if name != b".":
                real = with_slash(real) + name
                if name in (b"", b"..") or os.path.islink(real):
                    return os.path.realpath(os.path.join(directory, path))
        return real

    def respelled(self, real: bytes) -> bytes:
        """By way of the root's own spelling, if the path goes through the root under another."""
        if not lies_in(real, self.base):
            above, root = real, os.stat(self.root)
            while len(above) > 1:
                with suppress(OSError):
                    if os.path.samestat(os.stat(above), root):
                        return self.root + real[len(above) :]
                above = os.path.dirname(above)
        return real

    def require_inside(self, path: bytes) -> None:
        if self.confined:
            self.require_real_inside(self.respelled(os.path.realpath(path)))

    def require_real_inside(self, real: bytes) -> None:
        if self.confined and not lies_in(real, self.base):
            raise OutsideRoot(f"{quoted(real)} is outside the workspace {quoted(self.root)}")

    def withholds(self, real: bytes, is_directory: bool, filters: Filters) -> bool:
        """Whether a path is denied, or a daemon's own."""
        if filters.deny and filters.deny.covers(self.base, self.respelled(real), is_directory):
            return True
        return self.is_state(real)

    def is_state(self, real: bytes) -> bool:
        return bool(self._state and lies_in(folded(real), folded(self._state)))

    def state_among(self, directory: bytes, listing: Listing) -> set[int]:
        """The position of the state directory in a listing, if it is there."""
        name = (self._state or b"/").removeprefix(directory)
        return {listing.names.index(name)} if name and b"\0%s\0" % name in listing.joined else set()

    def excluded(self, directory: bytes, listing: Listing) -> list[int]:
        """The positions in a listing that `--exclude` takes out."""
        verdicts: dict[int, int] = {}
        if self._exclude and directory.startswith(self._workspace_base):
            judge(self._exclude, directory[len(self._workspace_base) :], listing, verdicts)
        return [position for position, verdict in verdicts.items() if verdict == IGNORE]
