"""The background thread: lagging modes, reconciling, heavy change, and its own failures."""

import gc
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.daemons import wait_until
from support.keepers import is_caught_up, scan, write
from tgrepd_engine.api import served
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.catalog import Catalog
from tgrepd_engine.workspace.live import LiveCatalog
from tgrepd_engine.workspace.workspace import Workspace

OLD = "src/old.txt:needle old"
NEW = ["new.txt:needle new", OLD]


@pytest.fixture
def rounds(monkeypatch):
    """When each round of indexing began."""
    began, catch_up = [], Workspace.catch_up

    def counted(*arguments):
        began.append(time.monotonic())
        return catch_up(*arguments)

    monkeypatch.setattr(Workspace, "catch_up", counted)
    return began


def segments(kept):
    return {path.name for path in kept.state.glob("index/*.segment")}


def test_only_events_mode_admits_that_it_may_lag(root, keep, mode):
    kept = keep(root, mode)
    assert kept.result().may_lag == (mode == "events")
    wait_until(lambda: kept.status()["watcher_active"], "the watcher", 20)
    assert kept.status()["watch_mode"] in {"auto": ("inotify", "sweep")}.get(mode, [mode])


@pytest.mark.parametrize("mode", ["sweep", "events"])
def test_changes_are_indexed_without_a_search(root, keep, mode):
    kept = keep(root, mode)
    wait_until(lambda: kept.status()["watcher_active"], "the watcher", 20)
    write(root, {"new.txt": "needle new\n"})
    wait_until(lambda: kept.status()["index_progress"] == 3, "the file to be indexed", 30)


def test_poll_lags_and_says_so(root, keep):
    kept = keep(root, "poll", poll_interval=0.05)
    assert kept.result().may_lag
    write(root, {"new.txt": "needle new\n"})
    wait_until(lambda: kept.search() == NEW, "a poll", 20)


def test_without_watching_only_a_reload_finds_changes(root, keep):
    kept = keep(root, "none", poll_interval=0.01)
    write(root, {"new.txt": "needle new\n"})
    time.sleep(0.1)
    assert (kept.search(), kept.result().may_lag, kept.status()["watcher_active"]) == ([OLD], True, False)
    kept.served.reload(Job())
    assert kept.search() == NEW


def test_the_reconcile_finds_what_no_event_reveals(root, keep, monkeypatch):
    monkeypatch.setattr(served, "RECONCILE_SECONDS", 0.1)
    monkeypatch.setattr(served, "RECONCILE_SHARE", 1)
    kept = keep(root)
    before = kept.status()["last_reconcile"]
    os.link(root / "src/hay.txt", root.parent / "later")
    write(root.parent, {"later": "thread\n"})
    wait_until(lambda: kept.search("thread") == ["src/hay.txt:thread"], "a reconcile", 20)
    wait_until(lambda: kept.status()["last_reconcile"] > before, "its time to be reported", 20)


def test_events_mode_sweeps_when_it_cannot_write_its_marker(root, keep):
    kept = keep(root, "events")
    # In one step, since the index may still be being saved there.
    os.rename(kept.state, root.parent / "moved away")
    write(root, {"new.txt": "needle new\n"})
    assert kept.search() == NEW


def test_a_branch_switch(root, keep):
    """With searches while the files change, and while the index catches up."""
    names = [f"d{number % 40}/{number}.txt" for number in range(4000)]
    write(root, dict.fromkeys(names, "left\n"))
    kept = keep(root)
    for done, name in enumerate(names, 1):
        (root / name).unlink()
        (root / name).write_text("right\n")
        if done in (1, 10, 300, len(names)):
            assert kept.result("right", max_results=1).total == done
    while not is_caught_up(kept.status()):
        assert [kept.result(word, max_results=1).total for word in ("left", "right")] == [0, len(names)]
    result = kept.result("right", max_results=1)
    assert (result.total, result.source) == (len(names), "index")


def test_touched_files_cause_little_work_and_no_loop(root, keep, rounds):
    names = [f"src/{number}.txt" for number in range(1000)]
    write(root, dict.fromkeys(names, "hay\n"))
    kept = keep(root)
    blocks = kept.status()["num_blocks"]
    rounds.clear()
    for name in names:
        os.utime(root / name)
    assert kept.catch_up().search() == [OLD]
    wait_until(lambda: rounds and time.monotonic() - rounds[-1] > 0.5, "indexing to end", 20)
    assert kept.status()["num_blocks"] <= 1.5 * blocks


