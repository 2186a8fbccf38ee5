"""Several workspaces on one store: what they share, and what the store does with the rest."""

import os
import random
import shutil
import stat
import subprocess
import sys
import time

import pytest

from support.indexed import Indexed, places
from tgrepd_engine.index import store
from tgrepd_engine.index.builder import Builder
from tgrepd_engine.index.claims import fair_share
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace import upkeep


def source(seed, size=6000):
    return f"{random.Random(seed).randbytes(size // 2).hex(chr(10), 20)}\nword{seed}_\n"


FILES = {f"d{seed % 3}/f{seed}": source(seed) for seed in range(40)}
OTHER_FILES = {name: source(seed + 100) for seed, name in enumerate(FILES)}


@pytest.fixture
def checkout(tmp_path):
    """Opens a workspace on this test's store."""

    def opened(name, files=(), **settings):
        tree = Indexed(tmp_path / name, files, tmp_path / "state", **settings)
        # So that all its files are old enough to be indexed together.
        time.sleep(0.03)
        return tree

    return opened


@pytest.fixture
def indexed_bytes(monkeypatch):
    """How much text each step of indexing was given."""
    sizes, add = [], Builder.add

    def counted(builder, pieces, ids):
        sizes.append(int(pieces["length"].sum()))
        add(builder, pieces, ids)

    monkeypatch.setattr(Builder, "add", counted)
    return sizes


def switch(tree, files):
    for name, text in files.items():
        tree.write(name, text)
    tree.workspace.refresh(list(map(os.fsencode, files)), Job())
    return tree.settle()


def stop(tree):
    tree.workspace.save()
    tree.workspace.close()


def stored(tree):
    return {path.name: path.stat().st_size for path in tree.stored("*")}


def test_a_further_checkout_indexes_only_what_is_its_own(checkout, indexed_bytes):
    first = checkout("first", FILES).settle()
    indexed_bytes.clear()
    moved = {f"elsewhere/{name}": text for name, text in FILES.items() if name != "d0/f0"}
    second = checkout("second", moved | {"own": "word_own\n"}).settle()
    assert indexed_bytes == [len("word_own\n")]
    result = second.search("word(0|1)_|word_own")
    assert ([row.file for row in result.matches], result.source) == (["elsewhere/d1/f1", "own"], "index")
    assert [row.file for row in first.search("word(0|1)_|word_own").matches] == ["d0/f0", "d1/f1"]


@pytest.mark.parametrize("max_memory", [1, 1 << 30])
def test_one_document_serves_many_files(checkout, indexed_bytes, max_memory):
    text = source(1, 20_000)
    copies = {f"{number:03}": text for number in range(300)}
    tree = checkout("tree", copies | {"150a": "word1_\n"}, max_memory=max_memory).settle()
    assert sum(indexed_bytes) == len(text) + len("word1_\n")
    tree.edit("000", "gone\n")
    (tree.root / "001").unlink()
    tree.workspace.refresh([b"001"], Job())
    for options in ({}, {"before_context": 1}, {"invert_match": True, "count": True}, {"paths": ("299",)}):
        result, expected = (ask("word1_", **options) for ask in (tree.settle().search, tree.scan))
        assert (result.matches, result.counts, result.total) == (
            expected.matches,
            expected.counts,
            expected.total,
        )


@pytest.mark.parametrize("changed", [5, 30, 40])
def test_touching_files_or_switching_back_indexes_nothing(checkout, indexed_bytes, changed):
    branch = dict(list(OTHER_FILES.items())[:changed])
    tree = switch(checkout("tree", FILES).settle(), branch)
    indexed_bytes.clear()
    for files in (FILES, FILES, branch, FILES):
        switch(tree, files).workspace.tend()
        store.clean(os.fsencode(tree.state))
        result = tree.search(r"word\d+_")
        assert (result.matches, result.source) == (tree.scan(r"word\d+_").matches, "index")
    assert indexed_bytes == []


def test_a_restart_reads_no_file(checkout, monkeypatch):
    stop(checkout("tree", FILES).settle())
    monkeypatch.setattr("tgrepd_engine.workspace.indexer.index_files", None)
    assert checkout("tree").settle().search("word7_").source == "index"


