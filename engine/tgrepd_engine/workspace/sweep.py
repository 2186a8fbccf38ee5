"""Finds what changed by looking at it, for when no watcher can be trusted."""

import os
import stat
from collections.abc import Collection
from functools import partial

import numpy as np

from tgrepd_engine.files.ignore import CONTROL_NAMES
from tgrepd_engine.kernels.files.layout import LISTED, UNLISTED
from tgrepd_engine.kernels.files.names import STATUS, Names
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.runtime.threads import SEARCHING, in_order
from tgrepd_engine.workspace.catalog import Catalog, deserves_listing
from tgrepd_platform.memory import Array

STATS_PER_TASK = 4096
QUICK_STATS = 500


def _stat_in_parallel(names: Names, low: int, high: int, job: Job) -> Array:
    tasks = (
        partial(names.stat, at, min(at + STATS_PER_TASK, high)) for at in range(low, high, STATS_PER_TASK)
    )
    statuses = np.empty(high - low, STATUS)
    done = 0
    for part in in_order(tasks, SEARCHING, job.share_of):
        job.check()
        statuses[done : done + len(part)] = part
        done += len(part)
    return statuses


def find_changes(catalog: Catalog, paths: Collection[bytes], job: Job) -> tuple[set[bytes], dict[bytes, int]]:
    """What must be refreshed for a search of `paths` to be current, and new stamps for directories."""
    changed: set[bytes] = set()
    directory_stamps = {}
    extents = _extents(catalog, paths)
    if sum(high - low for low, high in extents) > QUICK_STATS:
        job.spend(costs.UNBOUNDED)
    for low, high in extents:
        statuses = _stat_in_parallel(catalog.names, low, high, job)
        stamps = statuses["stamp"]
        for at in np.flatnonzero((stamps != catalog.stamps[low:high]) | (stamps == 0)).tolist():
            position, status = low + at, statuses[at]
            path, kind = catalog.names[position], catalog.kinds[position]
            same_directory = stat.S_ISDIR(int(status["mode"])) and status["inode"] == catalog.inodes[position]
            if kind == LISTED and same_directory:
                job.spend(costs.UNBOUNDED)
                changed |= _added_or_removed(catalog, position)
                directory_stamps[path] = int(status["stamp"])
            elif kind != UNLISTED or not same_directory or deserves_listing(path, catalog.verdicts[position]):
                changed.add(path)
    return changed, directory_stamps


def _extents(catalog: Catalog, paths: Collection[bytes]) -> set[tuple[int, int]]:
    """Each path's entries, and above it each directory and its ignore files."""
    above = set()
    for path in paths:
        while path:
            path = path.rpartition(b"/")[0]
            above |= {path, *(os.path.join(path, name) for name in CONTROL_NAMES)}
    positions = (position for position in map(catalog.find, above) if position is not None)
    return {(position, position + 1) for position in positions} | set(map(catalog.extent, paths))


def _added_or_removed(catalog: Catalog, position: int) -> set[bytes]:
    directory = catalog.names[position]
    high = catalog.extent(directory)[1]
    children = np.flatnonzero(catalog.depths[position:high] == catalog.depths[position] + 1) + position
    try:
        present = {os.path.join(directory, name) for name in os.listdir(catalog.names.base + directory)}
    except OSError:
        return {directory}
    return present.symmetric_difference(catalog.names.at(children))
