"""Compiles every entry point into one object file: `python -m tgrepd_engine.kernels.compile TARGET`."""

import fcntl
import os
import pkgutil
import sys
from importlib import import_module

import llvmlite.binding as llvm
import numba

from tgrepd_engine import kernels
from tgrepd_engine.kernels.boundary import ARITIES
from tgrepd_engine.kernels.loader import declare_library_functions, target_machine
from tgrepd_engine.kernels.machine import ENTRY_POINTS, OPTIONS


def _import_kernels() -> None:
    """Importing them lists every entry point, and every declaration of one."""
    for module in pkgutil.walk_packages(kernels.__path__, f"{kernels.__name__}."):
        import_module(module.name)
    written = {function.__name__: function.__code__.co_argcount for function in ENTRY_POINTS}
    if differing := written.items() ^ ARITIES.items():
        raise TypeError(f"kernels and their declarations differ: {sorted(differing)}")


def object_code() -> bytes:
    _import_kernels()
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
