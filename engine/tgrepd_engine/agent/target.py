"""The file or directory that a call names."""

import os
from functools import cached_property
from typing import TypeVar

from msgspec.structs import replace

from tgrepd_engine.files.filters import Filters
from tgrepd_engine.output.report import Report
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_protocol.errors import InvalidInput, TgrepdError
from tgrepd_protocol.search import FileError, Scope
from tgrepd_protocol.tools import Denied, ToolParams

Options = TypeVar("Options", bound=Scope)
MOST_ERRORS_NAMED = 3


class Target:
    """Guards the named path, and spells results the way that the model spelled it."""

    def __init__(self, path: str, call: ToolParams, source: Snapshot) -> None:
        if "\0" in path + (call.cwd or ""):
            raise InvalidInput("a path cannot hold a NUL")
        self._path, self._call, self._source = path, call, source
        self._root = os.fsdecode(source.root)
        self._cwd = os.path.join(self._root, call.cwd) if call.cwd else self._root
        self.name = self._spell(path) or "."
        self._location = location = os.path.join(self._cwd, path)
        if call.deny:
            real = os.fsencode(os.path.realpath(location))
            if source.withholds(real, os.path.isdir(real), Filters(Scope(deny=call.deny))):
                raise Denied(f"{self.name} is covered by a deny rule")
        # Opening a FIFO could block past any deadline.
        if not (os.path.isdir(location) or os.path.isfile(location)) and os.path.exists(location):
            source.require_inside(os.fsencode(location))
            raise InvalidInput(f"{self.name} is neither a regular file nor a directory")

    def scope(self, options: Options) -> Options:
        call = self._call
        paths = (self._path,) if self._path else ()
        return replace(options, paths=paths, cwd=self._cwd, env=call.env, deny=call.deny)

    def show(self, file: str) -> str:
        """From relative to the root, as results come, to beneath the named path."""
        given, shown = self._prefixes
        if not (given or shown):
            return file
        if file.startswith(given) and not file.startswith("../", len(given)):
            return shown + file[len(given) :]
        beneath = os.path.relpath(os.path.join(self._root, file), os.path.join(self._root, given))
        return self.name if beneath == "." else self._spell(os.path.join(self._path, beneath))

    def notes(self, errors: list[FileError], may_lag: bool) -> list[str]:
        """Why the answer may lack something. Raises if the named path itself could not be read."""
        if errors and not os.access(self._location, os.R_OK):
            raise TgrepdError(f"{self.name}: {errors[0].message}")
        notes = [
            f"Not searched in full: {self.show(e.file)}: {e.message}." for e in errors[:MOST_ERRORS_NAMED]
        ]
        if len(errors) > MOST_ERRORS_NAMED:
            notes.append(f"{len(errors) - MOST_ERRORS_NAMED} more paths were not searched in full.")
        if may_lag:
            notes.append("The daemon is not watching for changes, so recent edits may be missing.")
        return notes

    @cached_property
    def _prefixes(self) -> tuple[str, str]:
        """How the path of anything beneath the target starts: in a result, and for the model."""
        child = os.path.join(self._path, "x")
        given = Report(self.scope(Scope()), self._source).relative(os.fsencode(child))
        return given.decode(errors="replace")[:-1], self._spell(child)[:-1]

    def _spell(self, path: str) -> str:
        """An absolute path inside the working directory is made relative to it."""
        relative = os.path.relpath(path, self._cwd) if os.path.isabs(path) else path
        return path if relative.partition("/")[0] == ".." else relative
