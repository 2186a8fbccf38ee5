"""Ignore sources that no watcher covers: the root's parents', git's global file, `.git/info/exclude`."""

import os

from tgrepd_engine.files.ignore import CONTROL_NAMES, read_source
from tgrepd_engine.index.names import Names


class Witnesses:
    """Remembers what was read, and tells with one `stat` each whether it still holds."""

    def __init__(self, base: bytes) -> None:
        self._base = base
        self._contents: dict[bytes, bytes | None] = {}
        # Two readings of one file differed, so some verdicts rest on each.
        self._contradicted = False
        # The paths, and their stamps when the contents were last found unchanged.
        self._checked: tuple[Names, list[int]] = Names.of(b"", []), []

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
        names, before = self._checked
        if len(names) != len(self._contents):
            names = Names.of(b"", list(self._contents))
            before = [0] * len(names)
        stamps = names.stat(0, len(names), follow=True)["stamp"].tolist()
        if stamps == before and all(stamps):
            return False
        for position, (stamp, old) in enumerate(zip(stamps, before, strict=True)):
            if (not stamp or stamp != old) and read_source(names[position]) != self._contents[
                names[position]
            ]:
                return True
        self._checked = names, stamps
        return False
