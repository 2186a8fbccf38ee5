"""Notices an upgrade, or an edit, of the code that this process has loaded."""

import os
import sys


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns


class Sources:
    def __init__(self) -> None:
        self._stamps: dict[str, tuple[int, int] | None] = {}
        self._modules = 0

    def have_changed(self) -> bool:
        if self._modules != len(sys.modules):
            self._modules = len(sys.modules)
            for name, module in sys.modules.copy().items():
                if name.startswith("tgrepd") and (path := getattr(module, "__file__", None)):
                    self._stamps.setdefault(path, _stamp(path))
        return any(_stamp(path) != stamp for path, stamp in self._stamps.items())
