"""A daemon's start: become reachable first, then load the slow parts while early clients wait."""

import os
import signal
import sys
from contextlib import suppress

from tgrepd_daemon.lifecycle import systemd
from tgrepd_daemon.lifecycle.endpoint import AlreadyRunning, Endpoint
from tgrepd_platform.processes import allow_descriptors
from tgrepd_platform.sandbox import Command
from tgrepd_protocol.discovery import start_log
from tgrepd_protocol.errors import TgrepdError
from tgrepd_protocol.settings import Settings

# How long a searching thread may keep the event loop from the interpreter. The default is 5 ms.
_SWITCH_SECONDS = 0.0005
_DESCRIPTORS = 8192


def _prepare_process() -> None:
    os.umask(0o077)
    os.chdir("/")
    sys.setswitchinterval(_SWITCH_SECONDS)
    allow_descriptors(_DESCRIPTORS)
    # Until the loop takes them over, both signals unwind the stack, which cleans up.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))


def _end_start_log(root: str) -> None:
    """Tell the clients that the start did not fail."""
    with suppress(OSError):
        os.unlink(start_log(root))
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)


def serve(root: str, settings: Settings, *, automatic: bool, sandbox: Command | None) -> bool:
    """Run until told to stop. Returns whether a new start is due."""
    _prepare_process()
    inherited = systemd.inherited_socket()
    try:
        endpoint = Endpoint(root, settings, automatic=automatic, inherited=inherited)
    except AlreadyRunning:
        if not automatic:
            raise
        _end_start_log(root)
        return False
    except OSError as error:
        raise TgrepdError(f"cannot serve {root}: {error}") from None

    def announce() -> None:
        systemd.notify("READY=1")
        if automatic:
            _end_start_log(root)
        elif sys.stderr.isatty():
            print(f"tgrepd: serving {root} on {endpoint.record.socket}", file=sys.stderr)

    try:
        import uvloop

        from tgrepd_daemon.lifecycle.server import RESTART_REASONS, Server

        reason = uvloop.new_event_loop().run_until_complete(Server(endpoint, settings, sandbox).run(announce))
    finally:
        endpoint.release()
    # Clients and systemd start their own again, and only when it is wanted.
    return reason in RESTART_REASONS and not automatic and inherited is None
