"""Brings a catalogue into line with the disk, given the paths that may have changed."""

import os
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache

import numpy as np

from tgrepd_engine.files.ignore import CONTROL_NAMES
from tgrepd_engine.files.paths import outermost, parent_of
from tgrepd_engine.files.root import Root
from tgrepd_engine.kernels.files.layout import FILE
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.adoption import NOTHING_KNOWN, known_in
from tgrepd_engine.workspace.catalog import Catalog
from tgrepd_engine.workspace.layers import MOST_COVERED_PATHS, Layers
from tgrepd_engine.workspace.survey import Survey, is_directory_at, sources_above
from tgrepd_platform.watching.watcher import Watcher


def refreshed(
    layers: Layers,
    paths: Collection[bytes],
    root: Root,
    watcher: Watcher,
    ticket: int,
    job: Job,
    by_stamp: bool,
) -> Layers:
    """Look again at each path and everything beneath it.

    A named file loses its document, since a write through a mapping may keep its stamp. With `by_stamp`, that
    goes only for a few: many files keep theirs if their stamps hold.
    """
    job.spend(costs.CHANGED_PATH * len(paths))
    is_listed = cache(lambda path: layers.holder(path).listed(path) is not None)
    targets = outermost(_target(layers.base, path, is_listed) for path in paths)
    directories = [target for target in targets if is_directory_at(root.base + target)]
    if directories:
        job.spend(costs.UNBOUNDED)
    sources = layers.base.sources
    known = NOTHING_KNOWN
    are_many = by_stamp and len(targets) > MOST_COVERED_PATHS
    if revisited := targets if are_many else list(filter(is_listed, directories)):
        layers = fold(layers, job)
        known = known_in(layers.base, map(layers.base.extent, revisited))
    read_anew = sources_above(root, sources.scope) if targets == [b""] else sources
    found = Survey(root, read_anew, watcher, ticket, job).of(targets, known)
    # An event names only one of the files that share an inode.
    others = _other_links(layers, targets, found)
    if revisited or found.sources is not sources:
        layers = Layers(replace(fold(layers, job).base.taking(targets, found), sources=found.sources))
    else:
        layers = _with_found(layers, targets, found, job)
    if others:
        job.spend(costs.CHANGED_PATH * len(others))
        layers = _with_found(
            layers, others, Survey(root, found.sources, watcher, ticket, job).of(others), job
        )
    return layers


def _with_found(layers: Layers, targets: list[bytes], found: Catalog, job: Job) -> Layers:
    if layers.has_room(targets, found):
        return layers.covering(targets, found)
    return Layers(fold(layers, job).base.taking(targets, found))


def fold(layers: Layers, job: Job) -> Layers:
    job.spend(costs.CATALOG_ENTRY * len(layers.base.names))
    return layers.folded()


def _target(catalog: Catalog, path: bytes, is_listed: Callable[[bytes], bool]) -> bytes:
    """What must be looked at again when `path` changes."""
    while path and not is_listed(parent_of(path)):
        path = parent_of(path)
    sources, real = catalog.sources, catalog.names.base + path
    bears_on_rules = os.path.basename(path) in CONTROL_NAMES and not sources.scope.no_ignore
    if bears_on_rules and sources.read_control(real) != sources.controls.get(real):
        return parent_of(path)
    return path


def _other_links(layers: Layers, targets: list[bytes], found: Catalog) -> list[bytes]:
    """The files outside the targets that share an inode with one inside them, or did. They are in order."""
    linked = [found.inodes[found.linked]]
    for target in targets:
        catalog = layers.holder(target)
        extent = slice(*catalog.extent(target))
        linked.append(catalog.inodes[extent][catalog.linked[extent]])
    inodes, paths = np.concatenate(linked), []
    for catalog in filter(None, (layers.base, layers.recent) if len(inodes) else ()):
        positions = np.flatnonzero(np.isin(catalog.inodes, inodes))
        # Past an odd number of the targets' edges is inside one.
        is_outside = np.searchsorted(np.ravel([*map(catalog.extent, targets)]), positions, "right") % 2 == 0
        files = positions[is_outside & (catalog.kinds[positions] == FILE)]
        paths += [path for path in catalog.names.at(files) if layers.holder(path) is catalog]
    return outermost(paths)
