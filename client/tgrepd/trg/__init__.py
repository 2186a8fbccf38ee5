"""`trg`: send the arguments to the daemon, and relay the bytes that come back.

With a daemon up, a search takes less time than importing `re`, `json` or `socket` would. So this module
imports nothing slow until it has to search by itself.
"""

import _signal  # type: ignore[import-not-found]
import os
import stat
import sys
from _json import encode_basestring_ascii as quote

from tgrepd.library.link import connect, parse_object, receive
from tgrepd_protocol.discovery import find_workspace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _socket import socket

# The same as `tgrepd_engine.ripgrep.run.ENVIRONMENT`, which is too slow to import.
ENVIRONMENT = (
    "HOME",
    "XDG_CONFIG_HOME",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "RIPGREP_CONFIG_PATH",
    "NO_COLOR",
    "TERM",
)
_CHUNK = 1 << 18


class Invocation:
    """What ripgrep would learn about its process."""

    def __init__(self, argv: list[str]) -> None:
        self.argv = argv
        self.cwd = os.getcwd()
        self.env = {name: os.environ[name] for name in ENVIRONMENT if name in os.environ}
        self.tty = os.isatty(1)
        source, target, _ = map(_stat, range(3))
        self.stdin_readable = stat.S_IFMT(source.st_mode) in (stat.S_IFREG, stat.S_IFIFO, stat.S_IFSOCK)
        self.output_file = (target.st_dev, target.st_ino) if stat.S_ISREG(target.st_mode) else None

    def request(self) -> bytes:
        variables = ",".join(f"{quote(name)}:{quote(value)}" for name, value in self.env.items())
        return (
            '{"jsonrpc":"2.0","id":1,"method":"run","params":{"raw":true,'
            f'"argv":[{",".join(map(quote, self.argv))}],"cwd":{quote(self.cwd)},"env":{{{variables}}},'
            f'"tty":{str(self.tty).lower()},"stdin_readable":{str(self.stdin_readable).lower()},'
            f'"output_file":{list(self.output_file) if self.output_file else "null"}}}}}\n'
        ).encode()


def _stat(descriptor: int) -> os.stat_result:
    try:
        return os.fstat(descriptor)
    except OSError:
        # It is closed, and our socket must not take its number.
        return os.fstat(os.open(os.devnull, os.O_RDWR))


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:
            import select

            select.select([], [descriptor], [])


def _relay(connection: "socket", request: bytes, shown: dict[int, list[tuple[int, int]]]) -> int | None:
    """The exit code, or None if the daemon did not finish. `shown` gets each piece's length and hash."""

    def more(size: int) -> bytes:
        try:
            return receive(connection, size)
        except OSError:
            return b""

    try:
        connection.sendall(request)
    except OSError:
        return None
    pending = b""
    while True:
        while (end := pending.find(b"\n")) < 0:
            if not (data := more(_CHUNK)):
                return None
            pending += data
        message = parse_object(pending[:end])
        if "params" not in message:
            return int(message["result"]["exit_code"]) if "result" in message else None
        descriptor, length = message["params"]["fd"], message["params"]["length"]
        piece, pending = pending[end + 1 : end + 1 + length], pending[end + 1 + length :]
        while True:
            write_all(descriptor, piece)
            shown[descriptor].append((len(piece), hash(piece)))
            length -= len(piece)
            if not length:
                break
            if not (piece := more(min(length, _CHUNK))):
                return None


def run(argv: list[str]) -> int:
    try:
        invocation = Invocation(argv)
    except OSError as error:
        return _fail(f"cannot find the current directory: {error.strerror}")
    root = find_workspace(invocation.cwd)
    connection = connect(root) if root else None
    shown: dict[int, list[tuple[int, int]]] = {1: [], 2: []}
    if connection:
        try:
            code = _relay(connection, invocation.request(), shown)
        except BrokenPipeError:
            return 0  # The reader has all that it wants, as with `| head`.
        except OSError as error:
            return _fail(f"cannot write: {error.strerror}")
        finally:
            connection.close()
        if code is not None:
            return code
    from tgrepd.trg.fallback import run_here

    return run_here(invocation, root, shown, may_start=connection is None)


def _fail(message: str) -> int:
    write_all(2, f"trg: {message}\n".encode())
    return 2


def main(argv: list[str] | None = None) -> None:
    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
    # Everything was written unbuffered, and tearing the interpreter down takes milliseconds.
    os._exit(run(sys.argv[1:] if argv is None else argv))
