"""Compiles the kernels once for each machine, and loads them.

Numba costs most of a second and 70 MB even with its cache, so it runs only in a subprocess that writes an
object file. Loading that needs just llvmlite, and a call through ctypes releases the GIL.
"""

import ctypes
import os
import sys
import threading
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

import llvmlite
import llvmlite.binding as llvm
import xxhash

from tgrepd_engine.job import Job
from tgrepd_protocol.errors import TgrepdError

HERE = os.path.dirname(__file__)
ARITIES = {
    "stat_files": 7,
    "bisect_names": 4,
    "select_files": 8,
    "list_unserved": 7,
    "index_files": 3,
    "pack_segment": 6,
    "prepare_query": 5,
    "find_candidates": 9,
    "sift": 8,
    "widen": 6,
    "render": 9,
    "write_rows": 7,
}
_loading = threading.Lock()
# At most one, for good: its code is unmapped when it is freed.
_loaded: list["Kernels"] = []


class Kernels:
    """Each entry point is an attribute. It takes integers, and `bytes` in place of their address."""

    def __init__(self, path: str) -> None:
        declare_library_functions()
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
        self._engine.add_object_file(path)
        self._engine.finalize_object()
        for name, arity in ARITIES.items():
            prototype = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_void_p] * arity)
            setattr(self, name, prototype(self._engine.get_function_address(name)))

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Callable[..., int]: ...


def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(
        cpu=llvm.get_host_cpu_name(),
        features=llvm.get_host_cpu_features().flatten(),
        opt=3,
        reloc="static" if target.name.startswith("x86") else "default",
        jit=True,
    )


def declare_library_functions() -> None:
    from lz4.block import _block

    llvm.load_library_permanently(_block.__file__)
    if sys.platform == "darwin" and os.uname().machine == "x86_64":
        for name in ("fstat", "fstatat"):
            llvm.add_symbol(name, ctypes.cast(ctypes.CDLL(None)[name + "$INODE64"], ctypes.c_void_p).value)


@cache
def _object_path() -> str:
    """Beside the package's bytecode, or in the user's cache where the package is read-only."""
    digest = xxhash.xxh3_64(f"{llvmlite.__version__} {llvm.get_host_cpu_features().flatten()}".encode())
    for name in sorted(os.listdir(HERE)):
        if name.endswith(".py"):
            with open(os.path.join(HERE, name), "rb") as file:
                digest.update(file.read())
    name = f"kernels-{digest.hexdigest()}.o"
    beside = os.path.join(HERE, "__pycache__", name)
    if os.access(HERE, os.W_OK) or os.path.exists(beside):
        return beside
    return os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "tgrepd", name)


def are_compiled() -> bool:
    return os.path.exists(_object_path())


def compile_kernels(job: Job | None = None) -> None:
    """Do nothing if they are compiled already."""
    if are_compiled():
        return
    import subprocess
    from contextlib import suppress

    os.makedirs(os.path.dirname(_object_path()), exist_ok=True)
    # -P keeps the working directory, which may be a stranger's checkout, off the import path.
    command = [sys.executable, "-P", "-m", "tgrepd_engine.kernels.compile", _object_path()]
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as child:
        try:
            while child.returncode is None:
                if job:
                    job.check()
                with suppress(subprocess.TimeoutExpired):
                    complaint = child.communicate(timeout=0.05)[1]
        finally:
            child.kill()
    if child.returncode:
        raise TgrepdError(f"the kernels did not compile: {complaint.decode(errors='replace')[-4000:]}")


def kernels() -> Kernels:
    if not _loaded:
        with _loading:
            if not _loaded:
                _loaded.append(Kernels(_object_path()))
    return _loaded[0]
