"""Gives a file back the document that it had, without reading it, if its path and stamp are the same."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tgrepd_engine.index import manifest
from tgrepd_engine.index.index import NO_INDEX, PENDING, Index
from tgrepd_engine.index.store import Store
from tgrepd_engine.kernels.files.layout import FILE
from tgrepd_engine.kernels.files.names import Names
from tgrepd_engine.kernels.index.calls import hash_names
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.catalog import Catalog
from tgrepd_platform.memory import Array, address


class Known(NamedTuple):
    """The file whose path and stamp hash to `keys[i]` has `documents[i]`."""

    keys: Array
    documents: Array


NOTHING_KNOWN = Known(np.empty(0, np.int64), np.empty(0, np.int32))


def _keys(names: Names, stamps: Array) -> Array:
    hashes = np.empty(len(names), np.int64)
    hash_names(names.record, len(names), address(hashes))
    return np.asarray(hashes ^ stamps)


def known_in(catalog: Catalog, extents: Iterable[tuple[int, int]]) -> Known:
    parts = [NOTHING_KNOWN]
    for low, high in extents:
        names = Names(catalog.names.base, catalog.names.text, catalog.names.starts[low : high + 1])
        keys, documents = _keys(names, catalog.read_stamps[low:high]), catalog.documents[low:high]
        parts.append(Known(keys[documents >= 0], documents[documents >= 0]))
    return Known(*map(np.concatenate, zip(*parts, strict=True)))


def adopt(known: Known, names: Names, kinds: Array, stamps: Array) -> dict[str, Array]:
    """The columns `documents` and `read_stamps` for entries that have just been examined."""
    documents = np.full(len(names), PENDING, np.int32)
    if len(known.keys):
        keys, order = _keys(names, stamps), known.keys.argsort()
        nearest = order[np.minimum(known.keys[order].searchsorted(keys), len(order) - 1)]
        same = (known.keys[nearest] == keys) & (stamps != 0) & (kinds == FILE)
        documents[same] = known.documents[nearest[same]]
    return {"documents": documents, "read_stamps": np.where(documents >= 0, stamps, 0)}


def remember(catalog: Catalog, store: Store, owner: manifest.Owner) -> None:
    if store.directory:
        segments = [(segment.name, len(segment.documents)) for segment in catalog.index.segments]
        known = known_in(catalog, [(0, len(catalog.names))])
        manifest.write(store.directory, manifest.Manifest(owner, store.key.fingerprint, segments, *known))


def recall(store: Store, owner: manifest.Owner, job: Job) -> tuple[Index, Known]:
    """What `remember` wrote, less whatever has been lost or damaged since."""
    try:
        saved = manifest.read(store.directory, owner.name) if store.directory else None
    except OSError:
        saved = None
    if not saved or saved.key_fingerprint != store.key.fingerprint:
        return NO_INDEX, NOTHING_KNOWN
    segments, is_kept = [], []
    for name, count in saved.segments:
        job.check()
        segment = store.load(name)
        is_kept.append(segment is not None and len(segment.documents) == count)
        if segment and is_kept[-1]:
            segments.append(segment)
    kept = np.repeat(np.array(is_kept, bool), [count for _, count in saved.segments])
    usable = (saved.documents >= 0) & (saved.documents < len(kept))
    usable[usable] = kept[saved.documents[usable]]
    return Index(segments), Known(saved.keys[usable], (kept.cumsum() - 1)[saved.documents[usable]])


def with_index(catalog: Catalog, index: Index, known: Known) -> Catalog:
    columns = adopt(known, catalog.names, catalog.kinds, catalog.stamps)
    return replace(catalog, index=index, documents=columns["documents"], read_stamps=columns["read_stamps"])
