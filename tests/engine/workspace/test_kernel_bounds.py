"""The kernels over paths stay within the memory that they are given."""

import numpy as np

from support.guard_pages import guarded, in_child
from support.indexed import Indexed
from tgrepd_engine.kernels.files.calls import gather_names, select_files, stat_files
from tgrepd_engine.kernels.files.layout import LONGEST_PATH
from tgrepd_engine.kernels.files.names import STATUS, Names
from tgrepd_engine.workspace.marks import FOR_SEARCH
from tgrepd_platform.memory import address


def test_gathering_names():
    names, positions = Names.of(b"", [b"a/one", b"a/three"]), np.array([1, 0])
    expected = b"./three\0./one\0"
    assert names.text_at(positions, b"./", 2) == expected

    def check():
        for room in range(1, len(expected) + 1):
            target = guarded(room)
            used = gather_names(names.record, address(positions), 2, b"./", 2, 2, address(target), room)
            assert used == (room if room == len(expected) else -1)

    in_child(check)


def test_examining_and_selecting(tmp_path):
    tree = Indexed(tmp_path / "tree", {f"d/{number}": "x" * number for number in range(6)})
    catalog = tree.workspace.live.whole()
    count = len(catalog.names)
    too_long = [b"d" * LONGEST_PATH + b"/%d" % number for number in range(5)]
    names = Names.of(catalog.names.base, [*catalog.names.between(0, count), *too_long])
    tree.files()

    def check():
        path, statuses = guarded(2 * LONGEST_PATH), guarded(STATUS.itemsize * len(names))
        stat_files(names.record, 0, 0, len(names), False, 0, address(path), address(statuses))
        assert statuses.view(STATUS)["size"][-11:].tolist() == [*range(6), *[0] * 5]
        marks = guarded(count)
        assert (
            select_files(catalog.columns, 0, count, b"\1" * 8, FOR_SEARCH, None, 9, -1, address(marks)) == 6
        )

    in_child(check)
