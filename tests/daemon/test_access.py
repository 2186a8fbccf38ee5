"""Who can reach a daemon, what it will read, and what it leaves on disk."""

import json
import stat
import sys
from pathlib import Path

import pytest

from support.daemons import (
    TGREPD,
    TRG,
    Connection,
    RpcError,
    log_of,
    record_of,
    run,
    wait_indexed,
    wait_until,
)
from support.workloads import NEEDLES, rows
from tgrepd_daemon.lifecycle.log import MAX_LOG_BYTES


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
    record = json.loads(record_of(needles).read_text())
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
    assert (needles / ".tgrep/lookup.bin").exists()
    assert b"source: index" in run(TRG, "needle", "--stats", cwd=needles).stdout


def test_a_newer_tgreps_requests_work(needles, daemons):
    params = dict.fromkeys(
        ["binary_lines", "detail", "positions", "stats", "stop_on_nonmatch", "vimgrep"], False
    )
    params |= {"pattern": "needle", "scope": "", "engine": "auto", "encoding": "auto", "dfa_size_limit": None}
    with Connection(daemons.start(needles, "--no-auth", "--tcp", 0).record["port"]) as connection:
        result = connection.call("search", **params)
        assert (rows(result), result["hidden_complete"]) == (NEEDLES, True)
        assert rows(connection.call("search", **params | {"scope": "src/", "count": True})) == NEEDLES[1:]
        result = connection.call("files", hidden=False, scope="src/")
        assert (result["files"], result["hidden_complete"]) == (["src/b.py"], True)
        with pytest.raises(RpcError, match="count_matches"):
            connection.call("search", **params, count_matches=True)


def test_without_a_token_no_file_outside_the_workspace_is_read(needles, daemons, tmp_path):
    (tmp_path / "secret").write_text("a.txt\n")
    (needles / "rules").write_text("a.txt\n")
    (needles / "link").symlink_to(tmp_path / "secret")
    ways_out = [{"ignore_file": [name]} for name in (str(tmp_path / "secret"), "../secret", "link")]
    ways_out += [{"ignore_file": ["secret"], "cwd": "..", "paths": ["w"]}, {"root": ".."}]
    ways_out += [{"env": {"GIT_CONFIG_GLOBAL": str(tmp_path / "secret")}}, {"env": {"HOME": str(tmp_path)}}]
    with Connection(daemons.start(needles, "--no-auth", "--tcp", 0).record["port"]) as connection:
        for params in ways_out:
            for method, more in (("files", {}), ("search", {"pattern": "a"}), ("stream", {"pattern": "a"})):
                with pytest.raises(RpcError, match="without a token"):
                    connection.call(method, **params, **more)
        assert rows(connection.call("search", pattern="needle", ignore_file=["rules"])) == NEEDLES[1:]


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
    text = log_of(needles).read_text()
    assert "one needle" not in text
    assert ("need.e" in text) == bool(flags)


def test_the_log_rotates(needles, daemons):
    daemon = daemons.start(needles, "--log-patterns", indexed=False)
    for _ in range(5):
        with pytest.raises(RpcError):
            daemon.call(
                "search", pattern="x" * (MAX_LOG_BYTES // 3), extra_patterns=["a"], paths=["\0"], glob=["["]
            )
    wait_until(log_of(needles).with_suffix(".log.1").exists)
    daemon.stop()
    logs = sorted(log_of(needles).parent.glob("serve.log*"))
    assert [log.name for log in logs] == ["serve.log", "serve.log.1"]
    assert max(log.stat().st_size for log in logs) <= MAX_LOG_BYTES
