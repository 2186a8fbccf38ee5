import json
import subprocess
import sys

import pytest

from support.daemons import TGREPD, Daemon
from support.keepers import Kept, write
from support.programs import lacking, program
from tgrepd_engine.api import served

RELAY = """
import socket, sys
from tgrepd_protocol.discovery import SOCKET, state_directory
with socket.socket(socket.AF_UNIX) as connection:
    connection.connect(f"{state_directory(sys.argv[1])}/{SOCKET}")
    connection.sendall(sys.argv[2].encode() + b"\\n")
    sys.stdout.buffer.write(connection.makefile("rb").readline())
"""


class UnsharedDaemon(Daemon):
    """It serves only those who see its mounts, so each call is made from within its namespaces."""

    def inside(self, *command, **options):
        entering = [program("nsenter"), f"--target={self.pid}", "--user", "--mount", "--preserve-credentials"]
        return subprocess.run([*entering, *command], capture_output=True, **options)

    def call(self, method, **params):
        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        reply = self.inside(sys.executable, "-P", "-c", RELAY, self.root, request).stdout
        return reply and json.loads(reply)["result"]

    def _own_status(self):
        assert self.process.poll() is None, f"the daemon exited with {self.process.returncode}"
        return self.call("status")


@pytest.fixture
def root(tmp_path):
    root = tmp_path.resolve() / "parent" / "root"
    write(root, {".git/HEAD": "", "src/old.txt": "needle old\n", "src/hay.txt": "hay\n"})
    return root


@pytest.fixture
def keep(monkeypatch):
    """Starts served workspaces, which index sooner after a change than they usually do."""
    monkeypatch.setattr(served, "DEBOUNCE_SECONDS", 0.02)
    started = []

    def start(root, mode="auto", *, wait=True, **settings):
        started.append(Kept(root, mode, **settings))
        return started[-1].catch_up() if wait else started[-1]

    yield start
    for kept in started:
        kept.stop()


@pytest.fixture(params=["auto", "sweep", "events"])
def mode(request):
    """Each mode that promises current answers."""
    return request.param


@pytest.fixture
def linux():
    if sys.platform != "linux":
        pytest.skip("only Linux has inotify and namespaces")


@pytest.fixture
def start_unshared(linux, daemons, monkeypatch):
    """Starts a daemon with mounts and limits of its own, which a shell script sets up."""
    unshare = [program("unshare"), "--user", "--map-current-user", "--keep-caps", "--mount"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        lacking("user namespaces")

    def start(script, root, *flags):
        launcher = [*unshare, "sh", "-ec", f'cd "$0"; {script}; exec "$@"', root]
        monkeypatch.setattr("support.daemons.TGREPD", [*launcher, *TGREPD])
        monkeypatch.setattr("support.daemons.Daemon", UnsharedDaemon)
        return daemons.start(root, *flags)

    return start
