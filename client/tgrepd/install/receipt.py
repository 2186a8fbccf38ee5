"""What `install` had to create, so that `uninstall` removes that and nothing else.

A settings file cannot tell whether its empty `"mcpServers": {}` is ours or the user's. Only tidiness depends
on the receipt: without one, such leftovers stay.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from tgrepd.install.files import TextFile, directory_from, real_path, write


class Receipt(msgspec.Struct):
    # Files and directories.
    created: set[str] = set()
    # For a settings file, how many of the containers around our entry were there already, outermost first.
    containers: dict[str, int] = {}

    def note_missing(self, path: Path) -> None:
        """To be called before `path` is written."""
        path = real_path(path)
        self.created.update(str(each) for each in (path, *path.parents) if not os.path.exists(each))

    def save(self, file: TextFile, text: str) -> None:
        """A file that we created goes when nothing is left in it."""
        if not text and str(real_path(file.path)) in self.created:
            real_path(file.path).unlink(missing_ok=True)
        elif text != file.text:
            self.note_missing(file.path)
            file.save(text)


def _path() -> Path:
    return real_path(directory_from("XDG_STATE_HOME", "~/.local/state") / "tgrepd/installed.json")


def read_receipt() -> Receipt:
    try:
        return msgspec.json.decode(_path().read_bytes(), type=Receipt)
    except (OSError, ValueError, msgspec.DecodeError):
        return Receipt()


@contextmanager
def open_receipt() -> Iterator[Receipt]:
    receipt = read_receipt()
    try:
        yield receipt
    finally:
        with suppress(OSError, UnicodeError):
            _store(receipt, _path())


def _store(receipt: Receipt, path: Path) -> None:
    _remove_empty_directories(receipt)
    if receipt.containers or receipt.created - {str(each) for each in (path, *path.parents)}:
        receipt.note_missing(path)
        write(path, msgspec.json.encode(receipt, order="sorted"))
    else:
        path.unlink(missing_ok=True)
        _remove_empty_directories(receipt)


def _remove_empty_directories(receipt: Receipt) -> None:
    for path in sorted(receipt.created, reverse=True):
        with suppress(OSError):
            os.rmdir(path)
    receipt.created = set(filter(os.path.exists, receipt.created))
