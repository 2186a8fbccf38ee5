"""Ignore sources that no watcher covers: the root's parents', git's global file, `.git/info/exclude`."""

import os
from typing import NamedTuple

from tgrepd_engine.files.ignore import CONTROL_NAMES, read_source
from tgrepd_engine.kernels.files.names import Names


class Checked(NamedTuple):
    """The stamps of `names` when the contents were last found unchanged, and the sources behind each."""

    names: Names
    stamps: list[int]
    sources: list[list[bytes]]


class Witnesses:
    """Remembers what was read, and tells with a few calls of `stat` whether it still holds."""

    def __init__(self, base: bytes) -> None:
        self._base = base
        self._contents: dict[bytes, bytes | None] = {}
        # Two readings of one file differed, so some verdicts rest on each.
        self._contradicted = False
        self._checked = Checked(Names.of(b"", []), [], [])

    def read(self, path: bytes) -> bytes | None:
        content = read_source(path)
        watched = (
            path.startswith(self._base) and os.path.basename(path) in CONTROL_NAMES and b"/.git/" not in path
        )
        if (not watched or os.path.islink(path)) and b"\0" not in path:
            self._contradicted |= self._contents.setdefault(path, content) != content
        return content

    def have_changed(self) -> bool:
        if self._contradicted:
            return True
        names, before, sources = self._checked
        stamps = names.stamps()
        if stamps == before and all(stamps) and sum(map(len, sources)) == len(self._contents):
            return False
        unchanged = {
            path: names[at]
            for at, stamp in enumerate(stamps)
            if stamp and stamp == before[at]
            for path in sources[at]
        }
        # Most sources do not exist, and one directory's stamp speaks for all that it lacks.
        groups: dict[bytes, list[bytes]] = {}
        for path in list(self._contents):
            groups.setdefault(unchanged.get(path) or _nearest_existing(path), []).append(path)
        known = dict(zip(names.between(0, len(names)), before, strict=True))
        names = Names.of(b"", list(groups))
        checked = Checked(names, names.stamps(), list(groups.values()))
        for name, stamp, paths in zip(groups, checked.stamps, checked.sources, strict=True):
            for path in paths:
                if (path not in unchanged or stamp != known[name]) and read_source(path) != self._contents[
                    path
                ]:
                    return True
        self._checked = checked
        return False


def _nearest_existing(path: bytes) -> bytes:
    while not os.path.lexists(path):
        path = os.path.dirname(path)
    return path
