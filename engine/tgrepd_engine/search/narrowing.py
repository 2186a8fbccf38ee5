"""Takes part of a set of files, whether an index covers them or not. A file is known by its position."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, TypeAlias

from tgrepd_engine.files.paths import path_order
from tgrepd_engine.workspace.snapshot import Listed

if TYPE_CHECKING:
    from tgrepd_engine.workspace.table import FileSet

Files: TypeAlias = "Listed | FileSet"


def count_of(files: Files) -> int:
    return len(files.paths) if isinstance(files, Listed) else files.count


def extent_of(files: Files) -> range:
    return range(len(files.paths)) if isinstance(files, Listed) else range(files.low, files.high)


def numbered(files: Files) -> list[tuple[int, bytes]]:
    """Each file's position and printed path."""
    if isinstance(files, Listed):
        return list(enumerate(files.paths))
    positions = files.mask.nonzero()[0] + files.low
    return list(zip(positions.tolist(), files.shown(positions), strict=True))


def between(files: Files, low: int, high: int) -> Files:
    if isinstance(files, Listed):
        return files._replace(paths=files.paths[low:high])
    return files.between(low, high)


def keeping(files: Files, positions: Sequence[int]) -> Files:
    """`positions` are in order."""
    if isinstance(files, Listed):
        return files._replace(paths=[files.paths[position] for position in positions])
    low = positions[0] if positions else files.low
    selected = bytearray(positions[-1] + 1 - low if positions else 0)
    for position in positions:
        selected[position - low] = 1
    return files.subset(low, bytes(selected))


def positions_of(files: Files, paths: Collection[bytes]) -> list[int]:
    """In order, for those of a few printed paths that are among the files."""
    if isinstance(files, Listed) or not files.table.is_catalog or files.count <= 16 * len(paths):
        return [position for position, path in numbered(files) if path in paths]
    from tgrepd_engine.kernels.files.calls import bisect_names

    names = files.table.names
    directory, positions = names[files.low][: files.cut], []
    for path in paths:
        key = path_order(directory + path[len(files.prefix) :])
        at = bisect_names(names.record, len(names), key, len(key))
        if files.low <= at < files.high and files.selected[at - files.low] and files.shown_at(at) == path:
            positions.append(at)
    return sorted(positions)


def ending_in(files: Files, endings: tuple[bytes, ...]) -> list[tuple[int, bytes]]:
    """The position and printed path of each file whose name has one of these endings, of at most 8 bytes."""
    if isinstance(files, Listed):
        return [(position, path) for position, path in enumerate(files.paths) if path.endswith(endings)]
    tails = files.table.names.tails[files.low : files.high]
    is_among = files.mask & sum(
        tails & (256 ** len(ending) - 1) == int.from_bytes(ending) for ending in endings
    )
    return [(position, files.shown_at(position)) for position in (is_among.nonzero()[0] + files.low).tolist()]
