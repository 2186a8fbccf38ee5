"""The campaign sets a difference aside only when a known fault of ripgrep explains all of it."""

from benchmarks.differential.commands import Command
from benchmarks.differential.compare import Case, compare
from benchmarks.differential.faults import recognise
from tgrepd_engine.workspace.snapshot import Snapshot


def test_a_late_start_is_known_by_its_cure(ripgrep, tmp_path):
    (tmp_path / "a").write_text("zabb\n")
    command = Command(tmp_path, ["-o", "--regexp=.abb|b", "--"])
    case = compare(ripgrep, command, {}, {"scan": Snapshot(bytes(tmp_path))}, None)
    assert case == Case([], "a match that starts too late")


def test_other_differences_stay():
    def is_known(flags, codes=(0, 0)):
        return recognise([*flags.split(), "--", "-m1"], codes, lambda cure: False) is not None

    assert is_known("-P -m1 -A1")
    assert is_known("-U -m1 --json", (101, 0))
    assert not is_known("-P -m1 -A1", (0, 1))
    assert not any(map(is_known, ["-o", "-v -l", "-U -Esjis", "-P -A1", "-U -m1 --json", "-U -m1 -rX -c"]))
