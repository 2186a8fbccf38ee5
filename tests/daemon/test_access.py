"""Who can reach a daemon, what it will read, and what it leaves on disk."""

import json
import os
import shutil
import socket
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from support.daemons import TGREPD, TRG, Connection, RpcError, run, wait_indexed, wait_until
from support.workloads import NEEDLE_OUTPUT, NEEDLES, rows
from tgrepd_daemon.lifecycle.log import MAX_LOG_BYTES
from tgrepd_protocol import PROTOCOL, VERSION


def test_state_is_owner_only_and_never_staged_under_umask_zero(needles, daemons):
    subprocess.run(["git", "init", "-q"], cwd=needles, check=True)
    assert run(TRG, "needle", cwd=daemons.adopt(needles), umask=0).stdout == NEEDLE_OUTPUT
    status = wait_indexed(needles)
    state = needles / ".tgrepd"
    assert json.loads((state / "serve.json").read_text()) == {
        "pid": status["pid"],
        "socket": str(state / "serve.sock") if len(str(state)) < 90 else status["socket"],
        "root": str(needles),
        "version": VERSION,
        "protocol": PROTOCOL,
        "automatic": True,
    }
    assert stat.S_IMODE(os.stat(status["socket"]).st_mode) == 0o600
    assert run(TGREPD, "stop", needles).returncode == 0
    assert [path for path in (state, *state.rglob("*")) if path.stat().st_mode & 0o077] == []
    subprocess.run(["git", "add", "-A"], cwd=needles, check=True)
    assert subprocess.check_output(["git", "ls-files"], cwd=needles) == b"a.txt\nsrc/b.py\n"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("by_hand", [True, False])
def test_the_daemon_has_none_of_its_starters_secrets(needles, daemons, by_hand):
    env = {"DEEPSEEK_API_KEY": "dummy-1", "DATABASE_URL": "dummy-2", "TGREPD_API_KEY": "dummy-3"}
    if by_hand:
        pid = daemons.start(needles, env=env, indexed=False).pid
    else:
        pid = json.loads(run(TGREPD, "start", daemons.adopt(needles), env=env).stdout)["pid"]
    environment = Path(f"/proc/{pid}/environ").read_bytes()
    assert b"HOME=" in environment
    assert b"dummy-" not in environment


