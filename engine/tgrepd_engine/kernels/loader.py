"""Compiles the kernels once for each machine, and loads them.

Numba costs most of a second and 70 MB even with its cache, so it runs only in a subprocess that writes an
object file. Loading that needs just llvmlite, and a call through ctypes releases the GIL.
"""

import ctypes
import glob
import os
import sys
import threading
from functools import cache
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import xxhash

from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.errors import TgrepdError

HERE = os.path.dirname(__file__)
_loading = threading.Lock()
# At most one, for good: its code is unmapped when it is freed.
_loaded: list[Any] = []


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
    for source in sorted(glob.glob("**/*.py", root_dir=HERE, recursive=True)):
        with open(os.path.join(HERE, source), "rb") as file:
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


def address_of(name: str) -> int:
    """Where an entry point's machine code is. The first call loads it all."""
    with _loading:
        if not _loaded:
            declare_library_functions()
            engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
            engine.add_object_file(_object_path())
            engine.finalize_object()
            _loaded.append(engine)
        found: int = _loaded[0].get_function_address(name)
    return found
