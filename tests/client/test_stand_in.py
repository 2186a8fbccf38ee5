"""The `rg` that `tgrepd install rg` writes, beside a real ripgrep and without one."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support.daemons import run, wait_indexed
from support.homes import contents
from support.workloads import NEEDLE_OUTPUT
from tgrepd.cli import main

IMPORTS = {"PYTHONPROFILEIMPORTTIME": "1"}


@pytest.fixture
def rg(user_home):
    assert main(["install", "rg"]) == 0
    return [user_home / ".local/bin/rg"]


def add_to_path(monkeypatch, *directories):
    monkeypatch.setenv("PATH", os.pathsep.join([os.environ["PATH"], *map(str, directories)]))


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def imported(done):
    return set(re.findall(r"(?m)^import time:.*\| +(\S+)$", done.stderr.decode()))


def source(done):
    """Only tgrepd's `--stats` names one."""
    return (re.findall(rb"source: (\w+)", done.stdout) or [b"ripgrep"])[0]


def test_the_version_is_ripgreps_and_then_ours(rg):
    for argv in (["--version"], ["-V"], ["--no-config", "--version"]):
        assert re.match(rb"ripgrep 15\.\d+\.\d+\ntgrepd \d", run(rg, *argv).stdout)


def test_ripgrep_answers_until_the_daemon_does(ripgrep, rg, needles, daemons, monkeypatch):
    add_to_path(monkeypatch, Path(ripgrep).parent)
    daemons.adopt(needles)
    assert source(run(rg, "--stats", "needle", cwd=needles)) == b"ripgrep"
    wait_indexed(needles)
    assert source(run(rg, "--stats", "needle", cwd=needles)) == b"index"
    assert run(rg, "needle", cwd=needles).stdout == NEEDLE_OUTPUT
    piped = run(rg, "--stats", "b", cwd=needles, input=b"a\nb\n")
    assert (piped.stdout[:2], source(piped)) == (b"b\n", b"ripgrep")


@pytest.mark.parametrize("has_daemon", [False, True])
def test_errors_start_as_ripgreps_do(ripgrep, rg, needles, daemons, has_daemon):
    if has_daemon:
        daemons.start(needles)
    for argv in (["("], ["--no-such-flag"], ["-g", "[", "a"], ["-tnone", "a"], [r"a\nb"]):
        ours, theirs = (run(program, *argv, cwd=needles) for program in (rg, [ripgrep]))
        assert (ours.returncode, ours.stderr.split()[:3]) == (2, theirs.stderr.split()[:3])
    # VS Code passes this flag, and wants a line with nothing before these words.
    assert b"\nregex parse error" in run(rg, "--engine", "auto", "(", cwd=needles).stderr


@pytest.mark.parametrize("case", ["pipe", "no workspace", pytest.param("sandbox", marks=pytest.mark.linux)])
def test_handing_over_imports_only_our_own_few_modules(bwrap, ripgrep, rg, needles, monkeypatch, case):
    add_to_path(monkeypatch, Path(ripgrep).parent)
    command, options = {
        "pipe": (rg, {"cwd": needles, "input": b"needle\n"}),
        "no workspace": (rg, {"cwd": needles.parent}),
        "sandbox": ([bwrap, "--dev-bind", "/", "/", *rg], {"cwd": needles}),
    }[case]
    done = run(command, "--stats", "needle", env=IMPORTS | {"TGREPD_AUTOSTART": "1"}, **options)
    assert (done.returncode, source(done)) == (0, b"ripgrep")
    extra = imported(done) - imported(run([sys.executable], "-c", "", env=IMPORTS))
    assert "tgrepd.trg" in extra
    assert {name for name in extra if not name.startswith(("tgrepd", "_"))} <= {"errno", "time"}


def test_it_scans_when_every_other_rg_leads_back_to_it(rg, needles, tmp_path, monkeypatch):
    main(["install", "rg", "--dir", str(tmp_path / "second")])
    shim = script(tmp_path / "shims/rg", 'exec rg "$@"')
    script(needles / "rg", "echo the repository ran")
    add_to_path(monkeypatch, tmp_path / "second", ".", "", shim.parent)
    assert run(rg, "needle", cwd=needles).stdout == NEEDLE_OUTPUT


@pytest.mark.parametrize(
    "make", [lambda path: script(path, "echo real"), lambda path: path.symlink_to("gone")]
)
def test_another_rg_is_never_touched(user_home, capsys, make):
    make(user_home / "rg")
    before = contents(user_home)
    assert main(["install", "rg", "--dir", str(user_home)]) == 2
    assert "it is not tgrepd's stand-in" in capsys.readouterr().err
    assert main(["uninstall", "rg", "--dir", str(user_home)]) == 0
    assert contents(user_home) == before


def test_without_tgrepd_it_fails_as_an_error(rg):
    done = run([sys.executable, "-I", "-S", *rg], "needle")
    assert (done.returncode, done.stderr[:30]) == (2, b"rg: this stand-in needs tgrepd")


def test_a_copy_off_path_is_said_to_be_unused_and_is_found_again(user_home, capsys):
    directory = user_home / "my tools/bin"
    assert main(["install", "rg", "--dir", str(directory)]) == 0
    assert f"put {directory} on PATH" in capsys.readouterr().out
    assert subprocess.check_output([directory / "rg", "-V"]).startswith(b"ripgrep ")
    assert main(["uninstall", "rg"]) == 0
    assert contents(user_home) == {}
