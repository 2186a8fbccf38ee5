"""Reads and writes the user's files: each keeps its encoding, line ends, link, owner and mode."""

import codecs
import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tgrepd_protocol.errors import InvalidInput

_ENCODINGS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_BOM = "\ufeff"


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Names the file in whatever goes wrong with it."""
    try:
        yield
    except (InvalidInput, OSError, UnicodeError, RecursionError) as error:
        raise InvalidInput(f"{path} was left as it is: {getattr(error, 'strerror', None) or error}") from None


class TextFile:
    """`text` has no BOM, and ends each line with a line feed. That of a missing file is empty."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with blaming(path):
            if path.exists() and not path.is_file():
                raise InvalidInput("it is not a regular file")
            content = path.read_bytes() if path.exists() else b""
            self._encoding = _ENCODINGS.get(content[:2], "utf-8")
            text = content.decode(self._encoding)
        self._bom = _BOM if text.startswith(_BOM) else ""
        self._line_end = "\r\n" if text.count("\r\n") == text.count("\n") > 0 else "\n"
        text = text.removeprefix(_BOM).replace(self._line_end, "\n")
        self._added_end = "\n" if text and not text.endswith("\n") else ""
        self.text = text + self._added_end

    def save(self, text: str) -> None:
        with blaming(self.path):
            saved = self._bom + text.removesuffix(self._added_end).replace("\n", self._line_end)
            write(self.path, saved.encode(self._encoding))


def real_path(path: Path) -> Path:
    """Unlike `Path.resolve`, this leaves a loop of links for the next system call to report."""
    return Path(os.path.realpath(path))


def write(path: Path, content: bytes, new_mode: int = 0o600) -> None:
    """Atomically, since a running agent may read the file at any moment."""
    path = real_path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    old = path.stat() if os.path.lexists(path) else None
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".tgrepd-", delete=False) as draft:
        try:
            draft.write(content)
            draft.flush()
            if old and old.st_uid != os.geteuid():
                os.fchown(draft.fileno(), old.st_uid, old.st_gid)
            os.fchmod(draft.fileno(), stat.S_IMODE(old.st_mode) if old else new_mode)
            os.fsync(draft.fileno())
            os.replace(draft.name, path)
        except BaseException:
            os.unlink(draft.name)
            raise


def directory_from(variable: str, default: str) -> Path:
    return Path(os.path.expanduser(os.environ.get(variable) or default)).absolute()
