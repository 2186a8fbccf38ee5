"""The machine that kernels are compiled for, and the libraries that they may call on it."""

from typing import Any

import llvmlite
import llvmlite.binding as llvm
import xxhash

from tgrepd_platform.c_library import renamed_functions


def host() -> tuple[str, str, str]:
    """LLVM's names for this system, its processor and that processor's features."""
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def host_digest() -> str:
    return xxhash.xxh32_hexdigest(" ".join([llvmlite.__version__, *host()]).encode())


def target_machine(triple: str, cpu: str, features: str) -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(triple)
    reloc = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(cpu=cpu, features=features, opt=3, reloc=reloc, jit=True)


def declare_library_functions() -> None:
    from lz4.block import _block

    llvm.load_library_permanently(_block.__file__)
    for name, address in renamed_functions().items():
        llvm.add_symbol(name, address)