def test_checkouts_that_were_indexed_at_once_come_to_share(checkout, tmp_path):
    first = checkout("first", FILES | {"own": "first\n"})
    second = checkout("second", FILES | {"own": "second\n"})
    hidden = tmp_path / "hidden"
    hidden.mkdir()
    for path in first.settle().stored():
        path.rename(hidden / path.name)
    second.settle()
    for path in hidden.iterdir():
        path.rename(first.state / "index" / path.name)
    sizes = sorted(stored(first).values())
    for tree in (first, second):
        tree.workspace.save()
        tree.settle().workspace.tend()
    assert sum(path.stat().st_size >= sizes[-2] for path in first.stored()) == 1
    assert [row.content for row in second.search("first|second|word7_").matches] == ["word7_", "second"]


def test_short_lived_worktrees_leave_nothing(checkout):
    main = checkout("main", FILES).settle()
    main.workspace.save()
    before = stored(main)
    for number in range(6):
        tree = checkout("worktree", FILES | {"own": f"own{number}\n"}).settle()
        tree.workspace.save()
        shutil.rmtree(tree.root)
        tree.workspace.close()
    assert stored(main) == before


def test_a_checkout_does_not_trade_its_segment_for_anothers_copy_of_a_part(checkout):
    main = checkout("main", FILES).settle()
    main.workspace.save()
    before = stored(main)
    part = checkout("part", dict(list(FILES.items())[:18])).settle()
    main.settle().workspace.save()
    shutil.rmtree(part.root)
    part.workspace.close()
    assert stored(main) == before


def test_another_projects_segment_is_not_kept_for_one_shared_file(checkout):
    first = checkout("first", FILES | OTHER_FILES | {f"more{n}": source(n + 200) for n in range(40)}).settle()
    [large] = first.stored()
    second = checkout("second", {"LICENSE": source(200), "own": "own\n"}).settle()
    shutil.rmtree(first.root)
    first.workspace.close()
    assert not large.exists()
    assert (second.search("word200_").total, second.search("own").source) == (1, "index")


@pytest.mark.parametrize(("days", "is_kept"), [(29, True), (31, False)])
def test_a_workspace_that_is_long_unused_is_forgotten(checkout, days, is_kept):
    stop(old := checkout("old", FILES).settle())
    files = [*old.stored("manifest"), *old.stored()]
    os.utime(files[0], (0, time.time() - days * 24 * 3600))
    checkout("other", {"a": "a\n"}).settle().workspace.tend()
    assert [path.exists() for path in files] == [is_kept] * 2


def test_cleaning_spares_what_is_in_use_and_what_is_not_ours(checkout):
    running = checkout("running", FILES).settle()
    running.workspace.save()
    (running.state / "index/notes.txt").write_text("mine")
    kept = stored(running)
    stop(checkout("stopped", OTHER_FILES).settle())
    (running.state / f"index/{'a' * 32}.new").write_bytes(b"left by a killed daemon")
    removable = sum(stored(running).values()) - sum(kept.values())
    assert store.clean(os.fsencode(running.state)) == removable > 0
    assert stored(running) == kept


def test_the_store_is_private_and_holds_no_text_or_file_name(checkout):
    stop(tree := checkout("tree", {"telling_name": "telling text\n" * 50}).settle())
    assert stat.S_IMODE((tree.state / "index").stat().st_mode) == 0o700
    for path in tree.stored("*"):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert b"telling" not in path.read_bytes()


def test_the_first_formats_files_are_removed(checkout, tmp_path):
    (tmp_path / "state").mkdir()
    (old := tmp_path / f"state/{1:020}.segment").write_bytes(b"tgrepdix\1" + bytes(100))
    assert checkout("tree", FILES).settle().search("word7_").source == "index"
    assert not old.exists()


@pytest.mark.parametrize("kind", ["manifest", "secret"])
@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: bytes(len(data)), lambda data: data[:-1] + b"?!"]
)
def test_damage_beside_the_segments_costs_only_time(checkout, kind, damage):
    stop(tree := checkout("tree", FILES).settle())
    [path] = tree.stored(kind)
    path.write_bytes(damage(path.read_bytes()))
    tree = checkout("tree")
    assert tree.search("word7_").total == 1
    assert (tree.settle().search("word7_").source, tree.workspace.status()["cache_size"] > 0) == (
        "index",
        True,
    )
    stop(tree)
    assert len(tree.stored()) == 1


