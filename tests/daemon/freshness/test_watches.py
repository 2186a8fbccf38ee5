"""What inotify costs, and what happens when it cannot be trusted."""

import os
import shutil
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.daemons import wait_until
from support.keepers import ask, write
from tgrepd_engine.runtime.job import Job, NotQuick
from tgrepd_engine.workspace import live
from tgrepd_platform.watching.mounts import mounts_within
from tgrepd_protocol.errors import TimedOut

pytestmark = pytest.mark.usefixtures("linux")
OLD = "src/old.txt:needle old"


def kernel_watches(pid):
    found = subprocess.run(["grep", "-rh", "^inotify", f"/proc/{pid}/fdinfo"], capture_output=True)
    return found.stdout.count(b"\n")


def test_ignored_directories_cost_no_watch(root, keep, mode):
    write(root, {".gitignore": "junk*\n", "junk/f.txt": "needle 1\n"})
    for number in range(2500):
        (root / f"junk{number}/inner").mkdir(parents=True)
    before = kernel_watches(os.getpid())
    kept = keep(root, mode)
    marker_watch = mode == "events"
    wait_until(lambda: kernel_watches(os.getpid()) - before == 2 + marker_watch, "watches of . and src", 20)
    write(root, {"junk/f.txt": "needle 2\n"})
    assert kept.search(paths=("junk",)) == ["junk/f.txt:needle 2"]


def test_watches_leave_with_their_directories_and_links(root, keep):
    write(root, {f"{name}/deep/f.txt": "" for name in ("ignored", "moved", "deleted")})
    os.link(root / "src/old.txt", root.parent / "link")
    before = kernel_watches(os.getpid())
    kept = keep(root)
    assert kept.status()["watches"] == kernel_watches(os.getpid()) - before == 9
    write(root, {".ignore": "ignored/\n"})
    (root / "moved").rename(root.parent / "moved")
    shutil.rmtree(root / "deleted")
    (root.parent / "link").unlink()
    wait_until(lambda: kept.status()["watches"] == kernel_watches(os.getpid()) - before == 2, "2 watches", 20)
    kept.stop()
    assert kernel_watches(os.getpid()) == before


def test_an_event_that_another_thread_holds_is_not_missed(root, keep, monkeypatch):
    kept = keep(root)
    taken, release = threading.Event(), threading.Event()
    refresh = live.refreshed

    def stalled(*arguments):
        taken.set()
        release.wait()
        return refresh(*arguments)

    monkeypatch.setattr(live, "refreshed", stalled)
    (root / "src/old.txt").unlink()  # A single event, so the queue is empty once it is taken.
    with ThreadPoolExecutor() as pool:
        try:
            assert taken.wait(20)
            with pytest.raises(NotQuick):
                kept.served.snapshot(Job(quick=True))
            with pytest.raises(TimedOut):
                kept.served.snapshot(Job(timeout_ms=30))
            waiting = pool.submit(kept.search)
        finally:
            release.set()
        assert waiting.result() == []


def test_a_paused_daemon_whose_queue_overflows(root, daemons):
    capacity = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    write(root, {"a": "", "b": "", "replaced/f.txt": ""})
    daemon = daemons.start(root)
    daemon.process.send_signal(signal.SIGSTOP)
    os.waitpid(daemon.pid, os.WUNTRACED)
    for number in range(capacity + 1):
        os.utime(root / "ab"[number % 2])
    shutil.rmtree(root / "replaced")
    write(root, {"src/hay.txt": "needle lost\n", "replaced/f.txt": ""})
    daemon.process.send_signal(signal.SIGCONT)
    assert ask(daemon) == ["src/hay.txt:needle lost", OLD]
    status = daemon.call("status")
    assert (status["watch_overflows"], status["watch_mode"]) == (1, "inotify")
    write(root, {"replaced/f.txt": "thread\n"})
    assert ask(daemon, "thread") == ["replaced/f.txt:thread"]


@pytest.mark.parametrize(
    ("limit", "reason"),
    [
        ("1 > /proc/sys/user/max_inotify_watches", "watch limit"),
        ("3 > /proc/sys/user/max_inotify_watches", "watch limit"),
        ("0 > /proc/sys/user/max_inotify_instances", "inotify cannot start"),
    ],
)
def test_a_limit_is_reached(root, start_unshared, limit, reason):
    daemon = start_unshared(f"echo {limit}", root)
    for turn in range(3):
        write(root, {"a/b/c/f.txt": f"needle {turn}\n"})
        assert ask(daemon) == [f"a/b/c/f.txt:needle {turn}", OLD]
    status = daemon.call("status")
    assert status["watch_mode"] == "sweep"
    assert reason in status["watch_reason"]
    wait_until(lambda: kernel_watches(daemon.pid) == 0, "the watches to be given back")


def test_a_filesystem_that_may_send_no_events(root, start_unshared):
    (root / "mounted").mkdir()
    daemon = start_unshared("mount -t devpts none mounted", root)
    status = daemon.call("status")
    assert status["watch_mode"] == "sweep"
    assert status["watch_reason"] == f"{root}/mounted is on devpts, where a write may send no event"
    wait_until(lambda: kernel_watches(daemon.pid) == 0, "the watches to be given back")
    write(root, {"src/hay.txt": "needle new\n"})
    assert ask(daemon) == ["src/hay.txt:needle new", OLD]


def test_a_mount_that_comes_later(root, start_unshared):
    write(root.parent, {"cover/f.txt": "needle cover\n"})
    # Only the launcher's own children keep the right to mount.
    wait = "for _ in $(seq 1200); do [ ! -e ../go ] || break; sleep 0.05; done"
    daemon = start_unshared(f"({wait}; mount --bind ../cover src) >/dev/null 2>&1 & true", root)
    assert ask(daemon) == ["src/old.txt:needle old"]
    write(root.parent, {"go": ""})
    wait_until(lambda: ask(daemon) == ["src/f.txt:needle cover"], "the mount to be noticed", 20)
    write(root.parent, {"cover/f.txt": "needle edited\n"})
    assert ask(daemon) == ["src/f.txt:needle edited"]


def test_the_mount_table():
    table = (
        b"a / ext4 rw 0 0\nb /mnt/c 9p rw 0 0\nc /mnt/c/my\\040work/data nfs4 rw 0 0\n"
        b"d /mnt/c/my\\040workshop fuse.sshfs rw 0 0\ne /mnt tmpfs rw 0 0\n"
    )
    assert mounts_within(table, b"/mnt/c/my work") == {b"": "9p", b"data": "nfs4"}
    assert mounts_within(table, b"/mnt/cat") == {b"": "tmpfs"}
    assert mounts_within(table, b"/home") == {b"": "ext4"}


def test_an_idle_workspace_never_wakes(root, keep):
    before = set(threading.enumerate())
    kept = keep(root)
    ours = [
        thread for thread in set(threading.enumerate()) - before if thread.name in ("indexing", "watching")
    ]
    assert len(ours) == 2

    def switches():
        statuses = [Path(f"/proc/self/task/{thread.native_id}/status").read_text() for thread in ours]
        return [line for status in statuses for line in status.splitlines() if "ctxt_switches" in line]

    def sleeps_through_searches_and_state_changes():
        start = switches()
        write(kept.state, {"serve.log": "needle"})
        assert kept.search() == [OLD]
        time.sleep(0.7)
        return switches() == start

    wait_until(sleeps_through_searches_and_state_changes, "the threads to rest", 20)
