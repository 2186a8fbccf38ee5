"""Imports our code as another system would. `python -m` prints the constants of `tgrepd_platform` there."""

import ast
import ctypes
import inspect
import json
import os
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from unittest.mock import patch

import tgrepd_platform


def _platform_modules() -> list[ModuleType]:
    found = pkgutil.walk_packages(tgrepd_platform.__path__, "tgrepd_platform.")
    return [import_module(module.name) for module in found]


@contextmanager
def system(name: str, open_flags: dict[str, int] | None = None) -> Iterator[list[ModuleType]]:
    """Yields the modules of `tgrepd_platform`, imported anew."""
    # What they import must load for this system.
    for module in _platform_modules():
        del sys.modules[module.__name__]
    with patch.dict(vars(os), open_flags or {}), patch.object(sys, "platform", name):
        yield _platform_modules()


def _constants(module: ModuleType) -> Iterator[tuple[str, str, int]]:
    """The integers that it assigns itself, and the offsets in its structures."""
    nodes = ast.walk(ast.parse(inspect.getsource(module)))
    for name in {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}:
        if type(value := getattr(module, name, None)) is int:
            yield module.__name__, name, value
    for name, value in vars(module).items():
        if isinstance(value, type) and issubclass(value, ctypes.Structure):
            for field, *_ in value._fields_:
                yield module.__name__, f"{name}.{field}", getattr(value, field).offset


if __name__ == "__main__":
    with system(sys.argv[1]) as imported:
        print(json.dumps(sorted(row for module in imported for row in _constants(module))))
