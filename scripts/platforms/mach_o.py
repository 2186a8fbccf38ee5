"""Compiles the kernels for a Mac, in a copy of the checkout whose `kernels.target` ends with `libsystem`."""

import os
import sys
from importlib import import_module
from unittest.mock import patch

from scripts.platforms import libsystem, pretend


def main() -> int:
    import llvmlite.binding as llvm

    from tgrepd_engine.kernels import compile as compiler
    from tgrepd_engine.kernels import loader, sources

    compiler.start_numba()
    # Its own optimiser knows only this processor.
    library = import_module("numba.core.codegen").JITCodeLibrary
    library._optimize_functions = library._optimize_final_module = lambda *_: None
    # It must settle on this machine before it is told of another.
    import_module("numba.core.registry").cpu_target.target_context.refresh()
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine, called = compiler.target_machine(*libsystem.host()), set()
    shelf, names = loader.shelves()[0], loader._object_names()
    shelf.make_writable()
    for subject in sources.digests():
        if shelf.read(names[subject]) is None:
            with (
                pretend.system("darwin", libsystem.FACTS["open_flags"]),
                patch.object(llvm, "get_process_triple", lambda: libsystem.host()[0]),
            ):
                module = compiler.translate(subject)
            module.triple, module.data_layout = libsystem.host()[0], str(machine.target_data)
            compiler.optimise(module, machine)
            called |= compiler.called_functions(module)
            for name in called - set(libsystem.FACTS["symbols"]) - libsystem.OF_OTHER_LIBRARIES:
                sys.exit(f"the kernels call {name}, which libSystem lacks")
            for name in (
                called - libsystem.STAND_INS.keys() - libsystem.SAME_ON_LINUX - libsystem.OF_OTHER_LIBRARIES
            ):
                sys.exit(f"the kernels call {name}, which {libsystem.__name__} does not account for")
            # Linux would misread Darwin's unwind tables, which no kernel uses.
            shelf.write(names[subject], machine.emit_object(module).replace(b"__eh_frame", b"__no_frame"))
    return os.EX_OK


if __name__ == "__main__":
    sys.exit(main())
