import json
import os
import pty
import subprocess
import termios
from contextlib import suppress

import pytest

from support.daemons import TGREPD, log_of, record_of, run, status_of
from support.workloads import NEEDLES, rows
from tgrepd.cli.control import stop
from tgrepd.library.spawn import start_in_background
from tgrepd_protocol import VERSION


def test_start_index_status_call_and_stop(needles, daemons):
    daemons.adopt(needles)
    absent = run(TGREPD, "status", "--json", cwd=needles)
    assert (absent.returncode, json.loads(absent.stdout)) == (1, {"running": False, "root": str(needles)})

    first = json.loads(run(TGREPD, "start", needles, "--idle-timeout", "99.5", "--exclude=-x").stdout)
    assert first == json.loads(record_of(needles).read_text()) | {"started": True}
    assert json.loads(run(TGREPD, "start", cwd=needles / "src").stdout) == first | {"started": False}

    indexed = run(TGREPD, "index", needles)
    assert (indexed.stdout.startswith(b"indexed 2 files"), indexed.stderr) == (True, b"")
    status = json.loads(run(TGREPD, "status", needles, "--json").stdout)
    assert (status["idle_timeout"], status["exclude"], status["indexing"]) == (99.5, ["-x"], False)

    for flags, source in (([], "index"), (["--in-process"], "scan")):
        result = json.loads(
            run(TGREPD, "call", "search", *flags, needles, input=b'{"pattern":"needle"}').stdout
        )
        assert (rows(result), result["source"]) == (NEEDLES, source)

    assert run(TGREPD, "stop", needles).returncode == 0
    assert status_of(needles) is None


def test_stop_catches_a_daemon_that_is_still_starting(needles, daemons):
    assert start_in_background(str(daemons.adopt(needles))) is None
    assert stop([str(needles)]) == 0
    assert '"reason":"shutdown"' in log_of(needles).read_text()


def test_index_draws_a_bar_on_a_terminal(needles, daemons):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    with subprocess.Popen(
        [*TGREPD, "index", daemons.adopt(needles)], stdout=theirs, stderr=theirs
    ) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while data := os.read(ours, 4096):
                shown += data
    os.close(ours)
    assert (process.returncode, b"\rindexing" in shown, b"indexed 2 files" in shown) == (0, True, True)


def test_count_files_says_why_the_rest_is_skipped(needles):
    files = {".gitignore": "*.log\n", "x.log": "", "y.log": "", "z.bin": "a\0", ".git/HEAD": "", "empty": ""}
    for name, text in files.items():
        (needles / name).write_text(text)
    counts = json.loads(run(TGREPD, "count-files", needles, "--json").stdout)
    assert counts == {"searchable": 3, "ignored": 2, "hidden": 1, "binary": 1, "unreadable": 0}
    assert run(TGREPD, "count-files", cwd=needles).stdout.startswith(b"3 searchable\n4 skipped: 2 ignored")
    assert not log_of(needles).exists()


def test_version_and_help():
    assert run(TGREPD, "--version").stdout == f"tgrepd {VERSION}\n".encode()
    assert b"count-files" in run(TGREPD, "--help").stdout


@pytest.mark.parametrize(
    ("arguments", "given", "cause"),
    [
        ([], b"", b"usage"),
        (["dance"], b"", b"dance"),
        (["status", "gone"], b"", b"gone is not a directory"),
        (["serve", "--max-cpu", "900"], b"", b"max_cpu"),
        (["start", "--watch-mode", "psychic"], b"", b"psychic"),
        (["call", "search"], b"{", b"not JSON"),
        (["call", "search"], b"[]", b"object"),
        (["call", "search"], b'{"pattern":"("}', b"unclosed"),
        (["call", "dance"], b"{}", b"dance"),
        (["call", "status", "--in-process"], b"{}", b"only a daemon"),
    ],
)
def test_misuse_names_its_cause(needles, arguments, given, cause):
    result = run(TGREPD, *arguments, cwd=needles, input=given)
    assert (result.returncode, result.stdout) == (2, b"")
    assert cause in result.stderr
    assert b"Traceback" not in result.stderr
