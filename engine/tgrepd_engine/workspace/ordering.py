"""Puts files from several places into one table, in any order, with no step in Python for each file."""

import numpy as np

from tgrepd_engine.files.paths import with_slash
from tgrepd_engine.files.request import Request
from tgrepd_engine.index.index import PENDING, Index
from tgrepd_engine.kernels.files.names import Names
from tgrepd_engine.runtime import costs
from tgrepd_engine.workspace.selection import CatalogFiles
from tgrepd_engine.workspace.snapshot import Listed, file_times, sorted_order
from tgrepd_engine.workspace.table import FileSet, Table
from tgrepd_platform.memory import Array


def joined(parts: list[CatalogFiles | Listed], index: Index, request: Request) -> list[FileSet | Listed]:
    """The same files, sorted as the request asks. Named files stay apart, to be read from the disk."""
    counts = [part.count if isinstance(part, FileSet) else len(part.paths) for part in parts]
    request.job.spend(costs.CATALOG_ENTRY * 4 * sum(counts))
    texts, columns = [], []
    by_time = request.scope.sort == "modified"
    for part in parts:
        if isinstance(part, FileSet):
            table, positions = part.table, np.flatnonzero(part.mask) + part.low
            assert table.read_stamps is not None
            texts.append(table.names.text_at(positions, part.prefix, part.cut))
            columns.append((table.documents[positions], table.read_stamps[positions], part.times[positions]))
        else:
            texts.append(b"\0".join([*part.paths, b""]))
            zeros = np.zeros(len(part.paths), np.int64)
            times = np.array(file_times(part.paths, request), np.int64) if by_time else zeros
            columns.append((np.full(len(zeros), PENDING, np.int32), zeros, times))
    documents, read_stamps, times = map(np.concatenate, zip(*columns, strict=True))
    unsorted = Names.packed(with_slash(request.cwd), b"".join(texts))
    order = _order(unsorted, times, request)
    starts = np.append(0, np.diff(unsorted.starts)[order].cumsum())
    names = Names(unsorted.base, unsorted.text_at(order), starts, follow_links=not request.guarded)
    table = Table(names, documents[order], index, None, read_stamps[order])
    named = np.flatnonzero(np.repeat(np.array([part.explicit for part in parts], bool), counts)[order])
    runs: list[FileSet | Listed] = []
    low = 0
    for high in [*named.tolist(), len(names)]:
        if low < high or not len(names):
            runs.append(FileSet(table, low, b"\1" * (high - low), high - low))
        if high < len(names):
            runs.append(Listed([names[high]], explicit=True))
        low = high + 1
    return runs


def _order(names: Names, times: Array, request: Request) -> Array:
    scope = request.scope
    if scope.sort == "modified":
        return (-times if scope.sort_reverse else times).argsort(kind="stable")
    if scope.sort == "path" and (len(request.starts) == 1 or not scope.sort_reverse):
        return np.arange(len(names))[:: -1 if scope.sort_reverse else 1]
    request.job.spend(costs.UNBOUNDED)
    return np.array(sorted_order(names.between(0, len(names)), request), np.int64)
