"""`trg` as a relay for the daemon, and when it must do the work itself."""

import os
import subprocess
import sys

import pytest

from support.daemons import TGREPD, TRG, Daemon, log_of, run, wait_indexed, wait_until
from support.workloads import HAY_LINE, HAY_LINES, NEEDLE_OUTPUT, add_hay, make_workspace
from tgrepd.trg import invocation
from tgrepd_engine.ripgrep.run import ENVIRONMENT
from tgrepd_protocol.discovery import start_log

HAY = f"{HAY_LINE}\n".encode() * HAY_LINES
REPEATS = 12  # more output than every buffer on the way holds


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(add_hay(make_workspace(tmp_path_factory.mktemp("w")))) as started:
        yield started


def start_flood(root):
    command = [*TRG, "-I", "hay", *["hay.txt"] * REPEATS]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    process = subprocess.Popen(command, cwd=root, bufsize=0, **pipes)
    return process, process.stdout.read(100)


def test_it_sends_the_variables_that_the_command_reads():
    assert set(invocation.ENVIRONMENT) == set(ENVIRONMENT)


def test_with_a_daemon_it_imports_almost_nothing(daemon):
    def imports(*arguments):
        result = run([sys.executable, "-X", "importtime"], *arguments, cwd=daemon.root)
        return {line.rpartition("|")[2].strip() for line in result.stderr.decode().splitlines()}

    ours = {"tgrepd", "tgrepd.trg", "tgrepd.library", "tgrepd.library.link", "tgrepd.trg.arguments"}
    ours |= {"tgrepd.trg_script", "tgrepd.trg.invocation", "tgrepd.trg.relay"}
    ours |= {"tgrepd_protocol", "tgrepd_protocol.discovery", "tgrepd_protocol.plain_json"}
    ours |= {"tgrepd_platform", *(f"tgrepd_platform.{name}" for name in ("directories", "sockets", "views"))}
    assert imports(*TRG[1:], "needle") - imports("-c", "pass") == ours | {"_socket"}


@pytest.mark.parametrize(
    ("arguments", "code", "output", "complaint"),
    [
        (["needle"], 0, NEEDLE_OUTPUT, b""),
        (["absent"], 1, b"", b""),
        (["("], 2, b"", b"unclosed"),
        (["needle", "a.txt", "gone"], 2, b"a.txt:one needle\n", b"gone"),
        (["-e", 'needle|"\\\\\t\u00e9\U0001f600', "-g", "!*.py"], 0, b"a.txt:one needle\n", b""),
        (["needle", "\udcff"], 2, b"", b"No such file"),
        (["--no-index", "needle"], 0, NEEDLE_OUTPUT, b""),
    ],
)
@pytest.mark.parametrize("command", [TRG, [*TGREPD, "search"]], ids=["trg", "tgrepd"])
def test_output_and_exit_code_come_through(daemon, command, arguments, code, output, complaint):
    result = run(command, *arguments, cwd=daemon.root)
    assert (result.returncode, result.stdout) == (code, output)
    assert complaint in result.stderr if complaint else not result.stderr


def test_the_callers_directory_and_input_are_its_own(daemon):
    assert run(TRG, "needle", cwd=daemon.root / "src").stdout == b"b.py:two needle\n"
    assert run(TRG, "needle", cwd=daemon.root, input=b"piped needle\n").stdout == b"piped needle\n"
    closed_input = run(["sh", "-c", '"$@" <&-', "sh", *TRG], "needle", cwd=daemon.root)
    assert closed_input.stdout == NEEDLE_OUTPUT


@pytest.mark.parametrize(
    "text", [b"", b"a\nneedle \xff\n", b"needle\n\0\nneedle", "\ufeffneedle".encode("utf-16-le")]
)
@pytest.mark.parametrize("arguments", [["-n"], ["-c", "--pre=cat"], ["-f", "/dev/stdin"]], ids=str)
def test_a_finished_pipe_is_searched_by_the_daemon_or_kept_for_a_scan(daemon, ripgrep, text, arguments):
    def search(*command):
        reading, writing = os.pipe()
        os.write(writing, text)
        os.close(writing)
        with open(reading, "rb") as stdin:
            operand = "src/b.py" if "-f" in arguments else "needle"
            return subprocess.run(
                [*command, *arguments, operand], cwd=daemon.root, stdin=stdin, capture_output=True
            )

    ours, theirs = search(sys.executable, "-X", "importtime", "-m", "tgrepd", "search"), search(ripgrep)
    assert (ours.returncode, ours.stdout) == (theirs.returncode, theirs.stdout)
    assert (b"tgrepd_engine.ripgrep.run" in ours.stderr) == (arguments != ["-n"])


