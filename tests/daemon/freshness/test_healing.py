"""Changes that send no event."""

import mmap
import os

import pytest

from support.daemons import wait_until
from support.keepers import write
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace import live
from tgrepd_platform.watching import portable

OLD = "src/old.txt:needle old"


@pytest.fixture
def silence(monkeypatch):
    """From this call on, inotify's events are lost."""
    from tgrepd_platform.watching.watches import Watches

    read = Watches.read
    return lambda: monkeypatch.setattr(Watches, "read", lambda watches: (read(watches), (set(), False))[1])


def test_a_named_file_is_read_from_the_disk(root, keep):
    write(root, {".gitignore": "ignored/\n", "ignored/other": "", "src/mapped.txt": "before\n"})
    kept = keep(root)
    os.link(root / "src/hay.txt", root / "ignored/link")
    write(root, {"ignored/link": "thread\n"})
    assert kept.search("thread", paths=("src/hay.txt",)) == ["src/hay.txt:thread"]
    with open(root / "src/mapped.txt", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
        mapping[:6] = b"mapped"
        assert kept.search("mapped", paths=("src/mapped.txt",)) == ["src/mapped.txt:mapped"]


@pytest.mark.linux
def test_a_file_that_changed_unreported_is_examined_from_then_on(root, keep):
    kept = keep(root)
    os.link(root / "src/hay.txt", root.parent / "link")
    write(root.parent, {"link": "thread 0\n"})
    (root.parent / "link").unlink()
    kept.served.reload(Job())
    for turn in range(1, 4):
        os.link(root / "src/hay.txt", root.parent / "link")
        write(root.parent, {"link": f"thread {turn}\n"})
        (root.parent / "link").unlink()
        assert kept.search("thread") == [f"src/hay.txt:thread {turn}"]
        kept.catch_up()
    assert (kept.status()["watch_mode"], kept.status()["unwatched_files"]) == ("inotify", 1)
    (root / "src/hay.txt").unlink()
    wait_until(lambda: kept.status()["unwatched_files"] == 0, "the file to be forgotten", 20)


@pytest.mark.linux
@pytest.mark.parametrize("missed", [{"src/new.txt": ""}, {"src/hay.txt": "1", "src/old.txt": "2"}])
def test_a_silent_watcher_gives_way_to_sweeps(root, keep, silence, missed, monkeypatch):
    monkeypatch.setattr(live, "MOST_UNREPORTED_FILES", 1)
    kept = keep(root)
    silence()
    write(root, missed)
    kept.served.reload(Job())
    write(root, {"later.txt": "thread\n"})
    assert kept.search("thread") == ["later.txt:thread"]
    status = kept.status()
    assert (status["watch_mode"], status["watch_reason"]) == (
        "sweep",
        f"the watcher did not report a change to {min(missed)}",
    )


@pytest.mark.linux
def test_changes_made_during_a_reconcile_are_not_held_against_the_watcher(root, keep, monkeypatch):
    kept, sweep = keep(root), live.sweep

    def editing_first(*arguments):
        write(root, {"src/hay.txt": "needle edited\n", "new/f.txt": ""})
        return sweep(*arguments)

    monkeypatch.setattr(live, "sweep", editing_first)
    kept.served.reload(Job())
    assert kept.search() == ["src/hay.txt:needle edited", OLD]
    assert (kept.status()["watch_mode"], kept.status()["unwatched_files"]) == ("inotify", 0)


@pytest.mark.parametrize("mode", ["sweep", "events"])
def test_one_recursive_watch_as_on_macos(root, keep, mode, monkeypatch):
    monkeypatch.setattr(portable, "RECURSIVE", True)
    monkeypatch.setattr(portable, "GATHER_SECONDS", 0.05)
    write(root, {".gitignore": "ignored/\n", "ignored/deep/f.txt": ""})
    kept = keep(root, mode)
    wait_until(lambda: kept.status()["watches"] == 1, "the watch", 20)
    write(root, {"ignored/deep/f.txt": "needle\n", ".git/index": "needle\n", "src/new.txt": "needle new\n"})
    wait_until(lambda: kept.status()["index_progress"] == 4, "the file to be indexed without a search", 20)
    assert kept.search() == ["src/new.txt:needle new", OLD]
    (root / "src").rename(root / "moved")
    assert kept.search() == ["moved/new.txt:needle new", "moved/old.txt:needle old"]
    assert (kept.status()["watch_mode"], kept.status()["watches"]) == (mode, 1)
