"""The way down a tree: how a directory is listed, and which ignore rules hold in it.

A walk, a survey for the catalogue and a selection from the catalogue all go down by these steps.
"""

import os
from operator import itemgetter
from typing import NamedTuple

from tgrepd_engine.files.globs import IGNORE, Listing, Typed
from tgrepd_engine.files.ignore import CONTROL_NAMES, FROM_DISK, Ignores, Readers, Rules
from tgrepd_engine.files.paths import as_typed, parent_of, with_slash
from tgrepd_engine.files.problems import Problems
from tgrepd_engine.files.root import Root
from tgrepd_protocol.search import Scope

# A verdict beside those of ignore rules: `--exclude` took it out, which `--no-ignore` does not undo.
EXCLUDED = IGNORE - 1

Entry = os.DirEntry[bytes] | os.DirEntry[str]


class Visit(NamedTuple):
    """A directory. `reached` is absolute like `real`, but by way of the links that were followed."""

    real: bytes
    reached: bytes
    shown: bytes
    depth: int
    inherited: Rules
    # The device and inode of each directory down to this one, kept only where links or mounts matter.
    ancestors: tuple[tuple[int, int], ...]


def list_directory(real: bytes, guarded: bool) -> tuple[list[Entry], Listing]:
    """In order. If `guarded`, a directory that has become a link is not listed. Raises OSError."""
    entries: list[Entry]
    if guarded:
        from tgrepd_platform.opening import open_without_links

        descriptor = open_without_links(real, os.O_RDONLY | os.O_DIRECTORY)
        try:
            with os.scandir(descriptor) as found:
                entries = list(found)
            is_directory = [entry.is_dir(follow_symlinks=False) for entry in entries]
        finally:
            os.close(descriptor)
        names = os.fsencode("\0".join([entry.name for entry in entries])).split(b"\0")  # type: ignore[misc]
    else:
        with os.scandir(real) as named:
            entries = list(named)
        is_directory = [entry.is_dir(follow_symlinks=False) for entry in entries]
        names = [entry.name for entry in entries]  # type: ignore[misc]
    rows = sorted(zip(names, entries, is_directory, strict=False), key=itemgetter(0))
    names, entries, is_directory = map(list, zip(*rows, strict=True)) if rows else ([], [], [])
    return entries, Listing(names, is_directory)


def control_names(listing: Listing) -> frozenset[bytes]:
    return CONTROL_NAMES.intersection(listing.names)


class Descent:
    """As with ripgrep, a bad ignore file is an error above the directory searched, and a warning in it."""

    def __init__(
        self, root: Root, scope: Scope, cwd: bytes, problems: Problems, readers: Readers = FROM_DISK
    ) -> None:
        self.ignores = Ignores(scope, cwd, readers)
        self.problems = problems
        self._root, self._cwd = root, cwd
        self._tracks_ancestors = scope.follow or scope.one_file_system
        self._known: dict[tuple[bytes, bytes], tuple[Visit, Rules]] = {}
        self._warn()

    def top(self, real: bytes, shown: bytes) -> Visit:
        """A directory that the caller named."""
        real = with_slash(real)
        rules = self.ignores.above(real)
        for path, message in self.ignores.take_complaints():
            self.problems.failed(path, message)
        return Visit(real, real, shown, 0, rules, self._identity(real))

    def child(self, visit: Visit, rules: Rules, name: bytes, target: bytes | None = None) -> Visit:
        """A subdirectory, or a link to the directory `target`."""
        step = name + b"/"
        real = with_slash(target) if target else visit.real + step
        ancestors = visit.ancestors + self._identity(real)
        return Visit(real, visit.reached + step, visit.shown + step, visit.depth + 1, rules, ancestors)

    def rules(self, visit: Visit, present: frozenset[bytes] = CONTROL_NAMES) -> Rules:
        """Those that hold in a directory, which has none of the control names but those `present`."""
        rules = self.ignores.within(visit.real, len(visit.reached), present, visit.inherited)
        self._warn()
        return rules

    def beneath(self, top: Visit, relative: bytes) -> tuple[Visit, Rules]:
        """Go down to a directory without listing any. Each step is taken once."""
        steps = []
        while (known := self._known.get((top.shown, relative))) is None and relative:
            steps.append(relative)
            relative = parent_of(relative)
        if known is None:
            known = self._known[top.shown, b""] = top, self.rules(top)
        for step in reversed(steps):
            visit = self.child(*known, os.path.basename(step))
            known = self._known[top.shown, step] = visit, self.rules(visit)
        return known

    def typed(self, visit: Visit) -> Typed:
        above, _, callers = self._cwd.rpartition(b"/")
        return Typed(as_typed(visit.shown, self._cwd), callers if visit.shown == above + b"/" else b"")

    def verdicts(self, visit: Visit, rules: Rules, listing: Listing) -> dict[int, int]:
        """What ignore rules and `--exclude` say of a listing, by position."""
        verdicts = self.ignores.verdicts(rules, visit.reached, self.typed(visit), listing)
        verdicts.update(dict.fromkeys(self._root.excluded(visit.reached, listing), EXCLUDED))
        return verdicts

    def _identity(self, real: bytes) -> tuple[tuple[int, int], ...]:
        if not self._tracks_ancestors:
            return ()
        try:
            info = os.stat(real)
        except OSError:
            return ()  # Listing it will say why.
        return ((info.st_dev, info.st_ino),)

    def _warn(self) -> None:
        for path, message in self.ignores.take_complaints():
            self.problems.warned(path, message)
