"""Kernels over the catalogue's columns: finding a path, and choosing files."""

from tgrepd_engine.kernels.files.layout import FILE, LISTED, SELECTED, TO_WALK, UNLISTED
from tgrepd_engine.kernels.files.records import columns_at, names_at
from tgrepd_engine.kernels.machine import bytes_at, entry_point, ints_at, shorts_at, words_at

SLASH = ord("/")


@entry_point
def bisect_names(names_address: int, count: int, key_address: int, key_length: int) -> int:
    """How many names come before a key, which is in `source.path_order`."""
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
def select_files(
    columns_address: int, low: int, high: int, admits: int, cases: int, depth: int, size: int, target: int
) -> int:
    """Mark each entry from `low` to `high` that passes, as do the directories above it, and count the files.

    An entry passes if it is no deeper than `depth`, and `admits[case + 2 * (verdict & 3) + visible]`.
    Without `cases`, every case is 0. A file must also be no larger than `size`.
    """
    columns = columns_at(columns_address, 0)
    kinds, verdicts, visible = bytes_at(columns.kinds), bytes_at(columns.verdicts), bytes_at(columns.visible)
    depths, sizes = shorts_at(columns.depths), words_at(columns.sizes)
    count, deepest = 0, depth
    for position in range(low, high):
        mark = 0
        if depths[position] <= deepest:
            case = bytes_at(cases)[position - low] + 0 if cases else 0
            passes = bytes_at(admits)[case + 2 * (verdicts[position] & 3) + visible[position]]
            kind = kinds[position]
            deepest = depths[position] + 0 if kind == LISTED and not passes else depth
            if passes and kind == FILE and (size < 0 or sizes[position] <= size):
                mark = SELECTED
                count += 1
            elif passes and kind == UNLISTED:
                mark = TO_WALK
        bytes_at(target)[position - low] = mark
    return count


@entry_point
def list_unserved(
    documents: int, document_flags: int, flags: int, low: int, high: int, selected: int, target: int
) -> int:
    """List, in 32 bits each, the selected files that have no document, or one with any of `flags`."""
    count = 0
    for position in range(low, high):
        document = ints_at(documents)[position]
        if bytes_at(selected)[position - low] and (
            document < 0 or (flags and bytes_at(document_flags)[document] & flags)
        ):
            ints_at(target)[count] = position
            count += 1
    return count
