"""`tgrepd doctor` on a sound machine, and on ones with a fault."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from support.daemons import TGREPD, TRG, run
from support.homes import contents
from tgrepd.cli import main
from tgrepd.doctor import machine


def doctor(*wrapper, **options):
    """The exit code, and each subject's level, text and cure."""
    done = run([*wrapper, *TGREPD], "doctor", **options)
    assert done.stderr == b""
    rows = re.findall(r"(?m)^(\w+) +(\w+) +(.*)\n(?: +cure +(.*))?", done.stdout.decode())
    assert all((level == "ok") == (cure == "") for level, _, _, cure in rows)
    return done.returncode, {subject: (level, text, cure) for level, subject, text, cure in rows}


def write_trg(home, script):
    (home / ".local/bin").mkdir(parents=True, exist_ok=True)
    (home / ".local/bin/trg").write_text(script)
    (home / ".local/bin/trg").chmod(0o755)


def test_a_sound_machine_passes_and_keeps_nothing(user_home, tmp_path, daemons, needles):
    main(["install", "claude", "dsh", "rg"])
    write_trg(user_home, f'#!/bin/sh\nexec {shlex.join(TRG)} "$@"\n')
    daemons.start(needles)
    (scratch := tmp_path / "tmp").mkdir()
    before = contents(user_home)
    env = {"TGREPD_AUTOSTART": "1", "TMPDIR": str(scratch), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    code, found = doctor(cwd=needles, env=env)
    assert code == 0
    subjects = "settings kernels sandbox cache daemon search trg watching workspace claude dsh rg"
    assert {subject: level for subject, (level, *_) in found.items()} == dict.fromkeys(subjects.split(), "ok")
    assert f"{needles} has 2 files" in found["workspace"][1]
    assert "offers grep, glob" in found["claude"][1]
    assert (contents(user_home), contents(scratch)) == (before, {})
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_each_fault_has_its_cure(user_home, tmp_path):
    main(["install", "codex", "gemini", "cursor", "opencode", "rg"])
    for name in (".codex/config.toml", ".local/bin/rg"):
        path = user_home / name
        path.write_text(path.read_text().replace(sys.executable, "/gone/python"))
    (user_home / ".gemini/settings.json").write_text("{")
    for name, key, change in [
        (".cursor/mcp.json", "mcpServers", lambda server: server["args"].append("--no-such-option")),
        (".config/opencode/opencode.json", "mcp", lambda server: server.update(enabled=False)),
    ]:
        settings = json.loads((user_home / name).read_text())
        change(settings[key]["tgrepd"])
        (user_home / name).write_text(json.dumps(settings))
    write_trg(user_home, "#!/gone/python\n")
    (tmp_path / "file").touch()
    code, found = doctor(env={"XDG_CACHE_HOME": str(tmp_path / "file"), "TGREPD_WATCH_MODE": "poll"})
    assert code == 1
    for subject, level, words in [
        ("cache", "FAILED", "XDG_CACHE_HOME"),
        ("trg", "FAILED", "install tgrepd again"),
        ("watching", "warning", "watch-mode"),
        ("codex", "FAILED", "/gone/python"),
        ("gemini", "FAILED", "not valid JSON"),
        ("cursor", "FAILED", "--no-such-option"),
        ("opencode", "warning", "turned off"),
        ("rg", "FAILED", "tgrepd install rg"),
    ]:
        assert found[subject][0] == level
        assert words in " ".join(found[subject])


def test_an_old_pips_slow_script_is_noticed(user_home):
    write_trg(user_home, f"#!{sys.executable}\nimport re\n")
    assert "--upgrade pip" in machine.check_trg().cure


def test_no_daemon_is_tried_with_a_bad_setting(user_home):
    code, found = doctor(env={"TGREPD_MAX_CPU": "many"})
    assert (code, found["settings"][0], "daemon" in found) == (1, "FAILED", False)


@pytest.mark.linux
def test_a_sandbox_is_named(bwrap, user_home):
    code, found = doctor(bwrap, "--dev-bind", "/", "/", "--unshare-pid")
    assert (code, found["sandbox"][0], "daemon" in found) == (1, "FAILED", False)
    assert "outside the sandbox" in found["sandbox"][2]


@pytest.mark.linux
def test_a_limit_that_was_reached_gets_a_higher_one():
    status = {"watch_mode": "sweep", "watch_reason": "the inotify watch limit was reached"}
    wanted = re.search(r"max_user_watches=(\d+)", machine.check_watching(status).cure)
    assert int(wanted[1]) > int(Path("/proc/sys/fs/inotify/max_user_watches").read_text())