def overwrite(path, byte):
    with open(path, "r+b") as file:
        file.write(byte * path.stat().st_size)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: os.truncate(path, 0),
        lambda path: os.truncate(path, 5000),
        lambda path: overwrite(path, b"\xff"),
        lambda path: overwrite(path, b"\0"),
        os.unlink,
    ],
    ids=["emptied", "cut short", "ones", "zeros", "deleted"],
)
def test_a_segment_that_is_damaged_while_mapped(checkout, damage):
    tree = checkout("tree", FILES).settle()
    [path] = tree.stored()
    whole = path.read_bytes()
    damage(path)
    many = tuple(f"word{number}_" for number in range(100))
    assert (tree.search("word7_").total, tree.search("absent", extra_patterns=many).total) == (1, len(FILES))
    tree.settle().workspace.save()
    job = Job()
    assert (tree.search("word7_", job).total, job.origin) == (1, "index")
    assert job.candidates < len(FILES)
    assert path.read_bytes() == whole


def test_a_bus_error_in_another_mapping_still_ends_the_process(tmp_path):
    program = """
import mmap, os, sys
from tgrepd_platform.shared_files import SharedFile
file = SharedFile(os.fsencode(sys.argv[1]))
ours, other = file.map(100_000), mmap.mmap(file.descriptor, 0, prot=mmap.PROT_READ)
os.truncate(sys.argv[1], 0)
print(ours[99_999], flush=True)
other[99_999]
"""
    (tmp_path / "file").write_bytes(b"\1" * 100_000)
    done = subprocess.run(
        [sys.executable, "-c", program, tmp_path / "file"], capture_output=True, cwd=tmp_path
    )
    assert (done.stdout, done.returncode < 0) == (b"0\n", True)


def test_segments_stay_in_memory_until_the_store_can_be_written(checkout, tmp_path):
    tree = checkout("tree", FILES)
    tree.state.rename(tmp_path / "away")
    assert tree.settle().search("word7_").source == "index"
    with pytest.raises(OSError):
        tree.workspace.save()
    (tmp_path / "away").rename(tree.state)
    stop(tree)
    assert checkout("tree").search("word7_").source == "index"


def test_an_idle_workspace_gives_its_cache_back_until_it_is_searched(checkout, monkeypatch):
    tree = checkout("tree", FILES).settle()
    size = tree.workspace.status()["cache_size"]
    with monkeypatch.context() as later:
        later.setattr(upkeep, "IDLE_SECONDS", 0)
        assert tree.workspace.tend() == float("inf")
    tree.edit("new", "word7_\n")
    assert (tree.settle().workspace.status()["cache_size"], tree.stored("claim")) == (0, [])
    tree.workspace.changed.clear()
    assert (tree.search("word7_").total, tree.workspace.changed.is_set()) == (2, True)
    assert tree.settle().workspace.status()["cache_size"] >= size > 0


def test_daemons_share_one_budget_for_their_caches(checkout):
    files = {f"f{seed}": source(seed, 50_000 + seed) for seed in range(120)}
    settings = {"max_memory": upkeep.RESERVED_BYTES + (4 << 20)}
    first = checkout("first", files, **settings).settle()
    alone = first.workspace.status()
    second = checkout("second", files, **settings).settle()
    first.workspace.changed.clear()
    first.workspace.tend()
    assert first.workspace.changed.is_set()
    sizes = [tree.settle().workspace.status()["cache_size"] for tree in (first, second)]
    assert min(sizes) > 0 and sum(sizes) <= alone["cache_capacity"] < 2 * alone["cache_size"]
    second.workspace.close()
    assert first.settle().workspace.status()["cache_size"] > 1.5 * sizes[0]


@pytest.mark.parametrize(("others", "share"), [([], 90), ([100, 100], 30), ([10], 80), ([10, 50], 40)])
def test_a_small_claim_leaves_the_rest_to_others(others, share):
    assert fair_share(90, others) == share


def test_a_file_that_changed_unannounced_is_not_cached_for_its_twin(checkout):
    tree = checkout("tree", {"a": "needle one\n", "b": "needle one\n"})
    tree.workspace.catch_up(Job())
    assert tree.workspace.status()["cache_size"] == 0
    tree.write("a", "needle two\n")
    assert places(tree.settle().search("needle one")) == [("b", 1)]
