"""A tool call works while its sweep runs, and still sees every earlier write."""

import time

import pytest

from support.indexed import Indexed
from tgrepd_engine.agent import call_tool
from tgrepd_engine.output import pages
from tgrepd_engine.runtime.cores import CORES
from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.errors import NotFound
from tgrepd_protocol.search import SearchParams
from tgrepd_protocol.tools import ToolParams

pytestmark = pytest.mark.skipif(CORES < 2, reason="needs a core for the sweep")


@pytest.fixture
def tree(tmp_path):
    files = {f"d{number % 10}/{number}.c": "" for number in range(900)}
    tree = Indexed(tmp_path / "tree", files | {"d1/1.c": "needle\n"})
    time.sleep(0.05)
    tree.workspace.watcher.give_up("for the test")
    tree.workspace.live.reconcile(Job())
    return tree.settle()


def tries(tree, before=lambda: None, after=lambda total: None):
    """The total that each try of the work found."""
    job, totals = Job(), []
    snapshot = tree.workspace.view(job)
    before()

    def work():
        totals.append(pages.search(SearchParams(pattern="needle"), snapshot, job).total)
        after(totals[-1])
        return totals[-1]

    assert snapshot.answer(work, job) == totals[-1]
    return totals


CHANGES = {
    "write": (lambda tree: tree.write("d9/899.c", "needle\n"), ["d1/1.c", "d9/899.c"]),
    "create": (lambda tree: tree.write("d0/new/new.c", "needle\n"), ["d0/new/new.c", "d1/1.c"]),
    "delete": (lambda tree: (tree.root / "d1/1.c").unlink(), []),
    "rename": (lambda tree: (tree.root / "d1").rename(tree.root / "e1"), ["e1/1.c"]),
    "ignore": (lambda tree: tree.write(".ignore", "d1\n"), []),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_tool_sees_a_change_that_only_its_sweep_finds(tree, change):
    make, files = CHANGES[change]
    make(tree)
    job, call = Job(), ToolParams(name="grep", arguments={"pattern": "needle", "output_mode": "files"})
    assert call_tool(call, tree.workspace.view(job), job).value == {"files": files}


def test_work_is_done_again_only_after_a_wrong_guess(tree):
    assert tries(tree) == [1]
    tree.write("d2/2.c", "needle\n")
    assert tries(tree) == [1, 2]
    tree.write("d3/3.c", "needle\n")
    assert tries(tree) == [3]


def test_a_file_that_came_and_went_does_not_spoil_the_guess(tree):
    tree.write("d2/passing", "")
    (tree.root / "d2/passing").unlink()
    time.sleep(0.05)
    assert tries(tree) == [1]


def test_a_change_that_another_request_found_first_is_seen(tree):
    tree.write("d0/new.c", "needle\n")
    time.sleep(0.05)
    assert tries(tree, before=lambda: [tree.search("needle") for _ in range(2)]) == [1, 2]


def test_a_failure_stands_only_if_the_guess_was_right(tree):
    def fail_for_one(total):
        if total == 1:
            raise NotFound("one")

    with pytest.raises(NotFound):
        tries(tree, after=fail_for_one)
    tree.write("d2/2.c", "needle\n")
    assert tries(tree, after=fail_for_one) == [1, 2]
