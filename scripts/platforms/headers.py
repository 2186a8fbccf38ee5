"""What a system's C headers and library say. The `ziglang` wheel ships both, and a compiler to ask them."""

import re
import sys
import tempfile
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from pathlib import Path

from scripts.platforms.tools import OLDEST_MACOS, output

ARM_MAC, INTEL_MAC = f"aarch64-macos.{OLDEST_MACOS}", f"x86_64-macos.{OLDEST_MACOS}"
LINUXES = ("x86_64-linux-gnu", "aarch64-linux-gnu")

_POSIX = "dirent errno fcntl limits signal stddef time unistd "
_POSIX += "sys/mman sys/param sys/resource sys/socket sys/stat sys/un"
_DARWIN = "libproc sys/attr sys/mount sys/sysctl"
_LINUX = "malloc linux/magic linux/openat2 sys/inotify sys/syscall sys/vfs"


def _compile(target: str, code: str, *options: str) -> str:
    names = f"{_POSIX} {_LINUX if target in LINUXES else _DARWIN}".split()
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "question.c"), Path(folder, "answer")
        source.write_text("".join(f"#include <{name}.h>\n" for name in names) + code)
        compiler = sys.executable, "-m", "ziglang", "cc", "-target", target, "-D_GNU_SOURCE", "-w"
        output(*compiler, *options, source, "-o", result)
        return result.read_text()


@cache
def macros(target: str) -> set[str]:
    return set(re.findall(r"^#define (\w+) ", _compile(target, "", "-E", "-dM"), re.MULTILINE))


def evaluate(target: str, expressions: Iterable[str]) -> dict[str, int]:
    expressions = list(expressions)
    code = "".join(f"long long value{place} = {each};\n" for place, each in enumerate(expressions))
    values = re.findall(
        r"^@value(\d+) = .* i64 (-?\d+)", _compile(target, code, "-S", "-emit-llvm"), re.MULTILINE
    )
    assert len(values) == len(expressions)
    return {expressions[int(place)]: int(value) for place, value in values}


@cache
def darwin_symbols() -> set[str]:
    """The functions of libSystem, as C names them."""
    listing = (files("ziglang") / "lib/libc/darwin/libSystem.tbd").read_text()
    return set(re.findall(r"(?<![\w$])_([\w$]+)", listing))