def test_the_file_that_takes_the_output_is_not_searched(daemon):
    target = daemon.root / "z.out"
    target.write_text("old needle\n")
    with target.open("ab") as output:
        subprocess.run([*TRG, "needle"], cwd=daemon.root, stdin=subprocess.DEVNULL, stdout=output, check=True)
    written = target.read_bytes()
    target.unlink()
    assert written == b"old needle\n" + NEEDLE_OUTPUT


def test_a_large_output_arrives_whole(daemon):
    process, first = start_flood(daemon.root)
    assert first + process.communicate()[0] == HAY * REPEATS


def test_a_closed_pipe_ends_it_quietly_and_stops_the_daemons_work(daemon):
    process, _ = start_flood(daemon.root)
    process.stdout.close()
    assert (process.wait(), process.stderr.read()) == (0, b"")
    wait_until(lambda: daemon.call("status")["requests_in_flight"] == 0)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_an_error(daemon):
    result = run(["sh", "-c", '"$@" >/dev/full', "sh", *TRG], "needle", cwd=daemon.root)
    assert (result.returncode, b"No space left" in result.stderr) == (2, True)


@pytest.mark.parametrize("ending", [Daemon.kill, Daemon.stop])
def test_output_resumes_where_a_dying_daemon_left_it(needles, daemons, ending):
    daemon = daemons.start(add_hay(needles))
    process, first = start_flood(needles)
    ending(daemon)
    rest, complaint = process.communicate()
    assert (process.returncode, complaint) == (0, b"")
    assert first + rest == HAY * REPEATS


@pytest.mark.parametrize("new_text", [b"hay changed\n" * HAY_LINES * 9, b""], ids=["changed", "emptied"])
def test_output_that_cannot_be_resumed_is_a_clear_failure(needles, daemons, new_text):
    daemon = daemons.start(add_hay(needles))
    process, first = start_flood(needles)
    daemon.kill()
    (needles / "hay.txt").write_bytes(new_text)
    rest, complaint = process.communicate()
    assert (process.returncode, b"incomplete" in complaint) == (2, True)
    assert (HAY * REPEATS).startswith(first + rest)


def test_no_daemon_is_started_where_it_would_not_help(needles, daemons, tmp_path):
    (tmp_path / "c.txt").write_text("needle\n")
    daemons.adopt(needles)
    for arguments in (["--version"], ["--no-index", "needle"], ["needle", "../c.txt"]):
        assert run(TRG, *arguments, cwd=needles).returncode == 0
    assert run(TRG, "needle", cwd=needles, input=b"needle\n").returncode == 0
    assert run(TRG, "needle", cwd=needles, env={"TGREPD_AUTOSTART": "0"}).returncode == 0
    assert not os.path.exists(start_log(str(needles)))
    assert not log_of(needles).exists()


def test_index_path_goes_to_the_daemon_that_it_starts(needles, daemons, tmp_path):
    result = run(TRG, "--index-path", "../../state", "needle", cwd=daemons.adopt(needles) / "src")
    assert result.stdout == b"b.py:two needle\n"
    assert os.path.samefile(wait_indexed(needles)["state_directory"], tmp_path / "state")
    assert not log_of(needles).exists()


# Python's audit hooks refuse as a sandbox's system call filter would, on any platform.
SANDBOX = """
import os, sys
def refuse(event, arguments):
    writes = event == "os.mkdir" or event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if ("write" if writes else event) == sys.argv[1]:
        os.write(2, b"refused\\n")
        raise PermissionError(1, "Operation not permitted")
sys.addaudithook(refuse)
import tgrepd, tgrepd.trg
assert tgrepd.Client().search("needle").total == 2
tgrepd.trg.main(["needle"])
"""


@pytest.mark.parametrize("refused", ["socket.__new__", "socket.connect", "subprocess.Popen", "write"])
def test_a_sandbox_that_refuses_sockets_spawning_or_writing_gets_its_answer(needles, daemons, refused):
    if refused.startswith("socket"):
        daemons.start(needles, indexed=False)
    result = run([sys.executable, "-B", "-c", SANDBOX], refused, cwd=daemons.adopt(needles))
    assert (result.returncode, result.stdout) == (0, NEEDLE_OUTPUT)
    assert set(result.stderr.splitlines()) == {b"refused"}
