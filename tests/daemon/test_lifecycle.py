"""How daemons start, stay and go."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.daemons import TGREPD, TRG, RpcError, log_of, record_of, run, status_of, wait_indexed, wait_until
from support.workloads import ENDLESS, NEEDLE_OUTPUT, NEEDLES, add_hay, make_workspace, rows
from tgrepd import Client
from tgrepd.library.spawn import wait_out_start
from tgrepd_protocol.discovery import start_log


def starts(root):
    return log_of(root).read_text().count('"event":"started"')


def test_it_still_listens_after_a_garbage_collection(needles, daemons):
    """Listing this many files makes enough objects to start one."""
    for number in range(25_000):
        (needles / f"empty{number}").touch()
    assert daemons.start(needles).call("search", pattern="needle")["total"] == 2


def test_eight_racing_clients_get_right_answers_and_one_daemon(needles, daemons):
    daemons.adopt(needles)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: run(TRG, "needle", cwd=needles), range(8)))
    assert {(each.returncode, each.stdout, each.stderr) for each in results} == {(0, NEEDLE_OUTPUT, b"")}
    assert wait_indexed(needles)["idle_timeout"] == 1800
    assert starts(needles) == 1


def test_racing_starts_by_hand_leave_one_daemon(needles):
    racers = [subprocess.Popen([*TGREPD, "serve", needles], stderr=subprocess.PIPE) for _ in range(3)]
    try:
        wait_until(lambda: sum(racer.poll() is None for racer in racers) == 1)
        status = wait_until(lambda: status_of(needles))
        assert status["idle_timeout"] == 0
        for racer in racers:
            if racer.pid != status["pid"]:
                assert (racer.returncode, b"already serves" in racer.stderr.read()) == (2, True)
    finally:
        for racer in racers:
            racer.terminate()
            racer.communicate()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_cleans_up_and_tells_requests_to_go_elsewhere(needles, daemons, number):
    daemon = daemons.start(add_hay(needles), indexed=False)
    with daemon.connect() as connection:
        connection.request("search", **ENDLESS)
        connection.call("cancel", id="another")
        daemon.process.send_signal(number)
        assert connection.receive()["error"]["code"] == -32004
    assert daemon.process.wait(60) == 0
    assert not record_of(needles).exists()
    assert not os.path.exists(daemon.record["socket"])


def test_what_a_killed_daemon_left_blocks_nothing(needles, daemons):
    daemon, record = daemons.start(needles, indexed=False), record_of(needles)
    pose_as(needles, pid=os.getpid())
    daemon.kill()
    assert run(TGREPD, "stop", needles).returncode == 0
    assert run(TRG, "needle", cwd=daemons.adopt(needles)).stdout == NEEDLE_OUTPUT
    assert wait_indexed(needles)["pid"] == json.loads(record.read_text())["pid"] != os.getpid()


def test_status_and_edits_do_not_put_off_the_idle_exit(needles, daemons):
    daemon = daemons.start(needles, "--idle-timeout", 2, indexed=False)

    def has_gone_despite_the_noise():
        (needles / "a.txt").write_text(str(time.time()))
        status_of(needles)
        return daemon.process.poll() is not None

    wait_until(has_gone_despite_the_noise)
    assert (daemon.process.returncode, daemon.log()[-1]["reason"]) == (0, "idle")


def test_a_search_resets_the_deadline_and_holds_it_while_it_runs(needles, daemons):
    daemon = daemons.start(add_hay(needles), "--idle-timeout", 2, indexed=False)
    with daemon.connect() as connection:
        assert connection.call("search", **ENDLESS, timeout_ms=3200)["timed_out"]
        assert connection.call("status")["idle_seconds"] < 2


def test_the_daemon_idles_out_under_a_live_client_unseen(needles, daemons, monkeypatch):
    monkeypatch.setenv("TGREPD_IDLE_TIMEOUT", "1")
    with Client(daemons.adopt(needles)) as client:
        first = client.status().pid
        wait_until(lambda: not record_of(needles).exists())
        monkeypatch.delenv("TGREPD_IDLE_TIMEOUT")
        assert rows(client.search("needle")) == NEEDLES
        assert wait_indexed(needles)["pid"] != first
        assert client.search("needle").source == "index"


def pose_as(root, **fields):
    record = record_of(root)
    record.write_text(json.dumps(json.loads(record.read_text()) | fields))


def test_an_automatic_daemon_of_another_version_is_replaced(needles, daemons):
    old = json.loads(run(TGREPD, "start", daemons.adopt(needles)).stdout)
    pose_as(needles, version="0.0.1")
    assert run(TRG, "needle", cwd=needles).stdout == NEEDLE_OUTPUT
    assert wait_indexed(needles)["pid"] != old["pid"]


def test_a_daemon_started_by_hand_is_never_replaced(needles, daemons):
    daemon = daemons.start(daemons.adopt(needles))
    pose_as(needles, version="0.0.1")
    assert Client(needles).search("needle").source == "index"
    pose_as(needles, protocol=0)
    result = Client(needles).search("needle")
    assert (rows(result), result.source) == (NEEDLES, "scan")
    assert not os.path.exists(start_log(str(needles)))
    assert status_of(needles)["pid"] == daemon.pid


@pytest.mark.parametrize("fate", ["deleted", "moved"])
def test_a_daemon_leaves_with_its_root(needles, daemons, tmp_path, fate):
    daemon = daemons.start(needles)
    with Client(needles) as client, daemon.connect() as connection:
        assert client.search("needle").source == "index"
        if fate == "moved":
            needles.rename(tmp_path / "moved")
            assert run(TRG, "needle", cwd=tmp_path / "moved").stdout == NEEDLE_OUTPUT
        else:
            shutil.rmtree(needles)
        needles.mkdir()
        (needles / "new.txt").write_text("new needle\n")
        assert rows(client.search("needle")) == [("new.txt", 1, "new needle")]
        with pytest.raises((RpcError, OSError)):
            connection.call("search", pattern="needle")
    assert daemon.process.wait(60) == 0
    assert os.listdir(needles) == ["new.txt"]


def test_a_daemon_started_by_hand_makes_its_state_again(needles, daemons):
    daemon = daemons.start(needles)
    shutil.rmtree(record_of(needles).parent)
    assert run(TRG, "needle", cwd=needles).stdout == NEEDLE_OUTPUT
    wait_until(record_of(needles).exists)
    assert wait_indexed(needles)["pid"] == daemon.pid


def test_a_daemon_whose_state_was_moved_gives_way_to_the_next(needles, daemons):
    with Client(daemons.adopt(needles)) as client:
        first = client.status().pid
        record_of(needles).parent.rename(old := record_of(needles).parent.with_suffix(".old"))
        assert run(TRG, "needle", cwd=needles).stdout == NEEDLE_OUTPUT
        wait_until(lambda: not (old / "serve.json").exists())
        old.rmdir()
        assert client.status().pid != first
        assert record_of(needles).exists()


def test_a_path_too_long_for_a_socket_and_not_utf8(tmp_path, daemons):
    odd = "\udcff" if os.uname().sysname == "Linux" else ""
    root = daemons.adopt(make_workspace(tmp_path / ("long " * 30 + odd)))
    assert run(TRG, "needle", cwd=root).stdout == NEEDLE_OUTPUT
    status = wait_indexed(root)
    assert json.loads(record_of(root).read_text())["socket"] == status["socket"]
    assert b"source: index" in run(TRG, "needle", "--stats", cwd=root).stdout
    assert Client(root).status().root == str(root)
    assert os.fsencode(root) in run(TGREPD, "status", root).stdout


def test_a_failed_start_is_reported_once_and_not_repeated(needles, daemons):
    daemons.adopt(needles)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        env = {"TGREPD_TCP": str(taken.getsockname()[1])}
        complaints, stamps = [], []
        for _ in range(4):
            result = run(TRG, "needle", cwd=needles, env=env)
            assert (result.returncode, result.stdout) == (0, NEEDLE_OUTPUT)
            wait_out_start(str(needles))
            complaints.append(b"Address already in use" in result.stderr)
            stamps.append(os.stat(start_log(str(needles))).st_mtime_ns)
        assert complaints == [False, True, False, False]
        assert len(set(stamps[1:])) == 1
        refused = run(TGREPD, "start", needles, env=env)
    assert (refused.returncode, b"Address already in use" in refused.stderr) == (2, True)
    assert json.loads(run(TGREPD, "start", needles).stdout)["started"]


@pytest.mark.parametrize("place", ["home", "temporary", "no workspace"])
def test_nothing_is_created_in_a_home_directory_or_outside_a_workspace(needles, daemons, place):
    env = {"home": {"HOME": str(needles)}, "temporary": {"TMPDIR": str(needles)}}.get(place)
    if place == "no workspace":
        (needles / ".git/HEAD").unlink()
    assert run(TRG, "needle", cwd=daemons.adopt(needles), env=env).stdout == NEEDLE_OUTPUT
    if env:
        for command in ("serve", "start", "index"):
            refused = run(TGREPD, command, cwd=needles, env=env)
            assert (refused.returncode, b"home directory" in refused.stderr) == (2, True)
    assert not os.path.exists(start_log(str(needles)))
    assert not log_of(needles).exists()


def test_the_users_settings_give_one_answer_by_scan_and_by_index(needles, daemons, tmp_path):
    (tmp_path / "tgrepd").mkdir()
    (tmp_path / "tgrepd/config.toml").write_text('exclude = ["src"]\nmax-filesize = "1K"\nno-ignore = true\n')
    (needles / ".gitignore").write_text("a.txt\n")
    (needles / "big.txt").write_text("needle\n" * 200)
    env = {"XDG_CONFIG_HOME": str(tmp_path)}
    assert run(TRG, "needle", cwd=daemons.adopt(needles), env=env).stdout == b"a.txt:one needle\n"
    status = wait_indexed(needles)
    assert (status["exclude"], status["max_filesize"], status["no_ignore"]) == (["src"], 1024, True)
    result = Client(needles).search("needle")
    assert (rows(result), result.source) == (NEEDLES[:1], "index")


def test_an_index_path_that_holds_the_workspace_is_refused(needles):
    refused = run(TGREPD, "serve", needles, "--index-path", ".")
    assert (refused.returncode, b"--index-path" in refused.stderr) == (2, True)
    assert sorted(os.listdir(needles)) == [".git", "a.txt", "src"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_long_searches_keep_to_max_cpu(needles, daemons):
    """The share is of the cores that the daemon may use: here one."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        daemon = daemons.start(add_hay(needles), "--max-cpu", 25)
    finally:
        os.sched_setaffinity(0, cores)

    def cpu_seconds():
        fields = Path(f"/proc/{daemon.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    # What the first such search loads cannot be paced.
    daemon.call("search", **ENDLESS | {"paths": ["hay.txt"]})
    before = cpu_seconds()
    assert daemon.call("search", **ENDLESS | {"paths": ["hay.txt"] * 100}, timeout_ms=4000)["timed_out"]
    assert cpu_seconds() - before < 4 * 0.25 + 0.6
