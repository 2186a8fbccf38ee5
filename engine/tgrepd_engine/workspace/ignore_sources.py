"""What a catalogue's verdicts rest on, as it was read, so that a request can apply it in another way."""

import os
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tgrepd_engine.files.ignore import CONTROL_NAMES, GITDIR, Ignores, Readers, Rules, read_source
from tgrepd_engine.files.ignore_file import IgnoreFile
from tgrepd_engine.files.paths import with_slash
from tgrepd_engine.kernels.files.names import Names
from tgrepd_protocol.search import Scope


class Checked(NamedTuple):
    """The stamps of `names` when the contents were last found unchanged, and the sources behind each."""

    names: Names
    stamps: list[int]
    sources: list[list[bytes]]


class UnwatchedSources:
    """The sources that no watcher covers: the root's parents', links, git's global file, `info/exclude`.

    Each is read once, and a few calls of `stat` tell whether all still hold.
    """

    def __init__(self) -> None:
        self._contents: dict[bytes, bytes | None] = {}
        self._checked = Checked(Names.of(b"", []), [], [])

    def read(self, path: bytes) -> bytes | None:
        if path not in self._contents and b"\0" not in path:
            self._contents[path] = read_source(path)
        return self._contents.get(path)

    def peek(self, path: bytes) -> bytes | None:
        """Without making it one of them."""
        return self._contents[path] if path in self._contents else read_source(path)

    def have_changed(self) -> bool:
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
            in_doubt = (path for path in paths if path not in unchanged or stamp != known[name])
            if any(read_source(path) != self._contents[path] for path in in_doubt):
                return True
        self._checked = checked
        return False


@dataclass(eq=False)
class IgnoreSources:
    """The catalogue's own verdicts are those of `scope`, asked from the root."""

    root: bytes
    scope: Scope
    unwatched: UnwatchedSources
    # By absolute path, what each control name holds in the listed directories and those above the root.
    controls: dict[bytes, bytes]

    @property
    def readers(self) -> Readers:
        return Readers(self.controls.get, self.unwatched.peek)

    def read_control(self, path: bytes) -> bytes | None:
        """What a control name in the tree holds now."""
        return self.unwatched.read(path) if os.path.islink(path) else read_source(path)

    def beneath(self, directory: bytes) -> list[bytes]:
        """The controls that lie in a directory, at any depth."""
        prefix = with_slash(directory)
        after = prefix[:-1] + bytes([ord("/") + 1])
        return self._paths[bisect_left(self._paths, prefix) : bisect_left(self._paths, after)]

    @cached_property
    def global_files(self) -> tuple[IgnoreFile, ...]:
        return Ignores(self.scope, self.root, self.readers).global_files

    @cached_property
    def directories(self) -> list[bytes]:
        """Those that have a control name, with a final slash."""
        return sorted({path[: path.rfind(b"/") + 1] for path in self.controls})

    @cached_property
    def with_bad_lines(self) -> list[bytes]:
        ignores = Ignores(self.scope, self.root, self.readers)

        def complains(directory: bytes) -> bool:
            ignores.within(directory, 0, CONTROL_NAMES, Rules())
            return bool(ignores.take_complaints())

        return list(filter(complains, self.directories))

    @cached_property
    def relative_gitdirs(self) -> list[tuple[bytes, bytes]]:
        """Each directory whose `.git` file holds a relative path, and that file's text."""
        return [
            (path.removesuffix(b".git"), text)
            for path, text in self.controls.items()
            if path.endswith(b"/.git") and text.startswith(GITDIR) and not text.startswith(GITDIR + b"/")
        ]

    @cached_property
    def _paths(self) -> list[bytes]:
        return sorted(self.controls)


def _nearest_existing(path: bytes) -> bytes:
    while not os.path.lexists(path):
        path = os.path.dirname(path)
    return path
