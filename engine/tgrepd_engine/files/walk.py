"""Lists the files of a request that lie beneath a directory, in the order of `rg --sort path`."""

import errno
import os
import stat
from collections.abc import Container, Iterator
from contextlib import suppress

from tgrepd_engine.files.descent import Descent, Entry, Visit, control_names, list_directory
from tgrepd_engine.files.globs import Listing
from tgrepd_engine.files.request import Request
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.os_errors import describe

# What opening a directory gives once it has been removed or replaced.
_GONE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


class Walker:
    def __init__(self, request: Request, descent: Descent) -> None:
        request.job.spend(costs.UNBOUNDED)
        self._request, self._scope, self._descent = request, request.scope, descent

    def files(self, top: Visit) -> Iterator[bytes]:
        """The printed path of each file."""
        # A stack rather than recursion, since a tree can be deeper than Python's.
        pending: list[bytes | Visit] = [top]
        while pending:
            item = pending.pop()
            if isinstance(item, bytes):
                yield item
            else:
                pending += reversed(self.children(item))

    def children(self, visit: Visit, only: Container[bytes] | None = None) -> list[bytes | Visit]:
        """The files and directories in scope, among all names or `only` some."""
        request, scope, descent = self._request, self._scope, self._descent
        request.job.check()
        if scope.max_depth is not None and visit.depth >= scope.max_depth:
            return []
        if scope.one_file_system and visit.ancestors and visit.ancestors[-1][0] != visit.ancestors[0][0]:
            return []
        try:
            entries, listing = list_directory(visit.real, request.guarded)
        except OSError as error:
            if error.errno not in _GONE:
                descent.problems.failed(visit.shown.rstrip(b"/") or b".", describe(error))
            return []
        rules = descent.rules(visit, control_names(listing))
        if only is not None:
            kept = [position for position, name in enumerate(listing.names) if name in only]
            entries = [entries[at] for at in kept]
            listing = Listing([listing.names[at] for at in kept], [listing.is_directory[at] for at in kept])
        links, unusable = self._follow_links(visit, entries, listing) if scope.follow else ({}, set())
        unusable |= request.root.state_among(visit.real, listing)
        if deny := request.filters.deny:
            unusable |= deny.among(request.root.base, visit.real, listing)
        verdicts = descent.verdicts(visit, rules, listing)
        children: list[bytes | Visit] = []
        for position in request.filters.admit(listing, descent.typed(visit), verdicts):
            name, is_directory, target = listing.names[position], listing.is_directory[position], None
            if position in unusable:
                continue
            if position in links and not (target := self._target(visit.real + name, is_directory)):
                continue
            if is_directory:
                children.append(descent.child(visit, rules, name, target))
            elif (
                stat.S_ISREG(links[position]) if target else entries[position].is_file(follow_symlinks=False)
            ) and self._wanted(entries[position], visit.real, name):
                children.append(visit.shown + name)
        return children

    def _follow_links(
        self, visit: Visit, entries: list[Entry], listing: Listing
    ) -> tuple[dict[int, int], set[int]]:
        """The mode of what each link leads to, and the broken links and loops, which are reported.

        A link to a directory is marked as one in the listing.
        """
        modes, unusable = {}, set()
        for position, entry in enumerate(entries):
            if entry.is_symlink():
                try:
                    info = os.stat(visit.real + listing.names[position])
                except OSError as error:
                    problem = describe(error)
                else:
                    modes[position], listing.is_directory[position] = info.st_mode, stat.S_ISDIR(info.st_mode)
                    if (info.st_dev, info.st_ino) not in visit.ancestors:
                        continue
                    problem = "File system loop found: it points to an ancestor"
                self._descent.problems.failed(visit.shown + listing.names[position], problem)
                unusable.add(position)
        return modes, unusable

    def _target(self, link: bytes, is_directory: bool) -> bytes | None:
        """The real path, unless it is withheld."""
        root, real = self._request.root, os.path.realpath(link)
        if self._request.guarded:
            real = root.respelled(real)
            root.require_real_inside(real)
        return None if root.withholds(real, is_directory, self._request.filters) else real

    def _wanted(self, entry: Entry, directory: bytes, name: bytes) -> bool:
        largest, output = self._scope.max_filesize, self._scope.output_file
        if largest is not None or (output and (entry.inode() == output[1] or entry.is_symlink())):
            with suppress(OSError):
                info = os.stat(directory + name)
                return (largest is None or info.st_size <= largest) and (info.st_dev, info.st_ino) != output
        return True
