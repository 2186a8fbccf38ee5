"""What `tgrepd install` needs of each program that it can set up."""

import sys
from collections.abc import Iterator
from enum import StrEnum
from typing import Protocol

from tgrepd.install.receipt import Receipt

# Programs get this Python by its path, as an editor started from a desktop has another PATH than a shell.
# -P keeps a workspace's own files off the import path.
PYTHON = [sys.executable, "-P"]
TGREPD = [*PYTHON, "-m", "tgrepd"]


class State(StrEnum):
    ABSENT = "not installed"
    CURRENT = "installed"
    OUTDATED = "installed, but by hand or by another tgrepd"


class Target(Protocol):
    """Each method raises InvalidInput for a file that it cannot handle."""

    @property
    def title(self) -> str: ...

    def is_found(self) -> bool:
        """Whether the user seems to have this program."""

    def state(self) -> State: ...

    def install(self, receipt: Receipt) -> Iterator[str]:
        """Yields a sentence for each change, once it is made, and none if all is as it should be."""

    def uninstall(self, receipt: Receipt) -> Iterator[str]: ...


def apply(target: Target, action: str, receipt: Receipt) -> None:
    """Runs `install` or `uninstall`, and prints what it changes."""
    sentence = None
    for sentence in getattr(target, action)(receipt):
        print(sentence)
    if sentence is None:
        print(target.title, "is set up already." if action == "install" else "was not set up.")
