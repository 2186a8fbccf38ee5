"""Puts files from several places into one table, in any order, with no step in Python for each file."""

from collections.abc import Callable
from operator import attrgetter

import numpy as np

from tgrepd_engine.files.paths import with_slash
from tgrepd_engine.files.request import Request
from tgrepd_engine.index.index import PENDING, Index
from tgrepd_engine.kernels.files.names import Names
from tgrepd_engine.runtime import costs
from tgrepd_engine.workspace.snapshot import Listed, file_times, sorted_order
from tgrepd_engine.workspace.table import FileSet, Table
from tgrepd_platform.memory import Array


def joined(parts: list[Listed | FileSet], index: Index, request: Request) -> list[Listed | FileSet]:
    """The same files, sorted as the request asks. Named files stay apart, to be read from the disk."""
    counts = [part.count if isinstance(part, FileSet) else len(part.paths) for part in parts]
    request.job.spend(costs.CATALOG_ENTRY * 4 * sum(counts))
    names = Names.packed(with_slash(request.cwd), b"".join(map(_text_of, parts)))
    order = _order(names, parts, request)
    names = Names.packed(names.base, names.text_at(order), follow_links=not request.guarded)
    documents = _column(parts, attrgetter("documents"), lambda paths: np.full(len(paths), PENDING, np.int32))[
        order
    ]
    read_stamps = _column(parts, attrgetter("read_stamps"), lambda paths: np.zeros(len(paths), np.int64))[
        order
    ]
    table = Table(names, documents, index, None, read_stamps)
    named = np.flatnonzero(np.repeat(np.array([part.explicit for part in parts], bool), counts)[order])
    runs: list[Listed | FileSet] = []
    low = 0
    for high in [*named.tolist(), len(names)]:
        if low < high or not len(names):
            runs.append(FileSet(table, low, b"\1" * (high - low), high - low))
        if high < len(names):
            runs.append(Listed([names[high]], explicit=True))
        low = high + 1
    return runs


def _text_of(files: Listed | FileSet) -> bytes:
    if isinstance(files, Listed):
        return b"\0".join([*files.paths, b""])
    return files.table.names.text_at(np.flatnonzero(files.mask) + files.low, files.prefix, files.cut)


def _column(
    parts: list[Listed | FileSet],
    of_table: Callable[[Table], Array],
    of_paths: Callable[[list[bytes]], Array],
) -> Array:
    return np.concatenate(
        [
            of_paths(part.paths)
            if isinstance(part, Listed)
            else of_table(part.table)[part.low : part.high][part.mask]
            for part in parts
        ]
    )


def _order(names: Names, parts: list[Listed | FileSet], request: Request) -> Array:
    scope = request.scope
    if scope.sort == "modified":
        times = _column(
            parts, attrgetter("times"), lambda paths: np.array(file_times(paths, request), np.int64)
        )
        return (-times if scope.sort_reverse else times).argsort(kind="stable")
    if scope.sort == "path" and (len(request.starts) == 1 or not scope.sort_reverse):
        return np.arange(len(names))[:: -1 if scope.sort_reverse else 1]
    request.job.spend(costs.UNBOUNDED)
    return np.array(sorted_order(names.between(0, len(names)), request), np.int64)
