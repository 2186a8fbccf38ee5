import os
import shutil
import time

import pytest

from support.indexed import Indexed, places
from tgrepd_engine.index import arranger
from tgrepd_engine.index.arranger import MOST_SMALL_SEGMENTS, TINY_BLOCKS
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace import indexer
from tgrepd_engine.workspace.live import directories_of

FILES = {
    "a.txt": "needle a\n",
    "sub/b.txt": "needle b\n",
    "sub/deep/c.log": "needle c\n",
    ".gitignore": "build/\n",
}


def change_everything(tree):
    tree.write("a.txt", "gone\n")
    tree.write("new/dir/d.txt", "needle d\n")
    tree.write("build/e.txt", "needle e\n")
    tree.write("sub/.gitignore", "*.log\n")
    os.rename(tree.root / "sub/b.txt", tree.root / "sub/z.txt")
    return [b"a.txt", b"new/dir/d.txt", b"build/e.txt", b"sub/.gitignore", b"sub/b.txt", b"sub/z.txt"]


@pytest.mark.parametrize("told_by", ["refresh", "sweep", "restart"])
def test_changes_are_in_the_next_answer(tmp_path, told_by):
    tree = Indexed(tmp_path, FILES).settle()
    tree.workspace.save()
    changed = change_everything(tree)
    if told_by == "refresh":
        tree.workspace.refresh(changed, Job())
    elif told_by == "sweep":
        tree.workspace.live.reconcile(Job())
    else:
        tree = Indexed(tmp_path)
    expected = [("new/dir/d.txt", 1), ("sub/z.txt", 1)]
    assert places(tree.search("needle")) == expected
    result = tree.settle().search("needle")
    assert (places(result), result.source) == (expected, "index")
    assert directories_of(tree.workspace.live.whole()) == [b"", b"new", b"new/dir", b"sub", b"sub/deep"]


def test_a_sweep_of_a_subdirectory_sees_rules_above_it(tmp_path):
    tree = Indexed(tmp_path, FILES).settle()
    tree.write(".gitignore", "*.log\n")
    tree.workspace.watcher.give_up("for the test")
    assert places(tree.search("needle", paths=("sub",))) == [("sub/b.txt", 1)]


@pytest.mark.parametrize("source", ["tree/.git/info/exclude", ".ignore", "home/.config/git/ignore"])
def test_unwatched_ignore_sources_are_checked(tmp_path, source):
    tree = Indexed(tmp_path / "tree", FILES, env={"HOME": str(tmp_path / "home")}).settle()
    assert tree.search("needle").total == 3
    tree.write("../" + source, "*.log\n")
    assert tree.search("needle").total == 2
    (tmp_path / source).unlink()
    assert tree.search("needle").total == 3


def test_a_write_through_one_hard_link_shows_in_the_other(tmp_path):
    tree = Indexed(tmp_path, FILES).settle()
    os.link(tmp_path / "a.txt", tmp_path / "link.txt")
    tree.workspace.refresh([b"link.txt"], Job())
    tree.settle().edit("link.txt", "fresh\n")
    assert places(tree.search("fresh")) == [("a.txt", 1), ("link.txt", 1)]


def test_a_saved_index_answers_at_once(tmp_path):
    Indexed(tmp_path, FILES).settle().workspace.save()
    tree = Indexed(tmp_path)
    assert (tree.search("needle").total, tree.search("needle").source) == (3, "index")
    assert tree.workspace.status()["cache_size"] == 0 < tree.settle().workspace.status()["cache_size"]
    assert not any(b"needle" in path.read_bytes() for path in tree.stored("*"))


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-1],
        lambda data: b"",
        lambda data: data[:8] + b"\x63" + data[9:],
        lambda data: data[:64] + bytes(len(data) - 64),
        lambda data: data[:32] + b"\xff" * 8 + data[40:],
    ],
)
def test_a_damaged_or_foreign_index_is_rebuilt(tmp_path, damage):
    tree = Indexed(tmp_path, FILES).settle()
    tree.workspace.save()
    for path in tree.stored():
        path.write_bytes(damage(path.read_bytes()))
    tree = Indexed(tmp_path)
    assert (tree.search("needle").total, tree.search("needle").source) == (3, "scan")
    assert tree.settle().search("needle").source == "index"


def test_endless_edits_do_not_grow_the_index(tmp_path):
    tree = Indexed(tmp_path, {f"f{number}": "start\n" for number in range(30)}).settle()
    for edit in range(60):
        tree.edit(f"f{edit % 30}", f"edit {edit}\n")
        tree.settle()
    tree.workspace.save()
    status = tree.workspace.status()
    tree.workspace.close()
    assert status["num_blocks"] <= 2 * 30 + TINY_BLOCKS
    assert len(tree.stored()) == status["num_segments"] <= MOST_SMALL_SEGMENTS
    assert tree.search("edit [345].").total == 30


def test_an_edit_made_while_its_file_is_being_indexed_wins(tmp_path):
    tree = Indexed(tmp_path, {"a": "old\n"})
    time.sleep(0.05)
    workspace = tree.workspace
    commits = [task() for task in workspace._upkeep._indexer.tasks(workspace.live.whole(), Job())]
    tree.edit("a", "new\n")
    workspace._update(commits[0])
    assert (tree.search("old").total, tree.search("new").total) == (0, 1)


def test_without_memory_or_disk_files_are_read_instead(tmp_path):
    tree = Indexed(tmp_path, FILES, max_memory=1)
    shutil.rmtree(tree.state)
    result = tree.settle().search("needle")
    assert (result.total, result.source) == (3, "scan")


def test_settings_take_files_out(tmp_path):
    tree = Indexed(tmp_path, FILES | {"big": "needle\n" * 100}, exclude=("deep",), max_filesize=100).settle()
    assert tree.files() == tree.files(no_ignore=True) == tree.files(no_index=True) == ["a.txt", "sub/b.txt"]


def test_a_loop_in_an_ignored_directory_is_not_followed(tmp_path):
    tree = Indexed(tmp_path, FILES | {"build/e.txt": "needle e\n"}).settle()
    (tmp_path / "build/up").symlink_to("..")
    result = tree.search("needle", follow=True, no_ignore=True)
    assert (result.total, [error.file for error in result.errors]) == (4, ["build/up"])


def test_full_segments_of_repetitive_text_are_not_merged_for_ever(tmp_path, monkeypatch):
    """Such text makes few blocks for its size."""
    monkeypatch.setattr(indexer, "SEGMENT_BLOCKS", 64)
    monkeypatch.setattr(arranger, "SEGMENT_BLOCKS", 64)
    monkeypatch.setattr(arranger, "SMALL_BLOCKS", 16)
    tree = Indexed(tmp_path, {f"f{n}": f"same line {n}\n" * 16_000 for n in range(2 * MOST_SMALL_SEGMENTS)})
    time.sleep(0.05)
    assert None in [tree.workspace.catch_up(Job()) for _ in range(8)]


@pytest.mark.parametrize("no_index", [False, True])
def test_globs_see_absolute_paths_from_the_callers_directory(tmp_path, no_index):
    tree = Indexed(tmp_path, FILES).settle()
    scope = {"cwd": "sub", "paths": (str(tmp_path),), "no_index": no_index}
    assert tree.files(glob=("/b.txt",), **scope) == ["sub/b.txt"]
    assert tree.files(glob=("!sub",), **scope) == ["a.txt", "sub/b.txt", "sub/deep/c.log"]
