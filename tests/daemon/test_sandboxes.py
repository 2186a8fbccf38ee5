"""A daemon serves only those who see the files as it does, and a sandbox leaves nothing behind."""

import json
import os
import shlex
import subprocess
import sys
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

import pytest

from support.daemons import PATIENCE, TGREPD, TRG, log_of, run, status_of, wait_indexed, wait_until
from support.programs import program
from support.sandboxes import bwrap, container, private_tmp, refusing
from support.workloads import NEEDLE_OUTPUT
from tgrepd_platform.directories import runtime_directory

pytestmark = pytest.mark.linux

# A client of someone else's, which checks nothing.
RAW_CLIENT = """
import socket, sys
connection = socket.socket(socket.AF_UNIX)
connection.connect(sys.argv[1])
replies = connection.makefile()
for request in sys.argv[2:]:
    connection.sendall(request.encode() + b"\\n")
    print(replies.readline(), end="")
"""
REQUESTS = {
    "search": {"pattern": "needle"},
    "stream": {"pattern": "needle"},
    "files": {},
    "run": {"argv": ["needle"]},
    "tool": {"name": "grep", "arguments": {"pattern": "needle"}},
}
WHOLE = b".env:env needle\n" + NEEDLE_OUTPUT.replace(b"src/", b"secrets/key:key needle\nsrc/")


@pytest.fixture
def masks(needles):
    """bwrap's options that hide two secrets."""
    (needles / ".env").write_text("env needle\n")
    (needles / "secrets").mkdir()
    (needles / "secrets/key").write_text("key needle\n")
    return "--ro-bind", os.devnull, needles / ".env", "--tmpfs", needles / "secrets"


def daemons_of(root):
    """The pids of its daemons, in whatever namespace they are."""
    found = []
    for arguments in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if b"\0serve\0%s\0" % bytes(root) in arguments.read_bytes():
                found.append(int(arguments.parent.name))
    return found


def shell(*commands):
    return "sh", "-ec", "; ".join(shlex.join(map(str, command)) for command in commands)


def test_a_sandboxed_client_gets_its_own_view_and_the_daemon_refuses_it(needles, daemons, masks):
    daemon = daemons.start(needles)
    assert run(bwrap(*masks), *TRG, "--hidden", "needle", cwd=needles).stdout == NEEDLE_OUTPUT
    requests = [
        json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        for method, params in REQUESTS.items()
    ]
    # Landlock needs the last one's flag, and shows in no other way.
    for sandbox in (bwrap(*masks), bwrap("--unshare-all", *masks), [program("setpriv"), "--no-new-privs"]):
        replies = run(sandbox, sys.executable, "-c", RAW_CLIENT, daemon.record["socket"], *requests).stdout
        kinds = [json.loads(line)["error"]["data"]["kind"] for line in replies.splitlines()]
        assert kinds == ["OtherView"] * len(REQUESTS)


def test_a_first_search_in_a_sandbox_spoils_none_outside(needles, daemons, masks, tmp_path):
    (tmp_path / "git").mkdir()
    (tmp_path / "git/ignore").write_text("ignored.txt\n")
    (needles / "ignored.txt").write_text("needle\n")
    env = {"XDG_CONFIG_HOME": str(tmp_path)}
    run(bwrap(*masks, "--tmpfs", tmp_path / "git"), *TRG, "needle", cwd=daemons.adopt(needles), env=env)
    assert daemons_of(needles) == []
    run(TRG, "needle", cwd=needles, env=env)
    wait_indexed(needles)
    assert run(TRG, "--hidden", "needle", cwd=needles, env=env).stdout == WHOLE


@pytest.mark.parametrize(
    "options", [["--unshare-pid"], ["--unshare-all", "--proc", "/proc"], "private /tmp"], ids=str
)
def test_a_brief_sandbox_starts_no_daemon_and_holds_no_pipe(needles, daemons, options):
    sandbox = bwrap(*(private_tmp(needles) if options == "private /tmp" else options))
    for command in (TRG, [sys.executable, "-c", "import tgrepd; tgrepd.Client().status()"]):
        result = run(sandbox, *command, "needle", cwd=daemons.adopt(needles))
        assert (result.returncode, result.stderr, daemons_of(needles)) == (0, b"", [])
    assert b"sandbox" in run(sandbox, *TGREPD, "status", cwd=needles).stdout


@pytest.mark.parametrize("options", [[], ["--unshare-pid", "--proc", "/proc"]], ids=str)
def test_a_daemon_asked_for_in_a_sandbox_serves_only_there_and_ends_with_it(needles, daemons, masks, options):
    steps = shell([*TGREPD, "index"], [*TRG, "--hidden", "--stats", "needle", "."], ["echo", "done"], ["cat"])
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*bwrap(*masks, *options), *steps], cwd=needles, **pipes) as sandbox:
        inside = b"".join(takewhile(b"done\n".__ne__, sandbox.stdout))
        assert b"two needle" in inside and b"key needle" not in inside
        assert b"source: scan" not in inside
        assert run(TRG, "--hidden", "needle", cwd=needles).stdout == WHOLE
        assert status_of(needles) is None
        sandbox.communicate(timeout=PATIENCE)
    wait_until(lambda: not daemons_of(needles), "the daemon to end")


