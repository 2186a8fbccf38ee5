"""How a data answer names files and their errors: relative to the root, and as valid text."""

import os
from binascii import b2a_base64

from tgrepd_engine.files.problems import Problems
from tgrepd_engine.search.hits import Hits
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_protocol.errors import NotFound
from tgrepd_protocol.search import FileError, Scope


def _is_plain(path: str) -> bool:
    return {"", ".", ".."}.isdisjoint(path.split("/"))


def readable(data: bytes) -> tuple[str, str | None]:
    """Readable text, and the exact bytes in base64 if they are not UTF-8."""
    try:
        return data.decode(), None
    except UnicodeDecodeError:
        return data.decode(errors="replace"), b2a_base64(data, newline=False).decode()


class Report(Problems):
    """Collects errors, and respells printed paths relative to the root."""

    def __init__(self, scope: Scope, snapshot: Snapshot) -> None:
        self.errors: list[FileError] = []
        self._scope = scope
        self._snapshot = snapshot
        self._cwd = os.path.join(snapshot.root, os.fsencode(scope.cwd)) if scope.cwd else snapshot.root
        self._already_relative = self._cwd == snapshot.root and all(map(_is_plain, scope.paths))

    def relative(self, shown: bytes) -> bytes:
        if self._already_relative:
            return shown
        path = os.path.join(self._cwd, shown)
        if b"/../" in path or not path.startswith(self._snapshot.base):
            directory, name = os.path.split(path)
            return os.path.relpath(
                self._snapshot.respelled(os.path.join(os.path.realpath(directory), name)), self._snapshot.root
            )
        return os.path.normpath(path)[len(self._snapshot.base) :] or b"."

    def all_relative(self, shown: list[bytes]) -> list[bytes]:
        return shown if self._already_relative else list(map(self.relative, shown))

    def with_relative_paths(self, hits: Hits) -> Hits:
        return hits if self._already_relative else hits.respelled(self.relative)

    def failed(self, path: bytes, message: str) -> None:
        self.errors.append(FileError(self.relative(path).decode(errors="replace"), message))

    def require_a_path(self) -> None:
        named = self._scope.paths or (".",)
        if self.errors and not any(
            path and os.path.exists(os.path.join(self._cwd, os.fsencode(path))) for path in named
        ):
            raise NotFound(f"{self.errors[0].file}: {self.errors[0].message}")
