"""Searches that find no daemon and no index, and start both."""

import compileall
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.matrix.bench import Bench
from benchmarks.matrix.interfaces import by_command
from benchmarks.matrix.processes import TRG, left_to_autostart, package_folders
from tgrepd import Client
from tgrepd.library.spawn import wait_out_start

_OBJECT_FILES = "kernels-*.o*"
_ARE_COMPILED = "from tgrepd_engine.kernels.loader import are_compiled; print(are_compiled())"


def cold(bench: Bench) -> None:
    """`trg` with no daemon and no index, then more searches while the index is being built."""
    first, *others = bench.classes["identifiers"][:6]
    for query in (first, *others):
        bench.ripgrep.reference(query)
    during = []
    with left_to_autostart(bench.root), Client(bench.root, autostart=False) as client:
        seconds = bench.time(by_command(["env", "TGREPD_AUTOSTART=1", *TRG], bench.root), first)
        wait_out_start(str(bench.root))
        for query in others:
            if client.status().indexing:
                during.append(bench.time(by_command(TRG, bench.root), query))
    bench.duration("first search", seconds)
    if during:
        bench.duration("a search during the build", median(during))


def installed(bench: Bench) -> None:
    """The same first search, from a copy of the packages as pip leaves them: bytecode, but no kernels."""
    with tempfile.TemporaryDirectory() as folder:
        for package in package_folders():
            shutil.copytree(package, Path(folder, package.name), ignore=shutil.ignore_patterns(_OBJECT_FILES))
        compileall.compile_dir(folder, quiet=1)
        from_the_copy = ["env", f"PYTHONPATH={folder}", "TGREPD_AUTOSTART=1"]
        if subprocess.check_output([*from_the_copy, sys.executable, "-P", "-c", _ARE_COMPILED]) != b"False\n":
            raise SystemExit("the copy of the packages still finds compiled kernels")
        with left_to_autostart(bench.root):
            ask = by_command([*from_the_copy, *TRG], bench.root)
            seconds = bench.time(ask, bench.classes["identifiers"][0])
            compiled = list(Path(folder).rglob(_OBJECT_FILES))
    bench.duration("first search after installing", seconds)
    bench.figure("compilations that ended before that search did", len(compiled), "")
