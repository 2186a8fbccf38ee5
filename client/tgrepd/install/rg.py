"""`tgrepd install rg`: writes the script that runs `stand_in`."""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tgrepd.install.files import blaming, real_path, write
from tgrepd.install.receipt import Receipt, read_receipt
from tgrepd.install.stand_in import MARK, is_stand_in, programs_named_rg
from tgrepd.install.target import PYTHON, State
from tgrepd_protocol.errors import InvalidInput

DEFAULT_DIRECTORY = "~/.local/bin"
# The script outlives a removed tgrepd, and Python's own exit code 1 would then mean that nothing matched.
_PROGRAM = """\
import sys
try:
    from tgrepd.install.stand_in import main
except Exception as error:
    print(f"rg: this stand-in needs tgrepd ({error}); install that, or delete this rg", file=sys.stderr)
    sys.exit(2)
main()"""


def _script() -> bytes:
    """A `#!` line has no quoting, and some systems cut it at 127 bytes. A shell starts any other Python."""
    if re.fullmatch(rb"\S{1,120}", os.fsencode(sys.executable)) and sys.executable.isascii():
        first, last = " ".join(PYTHON), _PROGRAM
    else:
        first, last = "/bin/sh", f'exec {shlex.join([*PYTHON, "-c", _PROGRAM])} "$@"'
    return os.fsencode(f"#!{first}\n") + MARK + os.fsencode(f"{last}\n")


@dataclass(frozen=True)
class StandIn:
    directory: str | None = None
    title = "The rg stand-in"

    def _path(self) -> Path:
        return Path(os.path.abspath(os.path.expanduser(self.directory or DEFAULT_DIRECTORY)), "rg")

    def copies(self, receipt: Receipt) -> list[Path]:
        """The one in `directory` if that is given, or else all that can be found."""
        elsewhere = [] if self.directory else [*programs_named_rg(), *sorted(receipt.created)]
        paths = (real_path(Path(path)) for path in (str(self._path()), *elsewhere) if Path(path).name == "rg")
        return [path for path in dict.fromkeys(paths) if path.is_file() and is_stand_in(str(path))]

    def is_found(self) -> bool:
        return True

    def state(self) -> State:
        scripts = {path.read_bytes() for path in self.copies(read_receipt())}
        return State.ABSENT if not scripts else State.CURRENT if scripts == {_script()} else State.OUTDATED

    def install(self, receipt: Receipt) -> Iterator[str]:
        copies = self.copies(receipt)
        for path in copies or [self._path()]:
            with blaming(path):
                if not copies and os.path.lexists(path):
                    raise InvalidInput("it is not tgrepd's stand-in. Name another directory with --dir")
                if copies and path.read_bytes() == _script():
                    continue
                receipt.note_missing(path)
                write(path, _script(), 0o755)
            yield f"Wrote {path}."
            if problem := shadowing(path):
                yield f"It is not in use yet: {problem}."

    def uninstall(self, receipt: Receipt) -> Iterator[str]:
        for path in self.copies(receipt):
            with blaming(path):
                path.unlink()
            yield f"Removed {path}."


def shadowing(path: Path) -> str | None:
    """Why the command `rg` does not run a stand-in, and the cure."""
    first = next(iter(programs_named_rg()), None)
    if first and is_stand_in(first):
        return None
    return f"put {path.parent} on PATH" + (f" before {os.path.dirname(first)}" if first else "")