def test_nothing_outside_the_root_is_served_but_a_client_scans_it(needles, daemons, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/c.txt").write_text("outer needle\n")
    (needles / "link").symlink_to(tmp_path / "out")
    daemon = daemons.start(needles)
    ways_out = [{"paths": [name]} for name in ("../out", str(tmp_path / "out"), "link", "link/c.txt")]
    for params in [*ways_out, {"cwd": str(tmp_path / "out")}, {"follow": True}]:
        with pytest.raises(RpcError) as caught:
            daemon.call("search", pattern="needle", **params)
        assert caught.value.code == -32001
    assert run(TRG, "needle", "link", cwd=needles).stdout == b"link/c.txt:outer needle\n"


def test_tcp_needs_the_token_and_drops_http(needles, daemons):
    daemon = daemons.start(needles, "--tcp", 0)
    record = json.loads((needles / ".tgrepd/serve.json").read_text())
    token_file = Path(record["token_file"])
    assert not token_file.is_relative_to(needles)
    assert stat.S_IMODE(token_file.stat().st_mode) == 0o600
    good = {"jsonrpc": "2.0", "id": 1, "method": "auth", "params": {"token": token_file.read_text()}}
    search = {"jsonrpc": "2.0", "id": 2, "method": "search", "params": {"pattern": "needle"}}
    for first in (search, good | {"params": {"token": "wrong"}}, good | {"params": {"token": "\udcff"}}):
        with Connection(record["port"]) as connection:
            connection.send(b"".join(json.dumps(each).encode() + b"\n" for each in (first, good, search)))
            assert {reply["error"]["code"] for reply in iter(connection.receive, None)} == {-32006}
    with Connection(record["port"]) as connection:
        connection.send(b"POST / HTTP/1.1\r\nHost: x\r\n\r\n" + json.dumps(good).encode() + b"\n")
        assert connection.receive() is None
    with Connection(record["port"]) as connection:
        connection.call("auth", **good["params"])
        assert rows(connection.call("search", pattern="needle")) == NEEDLES
    if sys.platform == "linux":
        listening = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        ours = [row[1] for row in listening if row[3] == "0A" and row[1].endswith(f":{record['port']:04X}")]
        assert ours == [f"0100007F:{record['port']:04X}"]
    daemon.stop()
    assert not token_file.parent.exists()


def test_tgreps_own_requests_work_without_auth(needles, daemons):
    (needles / ".tgrep").mkdir()
    (needles / ".tgrep/lookup.bin").write_text("tgrep's own needle")
    daemons.start(needles, "--no-auth", "--tcp", 0, "--index-path", ".tgrep")
    port = json.loads((needles / ".tgrep/serve.json").read_text())["port"]
    switches = ["case_insensitive", "fixed_string", "files_only", "word_boundary", "invert_match"]
    params = dict.fromkeys([*switches, "only_matching", "multiline"], False)
    params |= {"extra_patterns": [], "glob": [], "max_count": None, "file_type": None}
    with Connection(port) as connection:
        result = connection.call("search", pattern="needle", after_context=0, before_context=1, **params)
        assert rows(result) == [NEEDLES[0], ("src/b.py", 1, "pass"), NEEDLES[1]]
        assert [row["type"] for row in result["matches"]] == ["match", "context", "match"]
        connection.send({"jsonrpc": "2.0", "method": "status", "id": 1})
        status = connection.receive()["result"]
        numbers = (
            "num_files",
            "num_trigrams",
            "cache_size",
            "cache_capacity",
            "index_progress",
            "index_total",
        )
        assert {type(status[name]) for name in numbers} == {int}
        assert (status["watcher_active"], status["indexing"]) == (True, False)
        with pytest.raises(RpcError, match="without a token"):
            connection.call("run", argv=["needle"])
        connection.send(b"POST / HTTP/1.1\r\n\r\n" + b'{"jsonrpc":"2.0","id":1,"method":"status"}\n')
        assert connection.receive() is None
    assert rows(Connection(port).call("search", pattern="needle", hidden=True)) == NEEDLES
    assert not (needles / ".tgrepd").exists()
    assert (needles / ".tgrep/lookup.bin").exists()
    assert b"source: index" in run(TRG, "needle", "--stats", cwd=needles).stdout


@pytest.mark.parametrize("shape", ["directory", "private directory", "link", "file"])
def test_a_shipped_state_directory_is_not_trusted_followed_or_signalled(
    needles, daemons, tmp_path_factory, shape
):
    outside = tmp_path_factory.mktemp("out")
    victim = outside / "victim"
    victim.write_text("untouched")
    with socket.create_server(str(outside / "serve.sock"), family=socket.AF_UNIX) as decoy:
        decoy.setblocking(False)
        bystander = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
        record = {
            "pid": bystander.pid,
            "socket": decoy.getsockname(),
            "root": str(needles),
            "automatic": True,
        }
        state = needles / ".tgrepd"
        if shape == "file":
            state.write_text("shipped")
        elif shape == "link":
            state.symlink_to(outside)
            (outside / "serve.json").write_text(json.dumps(record | {"version": VERSION}))
        else:
            state.mkdir(0o700 if shape == "private directory" else 0o755)
            (state / "serve.json").write_text(json.dumps(record | {"version": "0"}))
            (state / "serve.sock").symlink_to(decoy.getsockname())
            (state / "shipped-index").write_text("forged")
            (state / "seal").write_text("1 1\n")
            (state / "nested").symlink_to(outside)
            for name in ("serve.log", "serve.log.1", "serve.json.new", ".gitignore"):
                (state / name).symlink_to(victim)
        before = sorted(outside.iterdir())
        try:
            assert run(TGREPD, "status", needles).returncode == 1
            assert run(TGREPD, "stop", needles).returncode == 0
            assert run(TRG, "needle", cwd=daemons.adopt(needles)).stdout == NEEDLE_OUTPUT
            wait_indexed(needles)
            assert b"source: index" in run(TRG, "needle", "--stats", cwd=needles).stdout
            assert run(TGREPD, "stop", needles).returncode == 0
            assert bystander.poll() is None
        finally:
            bystander.communicate(b"\n")
        with pytest.raises(BlockingIOError):
            decoy.accept()
    assert (victim.read_text(), sorted(outside.iterdir())) == ("untouched", before)
    assert not (state / "shipped-index").exists()


def test_state_is_kept_across_restarts_but_not_across_a_copy(needles, daemons, tmp_path):
    daemons.start(needles, indexed=False).stop()
    (needles / ".tgrepd/kept").write_text("")
    shutil.copytree(needles, tmp_path / "copy")
    # A checkout can put a link into a directory that is ours.
    (needles / ".tgrepd/serve.log").unlink()
    (needles / ".tgrepd/serve.log").symlink_to(needles / "a.txt")
    for root in (needles, tmp_path / "copy"):
        daemons.start(root, indexed=False)
    assert (needles / ".tgrepd/kept").exists()
    assert not (tmp_path / "copy/.tgrepd/kept").exists()
    assert (needles / "a.txt").read_text() == "one needle\n"


def test_no_module_is_imported_from_the_workspace(needles, daemons):
    for name in ("msgspec", "uvloop", "json"):
        (needles / f"{name}.py").write_text(f"open({str(needles / 'ran')!r}, 'w')\n")
    run(TRG, "needle", cwd=daemons.adopt(needles))
    wait_indexed(needles)
    assert not (needles / "ran").exists()


@pytest.mark.parametrize("flags", [(), ("--log-patterns",)])
def test_the_log_has_figures_but_no_text_and_patterns_only_on_request(needles, daemons, flags):
    daemon = daemons.start(needles, *flags)
    daemon.call("search", pattern="need.e")
    run(TRG, "need.e", cwd=needles)
    with pytest.raises(RpcError):
        daemon.call("search", pattern="need.e(")
    daemon.stop()
    found, ran, failed = [entry for entry in daemon.log() if entry["event"] in ("search", "run")]
    assert (found["matches"], found["source"], ran["matches"]) == (2, "index", 2)
    assert found["candidates"] >= 2 and found["elapsed_ms"] > 0
    assert failed["error"] == "InvalidPattern"
    text = (needles / ".tgrepd/serve.log").read_text()
    assert "one needle" not in text
    assert ("need.e" in text) == bool(flags)


def test_the_log_rotates(needles, daemons):
    daemon = daemons.start(needles, "--log-patterns", indexed=False)
    for _ in range(5):
        with pytest.raises(RpcError):
            daemon.call(
                "search", pattern="x" * (MAX_LOG_BYTES // 3), extra_patterns=["a"], paths=["\0"], glob=["["]
            )
    wait_until((needles / ".tgrepd/serve.log.1").exists)
    daemon.stop()
    logs = sorted((needles / ".tgrepd").glob("serve.log*"))
    assert [log.name for log in logs] == ["serve.log", "serve.log.1"]
    assert max(log.stat().st_size for log in logs) <= MAX_LOG_BYTES
