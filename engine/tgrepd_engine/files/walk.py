"""Lists the files beneath a directory, in the order of `rg --sort path`."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from operator import attrgetter
from typing import TYPE_CHECKING

from tgrepd_engine.files.filters import Filters
from tgrepd_engine.files.globs import IGNORE, Listing, Typed, judge
from tgrepd_engine.files.ignore import CONTROL_NAMES, Ignores, Rules
from tgrepd_engine.files.problems import Problems
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.runtime.os_errors import describe
from tgrepd_protocol.search import Scope

if TYPE_CHECKING:
    from tgrepd_engine.workspace.snapshot import Snapshot

Entry = os.DirEntry[bytes]
# The device and inode of each directory on the way down, kept only where links or mounts matter.
Ancestors = tuple[tuple[int, int], ...]
# The arguments of `Walker._children`.
Visit = tuple[bytes, bytes, int, Rules, Ancestors]


def list_directory(directory: bytes) -> tuple[list[Entry], Listing]:
    with os.scandir(directory) as found:
        entries = sorted(found, key=attrgetter("name"))
    return entries, Listing(
        [entry.name for entry in entries], [entry.is_dir(follow_symlinks=False) for entry in entries]
    )


def control_names(listing: Listing) -> frozenset[bytes]:
    return CONTROL_NAMES.intersection(listing.names)


def as_typed(shown: bytes, cwd: bytes) -> bytes:
    """The part of a printed path that `-g` and the global ignore file see."""
    if shown.startswith(cwd):
        return shown[len(cwd) :].removeprefix(b"/")
    return shown.removeprefix(b"./").removeprefix(b"./")


class Walker:
    """A directory has three spellings here, each with a final slash unless it is empty.

    `directory` is absolute, `shown` is what gets printed, and `typed` is what globs see.
    """

    def __init__(
        self, source: "Snapshot", scope: Scope, filters: Filters, cwd: bytes, problems: Problems, job: Job
    ) -> None:
        job.spend(costs.UNBOUNDED)
        self._source, self._scope, self._filters = source, scope, filters
        self._cwd, self._problems, self._job = cwd, problems, job
        self._ignores = Ignores(scope, cwd)
        self._report_complaints()

    def files(self, directory: bytes, shown: bytes, depth: int = 0) -> Iterator[bytes]:
        """The printed path of each file. `depth` is how far `directory` lies beneath the named path."""
        rules = self._ignores.above(directory)
        for path, message in self._ignores.take_complaints():
            if not depth:
                self._problems.failed(path, message)
        # A stack rather than recursion, since a tree can be deeper than Python's.
        pending: list[bytes | Visit] = [(directory, shown, depth, rules, ())]
        while pending:
            item = pending.pop()
            if isinstance(item, bytes):
                yield item
            else:
                pending += reversed(self._children(*item))

    def _children(
        self, directory: bytes, shown: bytes, depth: int, inherited: Rules, ancestors: Ancestors
    ) -> list[bytes | Visit]:
        scope = self._scope
        self._job.check()
        if scope.max_depth is not None and depth >= scope.max_depth:
            return []
        try:
            if scope.follow or scope.one_file_system:
                info = os.stat(directory)
                if scope.one_file_system and ancestors and info.st_dev != ancestors[0][0]:
                    return []
                ancestors += ((info.st_dev, info.st_ino),)
            entries, listing = list_directory(directory)
        except OSError as error:
            if not isinstance(error, FileNotFoundError | NotADirectoryError):
                self._problems.failed(shown.rstrip(b"/") or b".", describe(error))
            return []
        unusable = self._follow_links(entries, listing, shown, ancestors) if scope.follow else set()
        rules = self._ignores.within(directory, control_names(listing), inherited)
        self._report_complaints()
        above, _, callers = self._cwd.rpartition(b"/")
        typed = Typed(as_typed(shown, self._cwd), callers if shown == above + b"/" else b"")
        verdicts = self._ignores.verdicts(rules, directory, typed, listing)
        verdicts.update(dict.fromkeys(self._source.excluded(directory, listing), IGNORE))
        unusable |= self._source.state_among(directory, listing) | self._denied(directory, listing)
        children: list[bytes | Visit] = []
        for position in self._filters.admit(listing, typed, verdicts):
            entry, is_directory = entries[position], listing.is_directory[position]
            if position in unusable or (scope.follow and not self._may_follow(entry, is_directory)):
                continue
            if is_directory:
                children.append((entry.path + b"/", shown + entry.name + b"/", depth + 1, rules, ancestors))
            elif entry.is_file(follow_symlinks=scope.follow) and self._wanted(entry):
                children.append(shown + entry.name)
        return children

    def _follow_links(
        self, entries: list[Entry], listing: Listing, shown: bytes, ancestors: Ancestors
    ) -> set[int]:
        """Mark the links to directories as such. Report and return the broken ones and the loops."""
        unusable = set()
        for position, entry in enumerate(entries):
            if entry.is_symlink():
                try:
                    info = entry.stat()
                except OSError as error:
                    problem = describe(error)
                else:
                    listing.is_directory[position] = stat.S_ISDIR(info.st_mode)
                    if (info.st_dev, info.st_ino) not in ancestors:
                        continue
                    problem = "File system loop found: it points to an ancestor"
                self._problems.failed(shown + entry.name, problem)
                unusable.add(position)
        return unusable

    def _may_follow(self, entry: Entry, is_directory: bool) -> bool:
        if not (entry.is_symlink() or self._filters.deny):
            return True
        self._source.require_inside(entry.path)
        return not self._source.withholds(os.path.realpath(entry.path), is_directory, self._filters)

    def _denied(self, directory: bytes, listing: Listing) -> set[int]:
        verdicts: dict[int, int] = {}
        judge(self._filters.deny, directory.removeprefix(self._source.base), listing, verdicts)
        return {position for position, verdict in verdicts.items() if verdict == IGNORE}

    def _wanted(self, entry: Entry) -> bool:
        largest, output = self._scope.max_filesize, self._scope.output_file
        if largest is not None or (output and (entry.inode() == output[1] or entry.is_symlink())):
            with suppress(OSError):
                info = entry.stat()
                return (largest is None or info.st_size <= largest) and (info.st_dev, info.st_ino) != output
        return True

    def _report_complaints(self) -> None:
        for path, message in self._ignores.take_complaints():
            self._problems.warned(path, message)