def test_a_lasting_sandbox_gets_a_daemon_that_ends_with_it(needles, daemons):
    script = "import tgrepd, tgrepd.library.start_rules as rules; rules._LASTING_SANDBOX_SECONDS = 0; "
    script += "print(tgrepd.Client().status().automatic)"
    assert run(bwrap(), sys.executable, "-c", script, cwd=daemons.adopt(needles)).stdout == b"True\n"
    wait_until(lambda: not daemons_of(needles), "the daemon to end")


def test_a_container_gets_a_daemon_of_its_own(needles, daemons):
    outside = daemons.start(daemons.adopt(needles), indexed=False)
    search = [*TRG, "--stats", "needle"]
    steps = shell(search, [*TGREPD, "status", "--json"], [*TGREPD, "index"], search)
    output = run(container(needles, Path.home()), *steps, cwd=needles, check=True).stdout
    assert b'"automatic":true' in output
    assert output.endswith(b"source: index\n")
    wait_until(lambda: daemons_of(needles) == [outside.pid], "the container's daemon to end")


@pytest.mark.parametrize("refused", [("connect", "bind", "listen", "sendto"), ("bind",)], ids=str)
def test_where_sockets_are_refused_nothing_is_spawned_recorded_or_said(needles, daemons, refused):
    sandbox = refusing(*refused)
    for _ in range(2):
        result = run(sandbox, *TRG, "needle", cwd=daemons.adopt(needles))
        assert (result.returncode, result.stdout, result.stderr) == (0, NEEDLE_OUTPUT, b"")
    assert (daemons_of(needles), log_of(needles).exists()) == ([], False)
    run(TRG, "needle", cwd=needles)
    wait_indexed(needles)
    for command in ("status", "start", "stop"):
        result = run(sandbox, *TGREPD, command, cwd=needles)
        assert result.returncode and b"a sandbox refuses Unix sockets" in result.stdout + result.stderr


def test_a_search_needs_no_thread(needles):
    result = run(refusing("clone", "clone3"), *TRG, "-j1", "needle", cwd=needles)
    assert (result.returncode, result.stdout, result.stderr) == (0, NEEDLE_OUTPUT, b"")


def test_a_runtime_directory_that_is_not_ours_is_named(needles, daemons):
    """Any directory of root's stands in for another user's, and for root a link does."""
    planted = ("--ro-bind", "/usr") if os.geteuid() else ("--symlink", "/usr")
    sandbox = [*container(needles), *planted, runtime_directory()]
    search = run(sandbox, *TRG, "needle", cwd=daemons.adopt(needles))
    assert (search.returncode, search.stdout) == (0, NEEDLE_OUTPUT)
    said = [search.stderr, run(sandbox, *TGREPD, "status", needles).stdout]
    said.append(run(sandbox, *TGREPD, "start", needles).stderr)
    cause = "belongs to another user" if os.geteuid() else "is a link"
    assert all(f"{runtime_directory()} {cause}".encode() in each for each in said), said


@pytest.mark.parametrize("difference", [None, "mount", "rules"])
def test_a_bind_mount_uses_the_daemon_if_it_shows_the_same_files(needles, tmp_path, difference):
    alias = tmp_path / "other/alias"
    alias.mkdir(parents=True)
    if difference == "rules":
        (alias.parent / ".ignore").write_text("src\n")
    mounts = ["--bind", needles, alias, *(["--tmpfs", alias / "src"] if difference == "mount" else [])]
    library = "import tgrepd; found = tgrepd.Client().search('needle'); print(found.total, found.source)"
    steps = shell(
        [*TGREPD, "index", needles],
        ["cd", alias],
        [*TRG, "--stats", "needle"],
        [sys.executable, "-c", library],
    )
    output = run([*container(tmp_path, Path.home()), *map(str, mounts)], *steps, check=True).stdout
    assert (b"src/b.py:two needle" in output) == (difference is None)
    assert output.endswith(b"source: scan\n1 scan\n" if difference else b"source: index\n2 index\n")


def test_a_daemon_does_not_keep_its_volume_from_being_unmounted(tmp_path):
    volume = tmp_path / "volume"
    volume.mkdir()
    # The `umount` program refuses anyone but root, even with the capability.
    unmount = "import ctypes, sys; assert ctypes.CDLL(None).umount(sys.argv[1].encode()) == 0"
    steps = shell(
        ["mount", "-t", "tmpfs", "none", volume],
        ["cp", "-r", Path(__file__).parent, volume / "w"],
        [*TGREPD, "index", volume / "w"],
        [*TRG, "-q", "import", volume / "w"],
        [sys.executable, "-c", unmount, volume],
    )
    unshare = [
        program("unshare"),
        "--map-current-user",
        "--keep-caps",
        "--mount",
        "--pid",
        "--fork",
        "--mount-proc",
    ]
    result = run(unshare, *steps)
    assert (result.returncode, result.stderr) == (0, b"")
