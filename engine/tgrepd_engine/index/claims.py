"""Shares one budget for cached text among the daemons that use a store.

A daemon that wants a cache holds a claim: an empty file whose length is the MiB that it wants.
"""

import os
from contextlib import suppress

from tgrepd_engine.index.directory import CLAIM, NAME_BYTES, Directory
from tgrepd_engine.runtime.costs import MIB
from tgrepd_platform.shared_files import SharedFile


def fair_share(budget: int, others: list[int]) -> int:
    """What one more may have, if those that want less than an equal share leave the rest to all."""
    sharers = len(others) + 1
    for wanted in sorted(others):
        if wanted * sharers >= budget:
            break
        budget, sharers = budget - wanted, sharers - 1
    return budget // sharers


class Claim:
    def __init__(self, directory: Directory | None) -> None:
        self._directory, self._name = directory, os.urandom(NAME_BYTES)
        self._file: SharedFile | None = None

    def share(self, budget: int, wanted: int) -> int:
        """Tell the others what this daemon wants, and return how much of `budget` it may use."""
        if not self._directory:
            return budget
        with suppress(OSError):
            if not (self._file and os.fstat(self._file.descriptor).st_nlink):
                with self._directory.creating(self._name, CLAIM) as self._file:
                    pass
            if os.fstat(self._file.descriptor).st_size != (mebibytes := -(-wanted // MIB)):
                os.ftruncate(self._file.descriptor, mebibytes)
        others = []
        for name in set(self._directory.names(CLAIM)) - {self._name}:
            with suppress(OSError), self._directory.open(name, CLAIM) as file:
                if file.take():
                    self._directory.remove(name, CLAIM)
                else:
                    others.append(os.fstat(file.descriptor).st_size * MIB)
        return fair_share(budget, others)

    def give_up(self) -> None:
        if self._directory and self._file:
            self._directory.remove(self._name, CLAIM)
        self._file = None
