"""One run of `trg`: its arguments, its standard streams and its workspace."""

import os
import stat

from tgrepd.trg.arguments import Arguments
from tgrepd_platform.directories import real_directory
from tgrepd_protocol.discovery import find_workspace
from tgrepd_protocol.plain_json import quote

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
ERROR = 2
_READ_BYTES = 1 << 16


class Invocation:
    """What ripgrep would learn about its process."""

    def __init__(self, argv: list[str], program: str) -> None:
        self.argv = argv
        self.program = program
        self.cwd = os.getcwd()
        self.env = {name: os.environ[name] for name in ENVIRONMENT if name in os.environ}
        self.tty = os.isatty(1)
        source, target, _ = map(_stat, range(3))
        self.stdin_readable = stat.S_IFMT(source.st_mode) in (stat.S_IFREG, stat.S_IFIFO, stat.S_IFSOCK)
        self.output_file = (target.st_dev, target.st_ino) if stat.S_ISREG(target.st_mode) else None
        self._stdin_is_a_pipe = stat.S_ISFIFO(source.st_mode)
        self.stdin_content: bytes | None = None
        self.arguments = Arguments(argv)
        path = self.arguments.first_path(stdin_readable=self.stdin_readable)
        self.could_use_index = path is not None
        self.root = find_workspace(real_directory(path) if path and path != "." else self.cwd)

    def take_finished_input(self) -> None:
        """A daemon searches a pipe's text sooner than this process could load the engine.

        That is only for a pipe whose writers have ended, since more may be slow to come.
        """
        if self._stdin_is_a_pipe and self.arguments.searches_only_stdin():
            import select

            (pipe := select.poll()).register(0, select.POLLHUP)
            if any(events & select.POLLHUP for _, events in pipe.poll(0)):
                self.stdin_content = b"".join(iter(lambda: os.read(0, _READ_BYTES), b""))

    def request(self, root: str) -> bytes:
        """For a daemon that spells the workspace's path as `root`."""
        cwd = self.cwd
        if self.root and f"{cwd}/".startswith(f"{self.root}/"):
            cwd = root + cwd.removeprefix(self.root)
        params = {
            "raw": b"true",
            "argv": b"[%b]" % b",".join(map(quote, self.argv)),
            "cwd": quote(cwd),
            "env": _json_object({name: quote(value) for name, value in self.env.items()}),
            "tty": b"true" if self.tty else b"false",
            "stdin_readable": b"true" if self.stdin_readable else b"false",
            "output_file": b"[%d,%d]" % self.output_file if self.output_file else b"null",
        }
        if self.stdin_content is not None:
            params["stdin_hex"] = quote(self.stdin_content.hex())
        if self.program != "trg":
            params["program"] = quote(self.program)
        return b'{"jsonrpc":"2.0","id":1,"method":"run","params":%b}\n' % _json_object(params)

    def complain(self, message: str) -> int:
        """Returns the exit code of a failure."""
        write_all(2, f"{self.program}: {message}\n".encode(errors="replace"))
        return ERROR


def _json_object(fields: dict[str, bytes]) -> bytes:
    return b"{%b}" % b",".join(b"%b:%b" % (quote(name), value) for name, value in fields.items())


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
