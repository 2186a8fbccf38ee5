"""Finds what has changed by comparing entries with the disk, for when no watcher can be trusted."""

import stat
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from tgrepd_engine.files.descent import list_directory
from tgrepd_engine.files.paths import parent_of, with_slash
from tgrepd_engine.kernels.files.layout import FILE, LINK, LISTED, UNLISTED
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.cores import CORES
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.runtime.threads import SEARCHING, in_order
from tgrepd_engine.workspace.catalog import Catalog, deserves_listing
from tgrepd_engine.workspace.layers import Layers
from tgrepd_platform.memory import Array

LEAST_STATS_PER_TASK, STATS_PER_TASK = 128, 2048


class Changes(NamedTuple):
    """`paths` must be refreshed. Those that are `renamed` or `rewritten` would have sent an event."""

    paths: set[bytes]
    renamed: set[bytes]
    rewritten: set[bytes]
    # To be stored once `paths` are refreshed.
    directory_stamps: dict[bytes, int]


def every_entry(catalog: Catalog) -> Array:
    return np.arange(len(catalog.names))


def comparisons(
    catalog: Catalog, positions: Array, since: int, tickets: Iterator[int], job: Job
) -> Iterator[Callable[[], bytes]]:
    """Tasks that look at the entries at `positions`, unless that was done `since` a ticket.

    Each draws a ticket as it begins, and marks with it the entries that are as the catalogue has them.
    """

    def compare(some: Array) -> bytes:
        job.check()
        return catalog.changed_among(some, since, next(tickets))

    size = min(max(len(positions) // (2 * CORES), LEAST_STATS_PER_TASK), STATS_PER_TASK)
    return (partial(compare, positions[at : at + size]) for at in range(0, len(positions), size))


def sweep(layers: Layers, positions: Array, since: int, tickets: Iterator[int], job: Job) -> Changes:
    """Compare the base's entries at `positions`, and all recent ones."""
    changes = Changes(set(), set(), set(), {})
    recent = [(layers.recent, every_entry(layers.recent))] if layers.recent else []
    for catalog, some in (layers.base, positions), *recent:
        job.spend(costs.STAT * len(some))
        for position, status in _differences(catalog, comparisons(catalog, some, since, tickets, job), job):
            if layers.holder(catalog.names[position]) is catalog:
                _note(changes, catalog, position, status, job)
    # The base does not know which of the covered names its directories should hold.
    changes.paths.update(path for path in layers.covered if parent_of(path) in changes.directory_stamps)
    changes.paths.update(changes.renamed)
    return changes


def _differences(
    catalog: Catalog, tasks: Iterator[Callable[[], bytes]], job: Job
) -> Iterator[tuple[int, Array]]:
    """The entries that have changed, and what `stat` says of each now. It runs on every core."""
    for changed in in_order(tasks, SEARCHING, job.share_of):
        if changed:
            some = np.frombuffer(changed, np.int64)
            yield from zip(some.tolist(), catalog.names.stat_at(some), strict=True)


def _note(changes: Changes, catalog: Catalog, position: int, status: Array, job: Job) -> None:
    path, kind = catalog.names[position], catalog.kinds[position]
    same_directory = stat.S_ISDIR(int(status["mode"])) and status["inode"] == catalog.inodes[position]
    if same_directory and kind == UNLISTED and not deserves_listing(path, catalog.verdicts[position]):
        changes.directory_stamps[path] = int(status["stamp"])
    elif same_directory and kind == LISTED and (names := _renamed(catalog, position, job)) is not None:
        changes.renamed.update(names)
        changes.directory_stamps[path] = int(status["stamp"])
    else:
        changes.paths.add(path)
        before = catalog.times[position], catalog.sizes[position]
        if kind == FILE and (status["modified"], status["size"]) != before:
            changes.rewritten.add(path)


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
