"""How paths are spelled and ordered.

A *real* path is absolute and holds no link. A *shown* one is what gets printed, and a *typed* one is what
globs see. A directory that serves as a prefix ends in a slash, unless it is empty.
"""

import os
from collections.abc import Iterable

from tgrepd_protocol.errors import InvalidInput


def encode(path: str) -> bytes:
    if "\0" in path:
        raise InvalidInput(f"a path cannot hold a NUL: {path!r}")
    return os.fsencode(path)


def quoted(path: bytes) -> str:
    return repr(path.decode(errors="replace"))


def with_slash(directory: bytes) -> bytes:
    return directory + b"/" if directory and not directory.endswith(b"/") else directory


def parent_of(path: bytes) -> bytes:
    return path.rpartition(b"/")[0]


def lies_in(path: bytes, directory: bytes) -> bool:
    """Whether `path` is the directory, or beneath it."""
    return (path + b"/").startswith(with_slash(directory))


def as_typed(shown: bytes, cwd: bytes) -> bytes:
    """The part of a printed path that `-g`, `--ignore-file` and the global ignore file see."""
    if shown.startswith(cwd):
        return shown[len(cwd) :].removeprefix(b"/")
    return shown.removeprefix(b"./").removeprefix(b"./")


def path_order(path: bytes) -> bytes:
    """A key that sorts name by name, with a directory's contents straight after it."""
    return path.replace(b"/", b"\0")


def shown_order(path: bytes) -> list[tuple[int, bytes]]:
    """ripgrep's order for paths from several starts: `/`, then `.`, then `..`, then names."""
    ranks = {b"": 0, b".": 1, b"..": 2}
    names = enumerate(path.split(b"/"))
    return [(ranks.get(name, 3), name) for at, name in names if not at or name not in (b"", b".")]


def outermost(paths: Iterable[bytes]) -> list[bytes]:
    """In order, and without those that lie beneath another."""
    kept: list[bytes] = []
    for path in sorted(set(paths), key=path_order):
        if not (kept and lies_in(path, kept[-1])):
            kept.append(path)
    return kept
