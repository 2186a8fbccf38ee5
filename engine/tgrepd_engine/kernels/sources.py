"""Which sources go into each subject's machine code. They are read, since importing them loads Numba."""

import os
import re
from functools import cache
from importlib.util import find_spec

import xxhash

PACKAGE = "tgrepd_engine.kernels"
HERE = os.path.dirname(__file__)
# They shape every object, but what they import does not.
_COMPILER = (f"{PACKAGE}.compile", f"{PACKAGE}.target")
# `boundary` imports it only to make a call.
_LOADER = f"{PACKAGE}.loader"
_IMPORT = re.compile(r"from (tgrepd[\w.]*) import (\([^)]*|.*)")


@cache
def _source(module: str) -> str:
    """Empty if there is no such module."""
    top, *rest = module.split(".")
    spec = find_spec(top)
    assert spec and spec.origin
    stem = os.path.join(os.path.dirname(spec.origin), *rest)
    for path in (f"{stem}.py", f"{stem}/__init__.py"):
        if os.path.isfile(path):
            with open(path, encoding="utf-8") as file:
                return file.read()
    return ""


@cache
def _imported_by(module: str) -> set[str]:
    found = set()
    for origin, names in _IMPORT.findall(_source(module)):
        found.add(origin)
        if _source(f"{origin}.__init__"):
            # What comes from a package may be a module.
            found.update(f"{origin}.{name}" for name in re.findall(r"\w+", names))
    return found - {_LOADER}


@cache
def entry_modules() -> dict[str, list[str]]:
    """The modules that hold entry points, for each subject."""
    found: dict[str, list[str]] = {}
    for subject in sorted(os.listdir(HERE)):
        if os.path.isfile(f"{HERE}/{subject}/calls.py"):
            names = sorted(name[:-3] for name in os.listdir(f"{HERE}/{subject}") if name.endswith(".py"))
            modules = (f"{PACKAGE}.{subject}.{name}" for name in names)
            found[subject] = [module for module in modules if "\n@entry_point" in _source(module)]
    return found


def compiled_modules(subject: str) -> list[str]:
    """A subject's entry modules, with all of ours that they import."""
    found: set[str] = set()
    waiting = set(entry_modules()[subject])
    while waiting:
        found |= waiting
        waiting = set().union(*map(_imported_by, waiting)) - found
    return sorted(filter(_source, found))


@cache
def digests() -> dict[str, str]:
    """For each subject, a name for its sources as they were when this process first asked."""
    return {
        subject: xxhash.xxh3_64_hexdigest(
            "\0".join(map(_source, [*_COMPILER, *compiled_modules(subject)])).encode()
        )
        for subject in entry_modules()
    }
