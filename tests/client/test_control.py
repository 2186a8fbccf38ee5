"""`tgrepd list`, `stop --all`, `logs`, `clean` and `status`, as a user reads them."""

import json
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from support.daemons import TGREPD, TRG, run
from support.sandboxes import container
from support.workloads import make_workspace
from tgrepd.cli import describe, main


def test_status_is_a_few_lines_in_ordinary_units(needles, daemons):
    (needles / ".tgrepd").mkdir()
    (needles / ".tgrepd/seal").touch()
    daemon = daemons.start(needles, "--idle-timeout", 600)
    lines = run(TGREPD, "status", needles / "src", text=True).stdout.splitlines()
    shown = dict(line.split(maxsplit=1) for line in lines)
    assert list(shown) == ["workspace", "daemon", "files", "changes", "memory", "time", "log", "note"]
    assert (shown["workspace"], shown["log"]) == (str(needles), daemon.record["log_file"])
    assert shown["files"].startswith(f"{daemon.call('status')['num_files']}, ")
    assert re.fullmatch(r"\d+ MiB of at most 640 MiB", shown["memory"])
    assert shown["time"].endswith("exits after 10 min")
    assert "which you can delete" in shown["note"]


@pytest.mark.parametrize(
    ("env", "is_checkout", "why"),
    [
        ({"TGREPD_AUTOSTART": "1"}, True, "the next search starts one"),
        ({}, True, "autostart setting is off"),
        ({}, False, "no git, jj or hg checkout"),
        ({"TMPDIR": "."}, True, "a temporary one"),
    ],
)
def test_status_says_why_no_daemon_runs(needles, env, is_checkout, why):
    if not is_checkout:
        (needles / ".git/HEAD").unlink()
    result = run(TGREPD, "status", cwd=needles, env=env, text=True)
    assert (result.returncode, why in result.stdout) == (1, True)


def test_a_frozen_daemon_is_named_and_not_waited_for(needles, daemons):
    daemon = daemons.start(needles, indexed=False)
    os.kill(daemon.pid, signal.SIGSTOP)
    assert f"(pid {daemon.pid})" in run(TGREPD, "status", needles, text=True).stdout
    assert f"cannot stop pid {daemon.pid}" in run(TGREPD, "stop", needles, text=True).stderr


def test_logs_prints_the_end_and_follows_even_after_the_daemon_has_gone(needles, daemons):
    assert b"no log" in run(TGREPD, "logs", needles).stderr
    daemon = daemons.start(needles)
    with subprocess.Popen([*TGREPD, "logs", "-f", "-n", "1", needles], stdout=subprocess.PIPE) as following:
        try:
            following.stdout.readline()
            run(TRG, "needle", cwd=needles)
            assert any(json.loads(line)["event"] == "run" for line in following.stdout)
        finally:
            following.kill()
    daemon.stop()
    assert json.loads(run(TGREPD, "logs", "-n", "1", cwd=needles / "src").stdout)["event"] == "stopped"


@pytest.mark.linux
def test_list_clean_and_stop_all(tmp_path):
    """In a container, where they reach no daemon but this test's."""
    first, second = (make_workspace(tmp_path / name) for name in ("first", "line\nbreak"))
    (second / "more.txt").write_text("more\n")
    commands = [["index", first], ["index", second], ["list"], ["list", "--json"], ["clean"]]
    commands += [["logs", first], ["stop", "--all"], ["list"], ["clean"], ["clean"]]
    script = "; printf '\\0'; ".join(shlex.join([*TGREPD, *map(str, each)]) for each in commands)
    env = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    output = run(container(tmp_path, Path.home()), "sh", "-ec", script, env=env, text=True, check=True).stdout
    _, _, listed, as_json, in_use, log, stopped, empty, freed, again = output.split("\0")
    header, *lines = listed.splitlines()
    assert header.split() == ["PID", "FILES", "MEMORY", "IDLE", "MODE", "ROOT"]
    assert [(line.split()[1], line.split()[-1]) for line in lines] == [
        ("2", str(first)),
        ("3", f"{tmp_path}/line\\nbreak"),
    ]
    assert [state["root"] for state in json.loads(as_json)] == [str(first), str(second)]
    assert "0 bytes of logs" in in_use and "stop --all" in in_use and '"started"' in log
    assert (stopped.count("stopped the daemon"), empty) == (2, "no daemon is running\n")
    assert re.fullmatch(r"freed [1-9].*: [1-9].* of indexes and [1-9].* of logs\n", freed)
    assert again.startswith("freed 0 bytes")


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("staus", "'status'"),
        ("stat", "'status'"),
        ("log", "'logs'"),
        ("ls", "'list'"),
        ("INDEX", "'index'"),
        ("qq", "--help"),
    ],
)
def test_a_mistyped_command_gets_a_suggestion(typed, hint, capsys):
    assert main([typed]) == 2
    assert hint in capsys.readouterr().err


def test_units():
    assert list(map(describe.size, (0, 1024, 600 << 20, 3 << 29))) == [
        "0 bytes",
        "1 KiB",
        "600 MiB",
        "1.5 GiB",
    ]
    assert list(map(describe.duration, (3.2, 1800, 7200, 3e5))) == ["3 s", "30 min", "2 h", "3 days"]
