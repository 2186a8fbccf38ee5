"""Finds what has changed by comparing entries with the disk, for when no watcher can be trusted."""

import stat
from functools import partial
from typing import NamedTuple

import numpy as np

from tgrepd_engine.files.descent import list_directory
from tgrepd_engine.files.paths import with_slash
from tgrepd_engine.kernels.files.layout import FILE, LINK, LISTED, UNLISTED
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.runtime.threads import SEARCHING, in_order
from tgrepd_engine.workspace.catalog import Catalog, deserves_listing
from tgrepd_platform.memory import Array

STATS_PER_TASK = 2048

# The positions of some entries, and what `stat` says of them now.
Differences = list[tuple[Array, Array]]


class Changes(NamedTuple):
    """`paths` must be refreshed. Those that are `renamed` or `rewritten` would have sent an event."""

    paths: set[bytes]
    renamed: set[bytes]
    rewritten: set[bytes]
    # To be stored once `paths` are refreshed.
    directory_stamps: dict[bytes, int]


def compare(catalog: Catalog, positions: Array, ticket: int, job: Job) -> Differences:
    """Stat the entries on every core. Those that are as the catalogue has them are marked with the ticket."""
    job.spend(costs.STAT * len(positions))

    def compare_some(some: Array) -> tuple[Array, Array]:
        statuses = catalog.names.stat_at(some)
        stamps = statuses["stamp"]
        differs = (stamps != catalog.stamps[some]) | (stamps == 0)
        catalog.checks[some[~differs]] = ticket
        return some[differs], statuses[differs]

    firsts = range(0, len(positions), STATS_PER_TASK)
    tasks = (partial(compare_some, positions[at : at + STATS_PER_TASK]) for at in firsts)
    differences = []
    for some, statuses in in_order(tasks, SEARCHING, job.share_of):
        job.check()
        if len(some):
            differences.append((some, statuses))
    return differences


def changes_behind(catalog: Catalog, differences: Differences, job: Job) -> Changes:
    changes = Changes(set(), set(), set(), {})
    for positions, statuses in differences:
        job.check()
        for position, status in zip(positions.tolist(), statuses, strict=True):
            path, kind = catalog.names[position], catalog.kinds[position]
            same_directory = stat.S_ISDIR(int(status["mode"])) and status["inode"] == catalog.inodes[position]
            if same_directory and kind == UNLISTED and not deserves_listing(path, catalog.verdicts[position]):
                changes.directory_stamps[path] = int(status["stamp"])
            elif (
                same_directory and kind == LISTED and (names := _renamed(catalog, position, job)) is not None
            ):
                changes.renamed.update(names)
                changes.directory_stamps[path] = int(status["stamp"])
            else:
                changes.paths.add(path)
                before = catalog.times[position], catalog.sizes[position]
                if kind == FILE and (status["modified"], status["size"]) != before:
                    changes.rewritten.add(path)
    changes.paths.update(changes.renamed)
    return changes


def _renamed(catalog: Catalog, position: int, job: Job) -> set[bytes] | None:
    """The entries that a directory has gained, lost or changed in kind, or None if it cannot be listed."""
    directory = catalog.names[position]
    high = catalog.extent(directory)[1]
    children = np.flatnonzero(catalog.depths[position:high] == catalog.depths[position] + 1) + position
    job.spend(costs.CHANGED_PATH + costs.STAT * len(children))
    prefix = with_slash(directory)
    try:
        entries, listing = list_directory(catalog.names.base + prefix, guarded=True)
    except OSError:
        return None
    names = catalog.names.at(children, cut=len(prefix))
    kinds = catalog.kinds[children]
    before = set(zip(names, (kinds >= UNLISTED).tolist(), (kinds == LINK).tolist(), strict=True))
    now = zip(listing.names, listing.is_directory, (entry.is_symlink() for entry in entries), strict=True)
    return {prefix + entry[0] for entry in before.symmetric_difference(now)}
