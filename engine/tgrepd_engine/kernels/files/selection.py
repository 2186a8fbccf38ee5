"""Kernels over the catalogue's columns: finding a path, and choosing files."""

from tgrepd_engine.kernels.files.layout import FILE, LISTED, SELECTED, SLASH
from tgrepd_engine.kernels.files.records import columns_at, names_at
from tgrepd_engine.kernels.machine import bytes_at, entry_point, memmove, shorts_at, words_at


@entry_point
def bisect_names(names_address: int, count: int, key_address: int, key_length: int) -> int:
    """How many names come before a key, which is in `paths.path_order`."""
    names, key = names_at(names_address, 0), bytes_at(key_address)
    starts = words_at(names.starts)
    low, high = 0, count
    while low < high:
        middle = (low + high) >> 1
        name, length = bytes_at(names.text + starts[middle]), starts[middle + 1] - starts[middle] - 1
        difference = length - key_length
        for at in range(min(length, key_length)):
            byte = 0 if name[at] == SLASH else name[at] + 0
            if byte != key[at]:
                difference = byte - key[at]
                break
        low, high = (middle + 1, high) if difference < 0 else (low, middle)
    return low


@entry_point
def gather_names(
    names_address: int,
    positions: int,
    count: int,
    prefix: int,
    prefix_length: int,
    cut: int,
    target: int,
    room: int,
) -> int:
    """Pack the names at `count` 64-bit positions, each as `prefix + name[cut:]`. Returns the bytes, or -1."""
    names = names_at(names_address, 0)
    starts = words_at(names.starts)
    used = 0
    for index in range(count):
        position = words_at(positions)[index]
        length = starts[position + 1] - starts[position] - cut
        if length < 1 or used + prefix_length + length > room:
            return -1
        memmove(target + used, prefix, prefix_length)
        memmove(target + used + prefix_length, names.text + starts[position] + cut, length)
        used += prefix_length + length
    return used


@entry_point
def select_files(
    columns_address: int,
    low: int,
    high: int,
    admits: int,
    marks: int,
    cases: int,
    depth: int,
    size: int,
    target: int,
) -> int:
    """Write a byte for each entry from `low` to `high`, and count those that are SELECTED.

    An entry passes if `admits[case + 2 * (verdict & 3) + visible]`; without `cases`, every case is 0. A file
    must also be no larger than `size`. The byte is `marks[4 * kind + 2 * visible + passes]`, or 0 for an
    entry deeper than `depth` or beneath a directory that does not pass.
    """
    columns = columns_at(columns_address, 0)
    kinds, verdicts, visible = bytes_at(columns.kinds), bytes_at(columns.verdicts), bytes_at(columns.visible)
    depths, sizes = shorts_at(columns.depths), words_at(columns.sizes)
    count, deepest = 0, depth
    for position in range(low, high):
        mark = 0
        if depths[position] <= deepest:
            case = bytes_at(cases)[position - low] + 0 if cases else 0
            passes = bytes_at(admits)[case + 2 * (verdicts[position] & 3) + visible[position]] + 0
            kind = kinds[position]
            if kind == FILE and 0 <= size < sizes[position]:
                passes = 0
            deepest = depths[position] + 0 if kind == LISTED and not passes else depth
            mark = bytes_at(marks)[4 * kind + 2 * visible[position] + passes] + 0
            count += mark == SELECTED
        bytes_at(target)[position - low] = mark
    return count
