"""Real daemons on real trees, and raw JSON-RPC to them."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from tgrepd.library.spawn import wait_out_start
from tgrepd_protocol.discovery import LOG, RECORD, SOCKET, log_directory, start_log, state_directory

TGREPD = [sys.executable, "-P", "-m", "tgrepd"]
TRG = [sys.executable, "-P", "-c", "from tgrepd.trg_script import main; main()"]
PATIENCE = 120


def wait_until(condition, what="the condition", seconds=PATIENCE):
    """Returns the first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.01)
    return value


def run(command, *arguments, cwd=None, env=None, **options):
    """Run TRG or TGREPD to its end, with `env` added to ours."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.run(
        [*command, *map(os.fspath, arguments)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        timeout=PATIENCE,
        **options,
    )


class RpcError(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code = error["code"]


class Connection:
    """To a Unix socket's path, or to a port on loopback."""

    def __init__(self, address):
        is_port = isinstance(address, int)
        self.socket = socket.socket(socket.AF_INET if is_port else socket.AF_UNIX)
        try:
            self.socket.connect(("127.0.0.1", address) if is_port else address)
        except OSError:
            self.socket.close()
            raise
        self.socket.settimeout(PATIENCE)
        self.reader = self.socket.makefile("rb")
        self._last_id = 0

    def send(self, message):
        """Bytes go as they are; anything else as a line of JSON."""
        self.socket.sendall(message if isinstance(message, bytes) else json.dumps(message).encode() + b"\n")

    def request(self, method, **params):
        """Send without waiting, and return the id."""
        self._last_id += 1
        self.send({"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params})
        return self._last_id

    def receive(self):
        """The next message, or None at the end of the stream."""
        with suppress(ConnectionResetError):
            if (line := self.reader.readline()).endswith(b"\n"):
                return json.loads(line)
        return None

    def call(self, method, **params):
        self.request(method, **params)
        reply = self.receive()
        if reply is None:
            raise ConnectionResetError("the daemon closed the connection")
        if "error" in reply:
            raise RpcError(reply["error"])
        return reply["result"]

    def close(self):
        self.reader.close()
        self.socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def connect(root):
    """To whichever daemon serves `root`, or None."""
    with suppress(OSError):
        return Connection(f"{state_directory(root)}/{SOCKET}")
    return None


def record_of(root):
    return Path(state_directory(root), RECORD)


def log_of(root):
    return Path(log_directory(os.path.realpath(root)), LOG)


def status_of(root):
    if connection := connect(root):
        with connection, suppress(OSError, RpcError):
            return connection.call("status")
    return None


def wait_indexed(root):
    """The status of the daemon for `root`, once there is one and it has its index."""

    def indexed():
        status = status_of(root)
        return status if status and not status["indexing"] else None

    return wait_until(indexed, "the index")


def stop_daemon(root):
    """Stop the daemon that a client started for `root`, even one that is still starting."""
    wait_out_start(root)
    if connection := connect(root):
        with connection, suppress(OSError):
            connection.call("shutdown")
            connection.receive()
    with suppress(FileNotFoundError):
        os.unlink(start_log(root))


class Daemon:
    """`tgrepd serve ROOT FLAGS`, with `env` added to ours."""

    def __init__(self, root, *flags, env=None, indexed=True):
        self.root = Path(os.path.realpath(root))
        self.process = subprocess.Popen(
            [*TGREPD, "serve", self.root, *map(str, flags)],
            stdin=subprocess.DEVNULL,
            env={**os.environ, **(env or {})},
        )
        self.pid = self.process.pid
        try:
            self.record = wait_until(self._own_status, "the socket")
            if indexed:
                self.wait_indexed()
        except BaseException:
            self.kill()
            raise

    def _own_status(self):
        assert self.process.poll() is None, f"the daemon exited with {self.process.returncode}"
        status = status_of(self.root)
        return status if status and status["pid"] == self.pid else None

    def connect(self):
        return Connection(self.record["socket"])

    def call(self, method, **params):
        with self.connect() as connection:
            return connection.call(method, **params)

    def wait_indexed(self):
        wait_until(lambda: not self.call("status")["indexing"], "the index")

    def log(self):
        """The entries so far. A request's entry is written just after its reply."""
        text = Path(self.record["log_file"]).read_text()
        return [json.loads(line) for line in text.splitlines(keepends=True) if line.endswith("\n")]

    def stop(self):
        self.process.terminate()
        self.process.send_signal(signal.SIGCONT)
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


class Daemons:
    """What the `daemons` fixture gives: every daemon is gone when the test ends."""

    def __init__(self, monkeypatch):
        self._monkeypatch = monkeypatch
        self._started = []
        self._adopted = []

    def start(self, root, *flags, **options):
        self._started.append(Daemon(root, *flags, **options))
        return self._started[-1]

    def adopt(self, root):
        """Let clients start a daemon for `root`."""
        self._monkeypatch.setenv("TGREPD_AUTOSTART", "1")
        self._adopted.append(root)
        return root

    def close(self):
        for daemon in self._started:
            daemon.stop()
        for root in self._adopted:
            stop_daemon(root)
