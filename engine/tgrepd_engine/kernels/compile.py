"""The process that `loader` starts to turn subjects' entry points into objects.

Its arguments are the triple, processor and features that its starter sees, which an emulator can change, then
`SUBJECT=DIGEST` for each subject. Its output is a marshalled dictionary from subject to code.
"""

import gc
import marshal
import os
import sys
from importlib import import_module
from typing import Any

import llvmlite.binding as llvm

from tgrepd_engine.kernels import sources
from tgrepd_engine.kernels.boundary import ARITIES
from tgrepd_engine.kernels.target import declare_library_functions, target_machine

# Numba takes the GIL only to raise, which no kernel does. Given this, the optimiser drops all that follows.
_NO_RAISING = """
declare void @llvm.trap()
define void @numba_gil_ensure(ptr %state) {
  call void @llvm.trap()
  unreachable
}
"""


def start_numba() -> None:
    """Import it with none of the caller's settings, and have it stop at LLVM code."""
    for name in [name for name in os.environ if name.startswith("NUMBA_")]:
        del os.environ[name]
    # It reads a settings file from the working directory, which may be a stranger's checkout.
    os.chdir(sources.HERE)
    from numba.core.codegen import JITCodeLibrary, JITCPUCodegen

    def skip(*_: object) -> None: ...

    # Left alone, it assembles each function again for every caller, and none of that is run.
    JITCodeLibrary._finalize_specific = JITCPUCodegen.set_env = skip
    JITCodeLibrary.get_pointer_to_function = lambda library, name: library._ensure_finalized() or 0


def entry_points() -> list[Any]:
    """Those of every subject, checked against their declarations."""
    from tgrepd_engine.kernels.machine import ENTRY_POINTS

    for subject, modules in sources.entry_modules().items():
        for module in (f"{sources.PACKAGE}.{subject}.calls", *modules):
            import_module(module)
    written = {function.__name__: function.__code__.co_argcount for function in ENTRY_POINTS}
    if differing := written.items() ^ ARITIES.items():
        raise TypeError(f"kernels and their declarations differ: {sorted(differing)}")
    return ENTRY_POINTS


def translate(subject: str) -> Any:
    """An LLVM module that exports a subject's entry points, and nothing else."""
    import numba

    from tgrepd_engine.kernels.machine import OPTIONS

    functions = [each for each in entry_points() if each.__module__ in sources.entry_modules()[subject]]
    whole = llvm.parse_assembly("")
    for function in functions:
        signature = numba.int64(*[numba.int64] * function.__code__.co_argcount)
        compiled = numba.cfunc(signature, **OPTIONS)(function)
        module = llvm.parse_assembly(compiled.inspect_llvm())
        module.get_function(compiled.native_name).name = function.__name__
        whole.link_in(module)
    whole.link_in(llvm.parse_assembly(_NO_RAISING))
    exported = {function.__name__ for function in functions}
    for value in (*whole.functions, *whole.global_variables):
        if not value.is_declaration and value.name not in exported:
            value.linkage = "internal"
    return whole


def optimise(module: Any, machine: Any) -> None:
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(module, passes)


def called_functions(module: Any) -> set[str]:
    """What an optimised module needs from libraries."""
    return {
        each.name for each in module.functions if each.is_declaration and not each.name.startswith("llvm.")
    }


def object_code(subject: str, machine: Any) -> bytes:
    module = translate(subject)
    optimise(module, machine)
    # Loading would not say so: it would crash.
    for name in called_functions(module):
        if name.startswith(("numba_", "NRT_")) or not llvm.address_of_symbol(name):
            raise LookupError(f"the kernels of {subject} call {name}, which is in none of their libraries")
    code: bytes = machine.emit_object(module)
    return code


def main(triple: str, cpu: str, features: str, *subjects: str) -> None:
    # This process is short-lived, and nearly all that it makes stays in use.
    gc.disable()
    start_numba()
    declare_library_functions()
    wanted = dict(subject.split("=") for subject in subjects)
    if not wanted.items() <= sources.digests().items():
        sys.exit("tgrepd's files have changed since this process started")
    machine = target_machine(triple, cpu, features)
    marshal.dump({subject: object_code(subject, machine) for subject in wanted}, sys.stdout.buffer)
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
