"""The units in systemd/, read by systemd's own tools."""

import configparser
import os
import shlex
import shutil
import socket
import subprocess
import sysconfig
import tempfile
from pathlib import Path

import pytest

from support.daemons import PATIENCE, record_of, wait_until
from support.programs import program
from support.workloads import NEEDLES, make_workspace, rows
from tgrepd import Client
from tgrepd_platform.directories import make_private, runtime_directory
from tgrepd_protocol.discovery import activation_socket

UNITS = Path(__file__).parents[2] / "systemd"


@pytest.fixture
def home():
    """With tgrepd where the service looks for it. The path is short enough for sockets."""
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        home = Path(directory).resolve()
        (home / ".local/bin").mkdir(parents=True)
        (home / ".local/bin/tgrepd").symlink_to(Path(sysconfig.get_path("scripts"), "tgrepd"))
        yield home


def section(kind):
    parser = configparser.ConfigParser(interpolation=None)
    parser.read(UNITS / f"tgrepd@.{kind}")
    return parser[kind.title()]


def test_systemd_accepts_the_units_and_reads_an_odd_path_as_text(home):
    root = make_workspace(home / "my $work-1")
    instance = subprocess.check_output([program("systemd-escape"), "--path", root], text=True).strip()
    command = [program("systemd-analyze"), "--user", "verify", f"tgrepd@{instance}.socket"]
    command.append(f"tgrepd@{instance}.service")
    env = {**os.environ, "HOME": str(home), "XDG_RUNTIME_DIR": str(home), "SYSTEMD_UNIT_PATH": f"{UNITS}:"}

    verified = subprocess.run(command, env=env, capture_output=True, text=True)
    assert (verified.returncode, verified.stdout) == (0, ""), verified.stderr
    assert "tgrepd" not in verified.stderr

    dump = subprocess.run(command, env=env | {"SYSTEMD_LOG_LEVEL": "debug"}, capture_output=True, text=True)
    assert f"ListenStream: {activation_socket(str(root))}\n" in dump.stdout
    assert f'{home}/.local/bin/tgrepd serve "{home}/my \\$work-1"\n' in dump.stdout


def test_activation_readiness_and_idle_exit(home):
    root = make_workspace(home / "work")
    listen, service = section("socket"), section("service")

    def expand(text):
        return text.replace("%f", str(root)).replace("%h", str(home)).replace("%U", str(os.geteuid()))

    path = Path(expand(listen["ListenStream"]))
    make_private(runtime_directory())
    path.parent.mkdir(parents=True)
    idle_variable = service["Environment"].partition("=")[0]
    variables = [f"{idle_variable}=1", f"NOTIFY_SOCKET={home}/notify", "XDG_CACHE_HOME"]
    command = [program("systemd-socket-activate"), "--listen", path, *(f"--setenv={v}" for v in variables)]
    command += map(expand, shlex.split(service["ExecStart"].removeprefix(":")))

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"{home}/notify")
        manager.settimeout(PATIENCE)
        with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
            try:
                wait_until(path.exists, "the socket")
                assert os.listdir(path.parent) == [path.name]
                inode = path.stat().st_ino
                with Client(root) as client:
                    assert wait_until(lambda: client.status().get("pid")) == process.pid
                    assert rows(client.search("needle")) == NEEDLES
                assert [manager.recv(100), manager.recv(100)] == [b"READY=1", b"STOPPING=1"]
                assert process.wait(PATIENCE) == 0
            finally:
                process.kill()
    # The socket is systemd's, and must be there for the next activation.
    assert path.stat().st_ino == inode
    assert not record_of(root).exists()
    shutil.rmtree(path.parent)
