"""Compiles every entry point into one object file: `python -m tgrepd_engine.kernels.compile TARGET`."""

import fcntl
import os
import sys

import llvmlite.binding as llvm
import numba

from tgrepd_engine.kernels import files, lines, plan, rows  # noqa: F401 (importing them lists every entry point)
from tgrepd_engine.kernels.loader import declare_library_functions, target_machine
from tgrepd_engine.kernels.machine import ENTRY_POINTS, OPTIONS


def object_code() -> bytes:
    declare_library_functions()
    whole = llvm.parse_assembly("")
    for function in ENTRY_POINTS:
        signature = numba.int64(*[numba.int64] * function.__code__.co_argcount)
        compiled = numba.cfunc(signature, **OPTIONS)(function)
        module = llvm.parse_assembly(compiled.inspect_llvm())
        for value in (*module.functions, *module.global_variables):
            if value.name == compiled.native_name:
                value.name = function.__name__
            elif not value.is_declaration:
                # Once these are private, the optimiser drops Numba's unreachable error handling.
                value.linkage = "internal"
        whole.link_in(module)
    machine = target_machine()
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(whole, passes)
    code: bytes = machine.emit_object(whole)
    return code


def main(target: str) -> None:
    """Of several processes that start at once, one compiles and the others wait for it."""
    directory = os.open(os.path.dirname(target), os.O_RDONLY)
    fcntl.flock(directory, fcntl.LOCK_EX)
    if not os.path.exists(target):
        code = object_code()
        with open(target + ".new", "wb") as file:
            file.write(code)
            file.flush()
            os.fsync(file.fileno())
        os.replace(target + ".new", target)


if __name__ == "__main__":
    main(sys.argv[1])