def test_endless_edits_do_not_grow_the_index(root, keep):
    kept = keep(root)
    for turn in range(45):
        write(root, {f"{turn % 30}.txt": f"word{turn}\n" * 1000})
        status = kept.catch_up().status()
        assert status["num_segments"] <= 15
        assert status["num_blocks"] <= 3 * 2 * status["num_files"]
    assert kept.search(r"word\d", max_count=1) == scan(root, r"word\d", max_count=1)
    kept.stop()
    assert len(segments(kept)) == kept.status()["num_segments"]


def test_replaced_snapshots_are_freed_without_the_collector(root, keep):
    """A large tree's catalogue takes megabytes, and the collector counts only objects."""
    kept = keep(root)
    gc.collect()
    gc.disable()
    try:
        before = sum(type(each) is Catalog for each in gc.get_objects())
        for turn in range(50):
            write(root, {"src/hay.txt": f"word{turn}"})
            assert kept.search(f"word{turn}") == [f"src/hay.txt:word{turn}"]
        assert sum(type(each) is Catalog for each in gc.get_objects()) - before < 10
    finally:
        gc.enable()


def test_the_first_build_ends_and_indexing_is_spaced_under_endless_edits(root, keep, rounds, monkeypatch):
    monkeypatch.setattr(served, "DEBOUNCE_SECONDS", 0.2)
    done = threading.Event()

    def append():
        with open(root / "busy.log", "ab", buffering=0) as file:
            while not done.wait(0.002):
                file.write(b"line\n")

    with ThreadPoolExecutor() as pool:
        pool.submit(append)
        try:
            kept = keep(root, wait=False)
            wait_until(lambda: not kept.served.building, "the first build")
            rounds.clear()
            time.sleep(1)
            assert len(rounds) <= 12
        finally:
            done.set()


def test_max_cpu_makes_the_indexer_rest(root, keep, monkeypatch):
    began, catch_up = [], Workspace.catch_up

    def costly(*arguments):
        began.append(time.monotonic())
        enough = time.thread_time() + 0.05
        while time.thread_time() < enough:
            pass
        return catch_up(*arguments)

    monkeypatch.setattr(Workspace, "catch_up", costly)
    monkeypatch.setattr(served, "usable_cores", lambda: 1)
    keep(root, max_cpu=10, wait=False)
    wait_until(lambda: len(began) > 1, "a second round")
    assert began[1] - began[0] >= 0.49


@pytest.mark.parametrize("step", ["open", "catch_up"])
def test_after_a_failure_searches_scan_until_a_new_index_is_built(root, keep, monkeypatch, step):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(served, "RETRY_SECONDS", 0.05)
    with monkeypatch.context() as broken:
        broken.setattr(Workspace, step, fail)
        kept = keep(root, wait=False)
        wait_until(lambda: "MemoryError" in (kept.status()["index_error"] or ""), "the failure")
        write(root, {"new.txt": "needle new\n"})
        assert kept.search() == NEW
    wait_until(lambda: kept.result().source == "index", "a new index")
    (root / "new.txt").unlink()
    assert kept.search() == [OLD]


def test_a_failed_watcher_gives_way_to_sweeps(root, keep, monkeypatch, linux):
    kept = keep(root)
    monkeypatch.setattr(LiveCatalog, "pull", lambda *_: 1 / 0)
    write(root, {"new.txt": "needle new\n"})
    wait_until(lambda: kept.status()["watch_mode"] == "sweep", "the failure")
    assert kept.search() == NEW
    assert "ZeroDivisionError" in kept.status()["watch_reason"]


def test_saves_follow_the_first_build_and_come_on_stop(root, keep):
    kept = keep(root)
    [manifest] = kept.state.glob("index/*.manifest")
    first = manifest.read_bytes()
    write(root, {"new.txt": "needle new\n"})
    kept.catch_up()
    assert manifest.read_bytes() == first
    kept.stop()
    assert len(manifest.read_bytes()) > len(first)


def test_a_deleted_state_directory_harms_nothing(root, keep, monkeypatch):
    monkeypatch.setattr(served, "SAVE_SECONDS", 0.05)
    kept = keep(root)
    kept.state.rename(root.parent / "gone")
    write(root, {"new.txt": "needle new\n"})
    assert wait_until(lambda: kept.status()["save_error"], "a save") == "No such file or directory"
    assert kept.catch_up().search() == NEW
    kept.stop()
    assert not kept.state.exists()
    assert "the index was not saved" in [entry["event"] for entry in kept.log]
