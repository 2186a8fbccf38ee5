"""What an edit and a sweep cost, counted in bytes allocated and in entries examined."""

import os
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.indexed import Indexed, places
from tgrepd_engine.agent import call_tool
from tgrepd_engine.files.problems import Problems
from tgrepd_engine.output import pages
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace import live
from tgrepd_engine.workspace.catalog import Catalog
from tgrepd_protocol.errors import Cancelled
from tgrepd_protocol.search import Scope, SearchParams
from tgrepd_protocol.tools import ToolParams


def tree_of(root, count):
    return Indexed(
        root, {f"d{number % 10}/{number}.{'ch'[number % 20 // 10]}": "" for number in range(count)}
    )


def test_an_edit_takes_no_more_memory_in_a_larger_tree(tmp_path):
    def peak(count):
        tree = tree_of(tmp_path / str(count), count)
        tree.edit("d1/1.c", "")
        tree.files()
        tracemalloc.start()
        try:
            tree.edit("d0/0.c", "needle\n")
            tree.edit("d3/new/file.c", "needle\n")
            (tree.root / "d2/2.c").unlink()
            tree.workspace.refresh([b"d2/2.c"], Job())
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
            assert places(tree.search("needle")) == [("d0/0.c", 1), ("d3/new/file.c", 1)]

    assert peak(3000) < 1.2 * peak(300)


def test_hard_links_and_followed_links_need_no_copy_of_the_catalogue(tmp_path):
    tree = tree_of(tmp_path, 100)
    os.link(tmp_path / "d0/0.c", tmp_path / "d1/hard.c")
    (tmp_path / "soft").symlink_to("d2")
    tree.workspace.refresh([b"d1/hard.c", b"soft"], Job())
    tree.workspace.live.tidy(Job())
    tree.edit("d0/0.c", "needle\n")
    assert places(tree.search("needle", follow=True)) == [("d0/0.c", 1), ("d1/hard.c", 1)]
    layers, _ = tree.workspace.live.barrier(Job())
    assert layers.covered == [b"d0/0.c", b"d1/hard.c"] and "_folded" not in vars(layers)
    tree.edit("d2/new.c", "other\n")
    assert places(tree.search("other", follow=True)) == [("d2/new.c", 1), ("soft/new.c", 1)]


@pytest.fixture
def swept(tmp_path):
    """600 files in 10 directories, and a hidden directory."""
    tree = tree_of(tmp_path / "tree", 600)
    tree.write(".hidden/f.c", "needle\n")
    time.sleep(0.05)
    tree.workspace.watcher.give_up("for the test")
    tree.workspace.live.reconcile(Job())
    return tree.settle()


@pytest.fixture
def examined(swept, monkeypatch):
    paths, changed_among = [], Catalog.changed_among

    def counted(catalog, positions, since, ticket):
        before = catalog.checks[positions]
        changed = changed_among(catalog, positions, since, ticket)
        paths.extend(catalog.names.at(positions[catalog.checks[positions] != before]))
        return changed

    monkeypatch.setattr(Catalog, "changed_among", counted)
    return paths


@pytest.mark.parametrize(
    ("options", "files"),
    [({}, 600), ({"paths": ("d3",)}, 60), ({"glob": ("*.h", "!d[1-9]")}, 30), ({"paths": ("d0/0.c",)}, 0)],
)
def test_a_sweep_examines_only_what_the_scope_reaches(swept, examined, options, files):
    swept.search("needle", **options)
    assert sum(path.endswith((b".c", b".h")) for path in examined) == files
    assert len(examined) <= files + 12


def test_what_one_sweep_passes_over_the_next_finds(swept):
    swept.write("d0/0.c", "needle\n")
    (swept.root / "d1/1.c").unlink()
    swept.write("d1/1.c/inner.h", "needle\n")
    assert places(swept.search("needle", glob=("*.h",))) == [("d1/1.c/inner.h", 1)]
    assert swept.search("needle").total == 2


def test_a_sweep_lays_a_few_changes_over_the_catalogue(swept):
    base = swept.workspace.live.whole()
    for step in range(3):
        swept.write("d0/0.c", f"needle {step}\n")
        swept.write("d0/new.c", "needle\n")
        assert swept.search("needle", paths=("d0",)).total == 2
        for name in ("0.c", "new.c"):
            (swept.root / "d0" / name).unlink()
        time.sleep(0.05)
        assert swept.search("needle", paths=("d0",)).total == 0
    assert swept.workspace.live.update(lambda catalog: catalog) is base


def test_a_request_sees_the_file_that_a_later_requests_sweep_found(swept):
    swept.write("d0/new.c", "needle\n")
    time.sleep(0.05)
    waiting = swept.workspace.view(Job())
    for _ in range(2):
        assert swept.search("needle", paths=("d0",)).total == 1
    assert pages.search(SearchParams(pattern="needle", paths=("d0",)), waiting, Job()).total == 1


def test_a_tool_call_with_its_hints_examines_each_entry_once(swept, examined):
    result = call_tool(
        ToolParams(name="grep", arguments={"pattern": "needle"}), swept.workspace.view(Job()), Job()
    )
    assert ".hidden/f.c" in result.text
    assert 600 < len(examined) == len(set(examined))


def test_requests_that_arrive_together_share_a_sweep_and_later_ones_do_not(swept, examined):
    snapshots = [swept.workspace.view(Job()) for _ in range(4)]
    with ThreadPoolExecutor() as pool:
        results = pool.map(lambda each: pages.search(SearchParams(pattern="needle"), each, Job()), snapshots)
        assert [result.total for result in results] == [0] * 4
    assert 600 < len(examined) == len(set(examined))
    swept.write("d0/0.c", "needle\n")
    assert swept.search("needle").total == 1


def test_a_snapshot_keeps_its_files(tmp_path):
    tree = Indexed(tmp_path / "tree", {"a": ""})
    snapshot = tree.workspace.view(Job())
    tree.edit("b", "")
    parts = snapshot.select(snapshot.resolve(Scope(), Problems(), Job()))
    assert [path for part in parts for path in part.shown()] == [b"a"]


def test_a_new_walk_can_be_cancelled_and_is_not_lost(tmp_path, monkeypatch):
    tree = tree_of(tmp_path / "tree", 40)
    tree.write("../.ignore", "*.c\n")
    job, listed, survey = Job(), [], live.Survey._children

    def cancelling(*arguments):
        listed.append(arguments)
        if len(listed) == 2:
            job.cancel()
        return survey(*arguments)

    monkeypatch.setattr(live.Survey, "_children", cancelling)
    with pytest.raises(Cancelled):
        tree.workspace.view(job)
    assert len(listed) == 2
    assert {os.path.splitext(path)[1] for path in tree.files()} == {".h"}
