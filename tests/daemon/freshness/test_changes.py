"""Each kind of change, then a search at once, in every mode that promises current answers."""

import mmap
import os
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from support.keepers import scan, write
from tgrepd_engine.api.served import RootGone

OLD = "src/old.txt:needle old"


def test_edits_of_a_file(root, keep, mode):
    kept = keep(root, mode)
    assert kept.result().source == "index"
    hay = root / "src/hay.txt"

    write(root, {"new.txt": "needle new\n"})
    assert kept.search() == ["new.txt:needle new", OLD]
    (root / "new.txt").unlink()
    assert kept.search() == [OLD]

    with hay.open("a") as file:
        file.write("needle appended\n")
        file.flush()
        assert kept.search() == ["src/hay.txt:needle appended", OLD]

    kept.catch_up()
    hay.write_text("needle overwritten\n")
    assert kept.search("overwritten") == ["src/hay.txt:needle overwritten"]

    kept.catch_up()
    write(root, {"src/hay.tmp": "needle renamed\n"})
    (root / "src/hay.tmp").replace(hay)
    assert kept.search() == ["src/hay.txt:needle renamed", OLD]

    kept.catch_up()
    os.truncate(hay, 0)
    assert kept.search() == [OLD]


def test_an_edit_that_keeps_the_size_and_the_time(root, keep, mode):
    kept = keep(root, mode)
    path = root / "src/old.txt"
    before = path.stat()
    path.write_text("thread new\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert kept.search("needle|thread") == ["src/old.txt:thread new"]


def test_new_and_renamed_directories(root, keep, mode):
    kept = keep(root, mode)
    write(root, {"a/b/f.txt": "needle 1\n"})
    assert kept.search(paths=("a/b",)) == ["a/b/f.txt:needle 1"]
    (root / "a").rename(root / "c")
    assert kept.search() == ["c/b/f.txt:needle 1", OLD]

    kept.catch_up()
    write(root, {"c/b/f.txt": "needle 2\n", "a/b/f.txt": "needle 3\n"})
    assert kept.search() == ["a/b/f.txt:needle 3", "c/b/f.txt:needle 2", OLD]

    kept.catch_up()
    for old, new in [("a", "swap"), ("c", "a"), ("swap", "c")]:
        (root / old).rename(root / new)
    assert kept.catch_up().search() == ["a/b/f.txt:needle 2", "c/b/f.txt:needle 3", OLD]
    write(root, {"a/b/f.txt": "needle 4\n"})
    assert kept.search() == ["a/b/f.txt:needle 4", "c/b/f.txt:needle 3", OLD]


def test_a_directory_that_leaves_and_returns(root, keep, mode):
    kept = keep(root, mode)
    (root / "src").rename(root.parent / "away")
    assert kept.catch_up().search() == []
    write(root.parent, {"away/hay.txt": "needle away\n"})
    (root.parent / "away").rename(root / "src")
    assert kept.catch_up().search() == ["src/hay.txt:needle away", OLD]
    write(root, {"src/hay.txt": "needle back\n"})
    assert kept.search() == ["src/hay.txt:needle back", OLD]


def test_a_directory_that_is_made_anew(root, keep, mode):
    kept = keep(root, mode)
    shutil.rmtree(root / "src")
    (root / "src").mkdir()
    assert kept.catch_up().search() == []
    write(root, {"src/f.txt": "needle\n"})
    assert kept.search() == ["src/f.txt:needle"]


def test_a_name_that_changes_its_kind(root, keep, mode):
    kept = keep(root, mode)
    path = root / "src/old.txt"
    path.unlink()
    write(path, {"inner.txt": "needle\n"})
    assert kept.search() == ["src/old.txt/inner.txt:needle"]
    path.rename(root / "real")
    path.symlink_to("../real")
    assert kept.search() == ["real/inner.txt:needle"]
    path.unlink()
    write(root, {"real/inner.txt": "needle again\n"})
    assert kept.search() == ["real/inner.txt:needle again"]


def test_a_name_that_is_not_utf8(root, keep, mode, linux):
    kept = keep(root, mode)
    name = os.fsdecode(b"caf\xe9/\xff.txt")
    for text in ("needle 1", "needle 2"):
        write(root, {name: text})
        assert kept.search() == [f"caf\ufffd/\ufffd.txt:{text}", OLD]
        kept.catch_up()


def test_hard_links(root, keep, mode):
    os.link(root / "src/hay.txt", root.parent / "outside")
    kept = keep(root, mode)
    write(root.parent, {"outside": "thread\n"})
    assert kept.search("thread") == ["src/hay.txt:thread"]

    os.link(root / "src/old.txt", root / "twin.txt")
    for name in ("twin.txt", "src/old.txt"):
        write(root, {name: f"needle by {name}\n"})
        assert kept.search() == [f"src/old.txt:needle by {name}", f"twin.txt:needle by {name}"]
        kept.catch_up()


def test_a_write_through_a_mapping_that_is_then_closed(root, keep):
    kept = keep(root)
    with open(root / "src/old.txt", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
        mapping[:6] = b"thread"
    assert kept.search("thread") == ["src/old.txt:thread old"]


def test_files_that_vanish_cause_no_error(root, keep, mode):
    kept = keep(root, mode)
    done = threading.Event()

    def flicker():
        while not done.wait(0.0005):
            write(root, {"src/old.swp": "swap\n", "brief/f.txt": "swap\n"})
            (root / "src/old.swp").unlink()
            shutil.rmtree(root / "brief")
            with closing(sqlite3.connect(root / "data.db")) as database:
                database.executescript(
                    "pragma synchronous=off; pragma journal_mode=wal; pragma user_version=1"
                )

    with ThreadPoolExecutor() as pool:
        flickering = pool.submit(flicker)
        try:
            results = [kept.result() for _ in range(60)]
        finally:
            done.set()
        flickering.result()
    assert [(result.total, result.errors) for result in results] == [(1, [])] * 60
    assert [entry for entry in kept.log if entry["log_level"] != "info"] == []


def test_many_threads_each_see_their_own_write(root, keep, mode):
    kept = keep(root, mode)

    def write_and_search(writer):
        for turn in range(60 if mode == "auto" else 12):
            word = f"word_{writer}_{turn}_"
            write(root, {f"src/{writer}.txt": word})
            assert kept.search(word) == [f"src/{writer}.txt:{word}"]

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write_and_search, range(6)))


def test_a_search_during_the_first_build_is_whole(root, keep, mode):
    write(root, {f"d{n % 20}/{n}.txt": f"needle {n}\n" for n in range(300)})
    kept = keep(root, mode, wait=False)
    expected = 301
    while True:
        was_building = kept.served.building
        write(root, {f"d3/late{expected}.txt": "needle\n"})
        expected += 1
        assert kept.result(max_results=1).total == expected
        if not was_building:
            break
    assert kept.catch_up().search() == scan(root)


@pytest.mark.parametrize("fate", ["deleted", "replaced", "moved", "parent moved"])
def test_a_lost_root_is_refused(root, keep, fate):
    kept = keep(root)
    if fate in ("deleted", "replaced"):
        shutil.rmtree(root)
    else:
        moved = root if fate == "moved" else root.parent
        moved.rename(moved.with_name("elsewhere"))
    if fate != "deleted":
        write(root, {"other.txt": "needle\n"})
    with pytest.raises(RootGone):
        kept.search()
    kept.stop()
    assert root.exists() == (fate != "deleted")
