"""Kernels that tie documents to a table's files, and put units in the order of those files."""

from tgrepd_engine.kernels.files.disk import name_hash
from tgrepd_engine.kernels.files.records import names_at
from tgrepd_engine.kernels.index.layout import READ_WHOLE
from tgrepd_engine.kernels.index.records import unit_at
from tgrepd_engine.kernels.machine import Record, bytes_at, entry_point, ints_at, kernel, words_at


@entry_point
def hash_names(names: int, count: int, target: int) -> int:
    """Write a word for each of the first `count` names."""
    for position in range(count):
        words_at(target)[position] = name_hash(names_at(names, 0), position)
    return count


@entry_point
def chain_files(documents: int, count: int, firsts: int, lasts: int, nexts: int) -> int:
    """Note each document's first and last file, over a -1, and each file's next. All have 32 bits."""
    for position in range(count - 1, -1, -1):
        document = ints_at(documents)[position]
        if document >= 0:
            ints_at(nexts)[position] = ints_at(firsts)[document]
            ints_at(firsts)[document] = position
            ints_at(lasts)[document] = max(ints_at(lasts)[document], position)
    return count


@entry_point
def list_unindexed(
    documents: int, document_flags: int, flags: int, low: int, high: int, selected: int, units: int, room: int
) -> int:
    """Make a READ_WHOLE unit of each selected file that has no document, or one with any of `flags`."""
    count = 0
    for position in range(low, high):
        document = ints_at(documents)[position]
        if (
            (document < 0 or (flags and bytes_at(document_flags)[document] & flags))
            and bytes_at(selected)[position - low]
            and count < room
        ):
            unit = unit_at(units, count)
            unit.position, unit.segment, unit.block, unit.groups = position, READ_WHOLE, 0, -1
            count += 1
    return count


@kernel
def _copy(unit: Record, target: Record) -> None:
    target.position, target.segment = unit.position, unit.segment
    target.block, target.groups = unit.block, unit.groups


@kernel
def _run_end(units: int, at: int, count: int) -> int:
    """Where the units that are in order from `at` on end."""
    at = min(at + 1, count)
    while at < count and unit_at(units, at - 1).position <= unit_at(units, at).position:
        at += 1
    return at


@kernel
def _merge(units: int, start: int, middle: int, stop: int, target: int) -> None:
    left, right = start, middle
    for at in range(start, stop):
        if right == stop or (
            left < middle and unit_at(units, left).position <= unit_at(units, right).position
        ):
            _copy(unit_at(units, left), unit_at(target, at))
            left += 1
        else:
            _copy(unit_at(units, right), unit_at(target, at))
            right += 1


@entry_point
def sort_units(units: int, count: int, spare: int) -> int:
    """Sort by file, keeping each file's units in order. `spare` has room for them all.

    They come in a few ordered runs, which are merged in pairs. A READ_WHOLE unit that comes first of its
    file's displaces the others. Returns how many are left.
    """
    source, target = units, spare
    while _run_end(source, 0, count) < count:
        start = 0
        while start < count:
            middle = _run_end(source, start, count)
            stop = _run_end(source, middle, count)
            _merge(source, start, middle, stop, target)
            start = stop
        source, target = target, source
    kept, read_whole = 0, -1
    for at in range(count):
        unit = unit_at(source, at)
        if unit.position != read_whole:
            read_whole = unit.position + 0 if unit.segment == READ_WHOLE else -1
            _copy(unit, unit_at(units, kept))
            kept += 1
    return kept
