"""Holds `tgrepd_platform` to Darwin's headers and library, and to Linux's.

Nothing can be missed: a constant that no header defines, and a function that libSystem lacks, fail the check
until a table here says what they are.
"""

import ast
import json
import re
import subprocess
import sys
from collections.abc import Iterator

from scripts.platforms import headers
from scripts.platforms.tools import CHECKOUT, output
from tgrepd_platform.c_library import INODE64_FUNCTIONS


def _on_both(expression: str) -> tuple[str, str]:
    return expression, expression


# Constants and fields' offsets that a header spells otherwise: on Darwin, and on Linux. None if unused there.
EXPRESSIONS: dict[str, tuple[str | None, str | None]] = {
    "_LONGEST_PATH": ("MAXPATHLEN", None),
    "_SignalAction.handler": _on_both("offsetof(struct sigaction, sa_sigaction)"),
    "_SignalAction.mask": _on_both("offsetof(struct sigaction, sa_mask)"),
    "_SignalAction.flags": _on_both("offsetof(struct sigaction, sa_flags)"),
    "_SignalAction.restorer": (None, "offsetof(struct sigaction, sa_restorer)"),
    "SI_ADDR_OFFSET": _on_both("offsetof(siginfo_t, si_addr)"),
    "SIGSET_WORDS": _on_both("sizeof(sigset_t) / 4"),
    "STATX_BTIME_OFFSET": (None, "offsetof(struct statx, stx_btime)"),
    "SYS_OPENAT2": (None, "SYS_openat2"),
}
# Numbers that we chose, or that Python's modules supply.
NOT_FROM_HEADERS = {
    *("HUGE_PAGE", "_BUFFER_BYTES", "_EVENT_BYTES", "_GATHER_MS", "_MARKER_EVENTS", "_MARKER_SECONDS"),
    *("_PIPE_BYTES", "_STATE", "_PARENT", "_STARTED"),
    *("KEEP_ACCESS_TIME", "PASS_THROUGH", "_EVENTS", "_WRITABLE", "_UNSHARED"),
}
# Used only on Linux.
LINUX_FUNCTIONS = {"malloc_trim", "mallopt", "statx"}
LINUX_MODULES = "watching/inotify.py"
_C_LIBRARY = re.compile(r"_libc|(ctypes\.)?CDLL\([^()]*\)")


def open_flags(target: str) -> dict[str, int]:
    """What Python's `os` would hold on that system."""
    return headers.evaluate(
        target, [name for name in headers.macros(target) if re.match(r"O_[A-Z_]+$", name)]
    )


def _constant_problems() -> Iterator[str]:
    known = (
        headers.macros(headers.ARM_MAC)
        | headers.macros(headers.LINUXES[0])
        | {*EXPRESSIONS, *NOT_FROM_HEADERS}
    )
    for target in (headers.ARM_MAC, headers.INTEL_MAC, *headers.LINUXES):
        is_linux = target in headers.LINUXES
        command = sys.executable, "-m", "scripts.platforms.pretend", "linux" if is_linux else "darwin"
        claims = []
        for module, name, value in json.loads(output(*command)):
            macro = name.lstrip("_")
            expression = EXPRESSIONS[name][is_linux] if name in EXPRESSIONS else macro
            if name not in known and macro not in known:
                yield f"{module}.{name} is in no header, and in no table of {__name__}"
            elif expression and (name in EXPRESSIONS or macro in headers.macros(target)):
                claims.append((f"{module}.{name}", expression, value))
        truth = headers.evaluate(target, {expression for _, expression, _ in claims})
        print(f"{target}: {len(claims)} constants")
        for name, expression, value in claims:
            if value != truth[expression]:
                yield f"{target}: {name} is {value}, and {expression} is {truth[expression]}"


def _function_problems() -> Iterator[str]:
    called = {f"{name}$INODE64" for name in INODE64_FUNCTIONS}
    for path in (CHECKOUT / "platform").rglob("*.py"):
        if path.name == "c_library.py":
            continue
        for parent in ast.walk(ast.parse(path.read_text())):
            if any(_C_LIBRARY.fullmatch(ast.unparse(child)) for child in ast.iter_child_nodes(parent)):
                match parent:
                    case ast.Attribute(attr=name) | ast.Tuple([ast.Constant(str(name)), _]):
                        called.add(name)
                    case ast.Assign([ast.Name("_libc")]) | ast.Call(ast.Name("hasattr")):
                        pass
                    case _:
                        yield f"{path}: cannot tell which function `{ast.unparse(parent)}` calls"
    print(f"libSystem: {', '.join(sorted(called - LINUX_FUNCTIONS))}")
    for name in sorted(called - LINUX_FUNCTIONS - headers.darwin_symbols()):
        yield f"libSystem has no {name}"


def check(_tests: list[str]) -> Iterator[str]:
    yield from dict.fromkeys(_constant_problems())
    yield from _function_problems()
    # It knows which of the standard library's names exist only on Linux.
    if subprocess.call(
        [sys.executable, "-m", "mypy", "--platform=darwin", f"--exclude={LINUX_MODULES}"], cwd=CHECKOUT
    ):
        yield "mypy finds faults when it reads the code as macOS does"
