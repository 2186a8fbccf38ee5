"""The entries beneath one listed directory, and how rules are matched against them a column at a time."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from tgrepd_engine.files.aliases import folded
from tgrepd_engine.files.descent import Descent, Visit
from tgrepd_engine.files.globs import NO_VERDICT, Glob, Listing, Rule
from tgrepd_engine.files.ignore import Rules
from tgrepd_engine.files.paths import with_slash
from tgrepd_engine.kernels.files.layout import UNLISTED
from tgrepd_engine.kernels.files.names import Names
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.catalog import Catalog, keep
from tgrepd_platform.memory import Array

# Gives verdicts on some entries of a directory, by position.
DirectoryJudge = Callable[[Visit, Rules, Listing], dict[int, int]]

# How paths are respelled before a glob sees them, if they are.
Spelling = Callable[[bytes], bytes] | None


class Subtree:
    """`top` is the way by which a request came to `directory`. Masks and columns start at `low`."""

    def __init__(self, catalog: Catalog, directory: bytes, descent: Descent, top: Visit, job: Job) -> None:
        self.catalog, self.descent, self.top, self.job = catalog, descent, top, job
        self.prefix = with_slash(directory)
        self.position, self.high = catalog.extent(directory)
        self.low = self.position + 1
        self.extent = slice(self.low, self.high)

    def __len__(self) -> int:
        return self.high - self.low

    @cached_property
    def is_directory(self) -> Array:
        return self.catalog.kinds[self.extent] >= UNLISTED

    def way_to(self, position: int) -> tuple[Visit, Rules, bytes]:
        """An entry's directory, the rules in it, and the entry's name."""
        parent, _, name = self.catalog.names[position][len(self.prefix) :].rpartition(b"/")
        return *self.descent.beneath(self.top, parent), name

    def judged(self, positions: Array, judge: DirectoryJudge) -> Array:
        """Verdicts from asking about each directory's entries in turn, as a walk would."""
        self.job.spend(costs.GLOB_MATCH * len(positions))
        by_parent: dict[bytes, tuple[list[int], list[bytes]]] = {}
        for at, path in enumerate(self.catalog.names.at(positions, cut=len(self.prefix))):
            parent, _, name = path.rpartition(b"/")
            places, names = by_parent.get(parent) or by_parent.setdefault(parent, ([], []))
            places.append(at)
            names.append(name)
        is_directory = (self.catalog.kinds[positions] >= UNLISTED).tolist()
        verdicts = np.full(len(positions), NO_VERDICT, np.int8)
        for parent, (places, names) in by_parent.items():
            self.job.check()
            listing = Listing(names, [is_directory[at] for at in places])
            for position, verdict in judge(*self.descent.beneath(self.top, parent), listing).items():
                verdicts[places[position]] = verdict
        return verdicts

    def verdicts(self, rules: tuple[Rule, ...], unmatched: int, seen_as: bytes) -> Array:
        """Rules see a path as `seen_as` and then its part beneath the directory. `unmatched` is for files."""
        verdicts = ~self.is_directory * np.int8(unmatched)
        for glob, verdict, directories_only in rules:
            spell = bytes.lower if glob.ignores_case else None
            matching = self._by_suffix(glob, seen_as, spell)
            if matching is None:
                matching = self._matching(glob, seen_as, spell)
            np.putmask(verdicts, matching & self.is_directory if directories_only else matching, verdict)
        return verdicts

    def matching_when_folded(self, glob: Glob, seen_as: bytes) -> Array:
        return self._matching(glob, seen_as, folded)

    def _names(self, spell: Spelling) -> Names:
        names = self.catalog.names
        if spell is None:
            return names
        spelled: Names = names.derived.get(spell) or Names.packed(names.base, spell(names.text))
        names.derived[spell] = spelled
        return spelled

    def _by_suffix(self, glob: Glob, seen_as: bytes, spell: Spelling) -> Array | None:
        """For the globs that need no look at any one path."""
        if not glob.suffixes or max(map(len, glob.suffixes)) > 8:
            return None
        low, high = self.low, self.high
        if not seen_as.startswith(glob.within):
            if not glob.within.startswith(seen_as) or b"//" in b"/" + glob.within[len(seen_as) :]:
                return None
            directory, high = self.catalog.extent(self.prefix + glob.within[len(seen_as) : -1])
            low = min(directory + 1, high)
        matching = np.zeros(len(self), bool)
        for suffix in glob.suffixes:
            matching[low - self.low : high - self.low] |= self._names(spell).ending_in(suffix, low, high)
        return matching

    def _matching(self, glob: Glob, seen_as: bytes, spell: Spelling) -> Array:
        """The answer is kept with the names, which outlast every edit that adds and removes no file."""
        names = self._names(spell)
        prefix, seen_as = (spell(self.prefix), spell(seen_as)) if spell else (self.prefix, seen_as)
        if glob.name_only:
            seen_as = prefix
        key = glob, seen_as, self.low
        if (bits := names.derived.get(key)) is not None:
            return np.unpackbits(bits, count=len(self)).view(bool)
        positions = self._candidates(names, glob, glob.literal if seen_as == prefix else b"")
        self.job.spend(costs.GLOB_MATCH * len(positions))
        self.job.check()
        literal, matches = glob.literal, glob.matches
        paths = enumerate(names.at(positions, seen_as, len(prefix)))
        matching = np.zeros(len(self), bool)
        matching[positions[[at for at, path in paths if literal in path and matches(path)]] - self.low] = True
        keep(names.derived, key, np.packbits(matching), most=64)
        return matching

    def _candidates(self, names: Names, glob: Glob, literal: bytes) -> Array:
        in_name = glob.needle.strip(b"\0")
        if in_name and glob.needle.endswith(b"\0") and len(in_name) >= min(len(literal), 4):
            return np.flatnonzero(names.ending_in(in_name, self.low, self.high)) + self.low
        self.job.spend(costs.CATALOG_ENTRY * len(self))
        return names.holding(max(in_name, literal, key=len), self.low, self.high)
