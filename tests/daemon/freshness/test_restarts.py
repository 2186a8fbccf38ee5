"""Whatever happened to the last daemon or its files, the next answer is right."""

import os
import random
import shutil
import threading
import time
from pathlib import Path

import pytest

from support.daemons import PATIENCE, wait_until
from support.keepers import ask, is_caught_up, private_memory, scan, state_of, write
from tgrepd_engine.workspace.workspace import Workspace

OLD = "src/old.txt:needle old"


def overwrite(path, at, data):
    with open(path, "r+b") as file:
        file.seek(at)
        file.write(data)


def replace_by(make):
    return lambda path: (path.unlink(), make(path))


DAMAGE = {
    "empty": lambda path: os.truncate(path, 0),
    "cut short": lambda path: os.truncate(path, path.stat().st_size - 1),
    "grown": lambda path: os.truncate(path, path.stat().st_size + 8),
    "another version": lambda path: overwrite(path, 8, b"\xff"),
    "huge counts": lambda path: overwrite(path, 32, b"\xff" * 24),
    "zeroed signatures": lambda path: overwrite(path, 64, bytes(path.stat().st_size * 9 // 10)),
    "noise at the end": lambda path: overwrite(
        path, path.stat().st_size - 64, random.Random(1).randbytes(64)
    ),
    "half written": lambda path: path.rename(f"{path}.new"),
    "a directory": replace_by(Path.mkdir),
    "a pipe": replace_by(os.mkfifo),
    "a link": replace_by(lambda path: path.symlink_to("../src/old.txt")),
}


def test_an_unchanged_tree_reuses_its_index(root, keep):
    keep(root).stop()
    saved = {path: path.stat().st_ino for path in state_of(root).glob("index/*.segment")}
    kept = keep(root)
    assert (kept.search(), kept.result().source) == ([OLD], "index")
    kept.stop()
    assert {path: path.stat().st_ino for path in kept.state.glob("index/*.segment")} == saved != {}


def test_changes_while_no_daemon_ran(root, keep, mode):
    write(root, {"gone.txt": "needle\n", "a.txt": "needle a\n", "b.txt": "needle b\n", "c.txt": "needle c\n"})
    keep(root, mode).stop()
    before = (root / "src/hay.txt").stat()
    write(root, {"new/f.txt": "needle new\n", "src/hay.txt": "pin\n", ".gitignore": "c.txt\n"})
    os.utime(root / "src/hay.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    (root / "gone.txt").unlink()
    (root / "a.txt").replace(root / "b.txt")
    expected = ["b.txt:needle a", "new/f.txt:needle new", "src/hay.txt:pin", OLD]
    kept = keep(root, mode, wait=False)
    assert kept.search("needle|pin") == expected
    assert kept.catch_up().search("needle|pin") == expected


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_index(root, keep, damage):
    keep(root).stop()
    saved = list(state_of(root).glob("index/*.segment"))
    assert saved
    for path in saved:
        DAMAGE[damage](path)
    kept = keep(root)
    assert (kept.search(), kept.result().source) == ([OLD], "index")
    kept.stop()
    assert kept.status()["save_error"] is None
    assert keep(root).search() == [OLD]


def test_an_index_copied_with_its_tree(root, keep):
    keep(root).stop()
    copy = shutil.copytree(root, root.with_name("copy"))
    write(copy, {"src/old.txt": "thread old\n"})
    shutil.copystat(root / "src/old.txt", copy / "src/old.txt")
    assert keep(copy).search("needle|thread") == ["src/old.txt:thread old"]


def test_changed_settings(root, keep):
    write(root, {"big.txt": "needle big\n" + "hay\n" * 500, "out/f.txt": "needle out\n", ".ignore": "out/\n"})
    big, out = "big.txt:needle big", "out/f.txt:needle out"
    for settings, expected in [
        ({"exclude": ("src",), "max_filesize": 1000}, []),
        ({}, [big, OLD]),
        ({"max_filesize": 1000}, [OLD]),
        ({"no_ignore": True, "exclude": ("src",)}, [big, out]),
        ({}, [big, OLD]),
    ]:
        kept = keep(root, wait=False, **settings)
        assert kept.search() == expected
        assert kept.catch_up().search() == expected
        kept.stop()


def test_a_stop_in_mid_build_ends_the_threads_and_keeps_what_was_built(root, keep, monkeypatch):
    catch_up, went_round = Workspace.catch_up, threading.Event()

    def endless(workspace, job):
        while catch_up(workspace, job) is not None:
            time.sleep(0.01)
        went_round.set()
        while True:
            job.check()
            time.sleep(0.001)

    with monkeypatch.context() as slow:
        slow.setattr(Workspace, "catch_up", endless)
        before = set(threading.enumerate())
        kept = keep(root, wait=False)
        assert went_round.wait(PATIENCE)
        assert kept.served.building
        kept.stop()
    assert not {"indexing", "watching"} & {thread.name for thread in set(threading.enumerate()) - before}
    assert list(kept.state.glob("index/*.segment"))
    assert keep(root).search() == [OLD]


def test_kill_9(root, daemons):
    daemon = daemons.start(root)
    write(root, {"src/hay.txt": "needle unsaved\n"})
    assert ask(daemon) == ["src/hay.txt:needle unsaved", OLD]
    daemon.kill()
    (root / "src/old.txt").unlink()
    daemon = daemons.start(root, indexed=False)
    assert ask(daemon) == ["src/hay.txt:needle unsaved"]
    daemon.wait_indexed()
    assert ask(daemon) == ["src/hay.txt:needle unsaved"]


def test_a_full_disk(root, start_unshared):
    write(root, {"big.txt": "hay\n" * 500_000})
    (root.parent / "disk").mkdir()
    daemon = start_unshared("mount -t tmpfs -o size=64k none ../disk", root, "--index-path", "../disk/state")
    assert daemon.call("status")["save_error"] == "No space left on device"
    write(root, {"new.txt": "needle new\n"})
    assert ask(daemon) == ["new.txt:needle new", OLD]
    assert daemon.stop() == 0


@pytest.mark.parametrize("megabytes", [8, 80])
def test_memory_stays_under_the_cap(root, daemons, linux, megabytes):
    """Random text does not compress, so the larger tree cannot be held within the cap."""
    cap, rng = 120, random.Random(megabytes)
    for number in range(megabytes * 8):
        write(
            root,
            {f"d{number % 9}/{number}.txt": f"{rng.randbytes(1 << 16).hex(chr(10), 40)}\nword{number}_\n"},
        )
    daemon = daemons.start(root, "--max-memory", cap)
    wait_until(lambda: is_caught_up(daemon.call("status")), "the index")
    assert ask(daemon, "word7_") == ["d7/7.txt:word7_"]
    assert daemon.call("search", pattern=r"word\d+_", max_results=1)["total"] == megabytes * 8
    assert ask(daemon, "c0ffee") == scan(root, "c0ffee")
    assert private_memory(daemon.pid) < cap << 20
