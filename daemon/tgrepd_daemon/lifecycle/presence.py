"""What makes a daemon the one for its workspace, and lets clients find it: locks, sockets and the record."""

import os
import secrets
import socket
import time
from contextlib import suppress

from tgrepd_daemon.lifecycle.state import Directory
from tgrepd_protocol import PROTOCOL, VERSION
from tgrepd_protocol.discovery import RECORD, SOCKET, make_spare_parent, spare_directory, trusted_sockets
from tgrepd_protocol.errors import InvalidInput, TgrepdError
from tgrepd_protocol.framing import encode
from tgrepd_protocol.index_path import require_dedicated
from tgrepd_protocol.messages import Record
from tgrepd_protocol.settings import Settings

# A daemon that is stopping keeps its lock while it saves the index.
_HANDOVER_SECONDS = 20
_TOKEN = "token"
BACKLOG = 1024


class AlreadyRunning(TgrepdError):
    pass


def _is_listening(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        return probe.connect_ex(path) == 0


class Presence:
    """`state` is None when the workspace cannot hold a state directory. `home` holds the log."""

    def __init__(
        self, root: str, settings: Settings, *, automatic: bool, inherited: socket.socket | None
    ) -> None:
        self.root = root
        self._settings = settings
        self._automatic = automatic
        self._inherited = inherited
        self._spare: Directory | None = None
        self._bound: Directory | None = None
        self.state: Directory | None = None
        self.state_problem: str | None = None
        self.listeners = [inherited] if inherited else []
        self.token: str | None = None
        try:
            self._claim()
            self._publish()
        except BaseException:
            self.release()
            raise

    @property
    def home(self) -> Directory:
        return self.state or self._spare_directory()

    def _held(self) -> list[Directory]:
        return [directory for directory in (self.state, self._spare) if directory]

    def _lock(self, path: str) -> Directory:
        deadline = time.monotonic() + _HANDOVER_SECONDS
        ours = self._inherited and os.path.realpath(self._inherited.getsockname())
        while True:
            if any(found != ours and _is_listening(found) for found in trusted_sockets(self.root)):
                raise AlreadyRunning(f"a daemon already serves {self.root}")
            try:
                return Directory(path)
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise TgrepdError(f"another process holds the lock on {path}") from None
                time.sleep(0.02)

    def _spare_directory(self) -> Directory:
        if self._spare is None:
            make_spare_parent(self.root)
            self._spare = self._lock(spare_directory(self.root))
        return self._spare

    def _claim(self) -> None:
        path = self._settings.state_directory(self.root)
        if self._settings.index_path:
            if os.path.commonpath([os.path.realpath(path), self.root]) == os.path.realpath(path):
                raise InvalidInput(f"--index-path {path} holds the workspace; name a directory of its own")
            require_dedicated(path)
            os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
            self.state = self._lock(path)
            self.state.hide_from_git()
            return
        try:
            self.state = self._lock(path)
            self.state.discard_foreign_content()
        except OSError as error:
            if self.state:
                self.state.close()
            self.state, self.state_problem = None, f"{path}: {error.strerror or error}"

    def _publish(self) -> None:
        for directory in self._held():
            directory.remove(RECORD)  # A dead daemon's record must not be taken for ours.
        port = token_file = None
        if self._settings.tcp is not None:
            self.listeners.append(socket.create_server(("127.0.0.1", self._settings.tcp), backlog=BACKLOG))
            port = self.listeners[-1].getsockname()[1]
            if not self._settings.no_auth:
                self.token = secrets.token_hex(32)
                self._spare_directory().write(_TOKEN, self.token.encode())
                token_file = f"{self._spare_directory().path}/{_TOKEN}"
        path = self._listen()
        self.record = Record(
            os.getpid(), path, self.root, VERSION, PROTOCOL, self._automatic, port, token_file
        )
        for directory in self._held():
            directory.write(RECORD, encode(self.record) + b"\n")

    def _listen(self) -> str:
        if self.state and not self._settings.index_path:
            # The path may be too long for a socket, or on a filesystem that has none.
            with suppress(OSError):
                return self._bind(self.state)
        return self._bind(self._spare_directory())

    def _bind(self, directory: Directory) -> str:
        path = f"{directory.path}/{SOCKET}"
        if self._inherited and os.path.realpath(self._inherited.getsockname()) == path:
            return path
        directory.remove(SOCKET)
        self.listeners.append(socket.create_server(path, family=socket.AF_UNIX, backlog=BACKLOG))
        self._bound = directory
        os.chmod(path, 0o600)
        return path

    def is_intact(self) -> bool:
        """Whether clients can still find us."""
        reachable = self._bound is None or self._bound.has(SOCKET)
        return reachable and all(directory.is_in_place() for directory in self._held())

    def withdraw(self) -> None:
        """Stop being found, but keep the locks."""
        with suppress(OSError):
            if self._bound:
                self._bound.remove(SOCKET)
            for directory in self._held():
                directory.remove(RECORD)
            if self._spare:
                self._spare.remove(_TOKEN)

    def release(self) -> None:
        self.withdraw()
        if self._spare and self._spare.is_in_place():
            with suppress(OSError):
                os.rmdir(self._spare.path)  # It stays if it holds the log.
        for directory in self._held():
            directory.close()
