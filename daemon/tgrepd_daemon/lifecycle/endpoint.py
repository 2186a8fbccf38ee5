"""What makes a daemon the one for its workspace, and lets clients find it: locks, sockets and the record."""

import os
import secrets
import socket
import time
from contextlib import suppress
from pathlib import Path

from tgrepd_daemon.lifecycle.state import LockedDirectory
from tgrepd_platform.directories import make_private, runtime_directory
from tgrepd_protocol import PROTOCOL, VERSION, discovery, installed_at
from tgrepd_protocol.discovery import FROZEN, LOG, RECORD, ROOT, SOCKET, TOKEN
from tgrepd_protocol.errors import InvalidInput, TgrepdError
from tgrepd_protocol.framing import decode, encode
from tgrepd_protocol.index_path import IGNORE, IGNORE_EVERYTHING, require_dedicated
from tgrepd_protocol.messages import Record
from tgrepd_protocol.settings import Settings

# A daemon that is stopping keeps its lock while it saves the index.
_HANDOVER_SECONDS = 20
BACKLOG = 1024


class AlreadyRunning(TgrepdError):
    pass


class Endpoint:
    """`cache` is where the index is saved. It is None if there is no such place, and `problem` says why."""

    def __init__(
        self, root: str, settings: Settings, *, automatic: bool, inherited: socket.socket | None
    ) -> None:
        self.root = root
        self._settings = settings
        self._automatic = automatic
        # The state directory, and then the one that `--index-path` names.
        self._held: list[LockedDirectory] = []
        self.listeners = [inherited] if inherited else []
        self.cache: str | None = None
        self.problem: str | None = None
        self.token: str | None = None
        try:
            make_private(runtime_directory())
            self._state = self._lock(discovery.state_directory(root))
            self._state.empty()  # A dead daemon's record must not be taken for ours.
            self.log_file = f"{self._claim_index_path() if settings.index_path else self._use_cache()}/{LOG}"
            self._mark_workspace()
            self._publish()
        except BaseException:
            self.release()
            raise

    @property
    def record_directory(self) -> str:
        return self._held[-1].path

    def _lock(self, path: str) -> LockedDirectory:
        deadline = time.monotonic() + _HANDOVER_SECONDS
        while True:
            try:
                self._held.append(LockedDirectory(path))
            except BlockingIOError:
                if self._is_served_from(path):
                    raise AlreadyRunning(f"a daemon already serves {self.root}") from None
                if time.monotonic() > deadline:
                    raise TgrepdError(f"another process holds the lock on {path}") from None
                time.sleep(0.02)
            else:
                return self._held[-1]

    def _is_served_from(self, directory: str) -> bool:
        """Any other holder is about to let go: it is stopping, has lost its root, or is only tidying up."""
        try:
            with socket.socket(socket.AF_UNIX) as probe:
                probe.settimeout(1)
                probe.connect(f"{directory}/{SOCKET}")
            return os.path.samefile(decode(Path(directory, RECORD).read_bytes())["root"], self.root)
        except (OSError, TgrepdError):
            return False

    def _claim_index_path(self) -> str:
        path = self._settings.cache_directory(self.root)
        if os.path.commonpath([path, self.root]) == path:
            raise InvalidInput(f"--index-path {path} holds the workspace; name a directory of its own")
        require_dedicated(path)
        directory = self._lock(path)
        directory.remove(RECORD, SOCKET)
        if not directory.has(IGNORE):
            directory.write(IGNORE, IGNORE_EVERYTHING)
        self.cache = path
        return path

    def _use_cache(self) -> str:
        """Returns the directory for the log."""
        cache, logs = self._settings.cache_directory(self.root), discovery.log_directory(self.root)
        try:
            make_private(cache)
            make_private(logs)
            Path(logs, ROOT).write_bytes(os.fsencode(self.root))
        except OSError as error:
            self.problem = f"{cache}: {error.strerror or error}"
            return self._state.path
        self.cache = cache
        return logs

    def _mark_workspace(self) -> None:
        if not discovery.is_checkout(self.root):
            for place in (self._state.path, discovery.log_directory(self.root)):
                with suppress(OSError):
                    Path(place, discovery.named_marker(self.root)).touch()

    def _publish(self) -> None:
        port = token_file = None
        if self._settings.tcp is not None:
            self.listeners.append(socket.create_server(("127.0.0.1", self._settings.tcp), backlog=BACKLOG))
            port = self.listeners[-1].getsockname()[1]
            if not self._settings.no_auth:
                self.token = secrets.token_hex(32)
                self._state.write(TOKEN, self.token.encode())
                token_file = f"{self._state.path}/{TOKEN}"
        path = self._listen(self._state)
        for directory in self._held[1:]:
            # The path may be too long for a socket, or on a filesystem that has none.
            with suppress(OSError):
                self._listen(directory)
        self.record = Record(
            os.getpid(), path, self.root, VERSION, PROTOCOL, self._automatic, installed_at(), port, token_file
        )
        for directory in self._held:
            directory.write(RECORD, encode(self.record) + b"\n")

    def _listen(self, directory: LockedDirectory) -> str:
        path = f"{directory.path}/{SOCKET}"
        self.listeners.append(socket.create_server(path, family=socket.AF_UNIX, backlog=BACKLOG))
        os.chmod(path, 0o600)
        return path

    def is_intact(self) -> bool:
        """Whether clients can still find us."""
        reachable = self._state.has(SOCKET) and self._state.has(RECORD)
        return reachable and all(directory.is_in_place() for directory in self._held)

    def show_life(self) -> None:
        with suppress(OSError):
            self._state.remove(FROZEN)

    def withdraw(self) -> None:
        """Stop being found, but keep the locks."""
        for directory in self._held:
            with suppress(OSError):
                directory.remove(SOCKET, RECORD)

    def release(self) -> None:
        self.withdraw()
        if self._held and self._state.is_in_place():
            with suppress(OSError):
                self._state.empty()
                os.rmdir(self._state.path)
        for directory in self._held:
            directory.close()
