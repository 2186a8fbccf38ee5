"""Compiles the kernels once for each machine, and loads them.

Numba costs most of a second and 70 MB even with its cache, so it runs only in subprocesses, which make one
object for each subject. Loading those needs just llvmlite, and a call through ctypes releases the GIL.
"""

import marshal
import sys
import threading
from contextlib import ExitStack, nullcontext, suppress
from typing import Any

from tgrepd_engine.kernels.objects import POLL_SECONDS, PREFIX, shelves
from tgrepd_engine.kernels.sources import digests
from tgrepd_engine.runtime.cores import CORES
from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.errors import TgrepdError

# Each subject's code, once checked. What then becomes of its file no longer matters.
_objects: dict[str, bytes] = {}
_loading = threading.Lock()
# At most one, for good: its code is unmapped when it is freed.
_loaded: list[Any] = []


def _stem(subject: str) -> str:
    return f"{PREFIX}{subject}-{digests()[subject]}"


def _object_names() -> dict[str, str]:
    from tgrepd_engine.kernels.target import host_digest

    host = host_digest()
    return {subject: f"{_stem(subject)}-{host}.o" for subject in digests()}


def _missing() -> list[str]:
    return [subject for subject in digests() if subject not in _objects]


def _read_objects() -> None:
    names = _object_names()
    for shelf in shelves():
        for subject in _missing():
            if code := shelf.read(names[subject]):
                _objects[subject] = code


def are_compiled() -> bool:
    """Whether kernels can be called at once."""
    if missing := _missing():
        # Only llvmlite can name this processor, and it is slow to import: first see if there is any hope.
        stems = {name.rpartition("-")[0] for shelf in shelves() for name in shelf.names()}
        if stems.issuperset(map(_stem, missing)):
            _read_objects()
    return not _missing()


def compile_kernels(job: Job | None = None) -> None:
    """Compile those that are missing or unsound. If they cannot be saved, they serve this process alone."""
    if are_compiled():
        return
    job = job or Job()
    shelf = next((shelf for shelf in shelves() if shelf.make_writable()), None)
    with shelf.locked(job) if shelf else nullcontext():
        _read_objects()
        compiled = _run_compilers(_missing(), job)
        _objects.update(compiled)
        if shelf:
            names = _object_names()
            # A full disk costs the next process a compilation, and no more.
            with suppress(OSError):
                shelf.prune(names.values())
                for subject, code in compiled.items():
                    shelf.write(names[subject], code)


def _run_compilers(subjects: list[str], job: Job) -> dict[str, bytes]:
    from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired

    from tgrepd_engine.kernels.target import host

    # Searches scan meanwhile, on the other half.
    count = min(len(subjects), max(1, CORES // 2))
    # -P keeps the working directory, which may be a stranger's checkout, off the import path.
    command = [sys.executable, "-P", "-m", "tgrepd_engine.kernels.compile", *host()]
    compiled: dict[str, bytes] = {}
    with ExitStack() as stack:
        children = []
        for first in range(count):
            wanted = [f"{subject}={digests()[subject]}" for subject in subjects[first::count]]
            children.append(
                stack.enter_context(Popen(command + wanted, stdin=DEVNULL, stdout=PIPE, stderr=PIPE))
            )
            stack.callback(children[-1].kill)
        for child in children:
            while child.returncode is None:
                job.check()
                with suppress(TimeoutExpired):
                    output, complaint = child.communicate(timeout=POLL_SECONDS)
            if child.returncode:
                cause = complaint.decode(errors="replace")[-4000:] or f"exit code {child.returncode}"
                raise TgrepdError(f"the kernels did not compile: {cause}")
            compiled.update(marshal.loads(output))
    return compiled


def address_of(name: str) -> int:
    """Where an entry point's machine code is. The first call loads it all."""
    with _loading:
        if not _loaded:
            compile_kernels()
            _loaded.append(_link())
        found: int = _loaded[0].get_function_address(name)
    if not found:
        raise TgrepdError(f"no kernel is named {name}")
    return found


def _link() -> Any:
    import llvmlite.binding as llvm

    from tgrepd_engine.kernels.target import declare_library_functions, host, target_machine

    declare_library_functions()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine(*host()))
    for code in _objects.values():
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine
