"""`tgrepd install` and `tgrepd uninstall`."""

import argparse
import io
import sys

from tgrepd.cli import COMMANDS, ERROR
from tgrepd.dsh.install import Harness
from tgrepd.install import agents
from tgrepd.install.receipt import open_receipt
from tgrepd.install.rg import DEFAULT_DIRECTORY, StandIn
from tgrepd.install.target import State, Target, apply
from tgrepd_protocol.errors import TgrepdError


def targets(rg_directory: str | None = None) -> dict[str, Target]:
    return {
        "claude": agents.claude(),
        "codex": agents.codex(),
        "gemini": agents.gemini(),
        "opencode": agents.opencode(),
        "cursor": agents.cursor(),
        "dsh": Harness(),
        "rg": StandIn(rg_directory),
    }


def install(argv: list[str]) -> int:
    return _run("install", argv)


def uninstall(argv: list[str]) -> int:
    return _run("uninstall", argv)


def print_paths_as_they_are() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="surrogateescape", line_buffering=True)


def _run(action: str, argv: list[str]) -> int:
    parser = argparse.ArgumentParser(f"tgrepd {action}", description=COMMANDS[action][2], allow_abbrev=False)
    names = ", ".join(targets())
    parser.add_argument("clients", nargs="*", metavar="CLIENT", help=f"{names}; with none, list them")
    parser.add_argument("--dir", help=f"the directory of the rg stand-in (default: {DEFAULT_DIRECTORY})")
    options = parser.parse_intermixed_args(argv)
    known = targets(options.dir)
    if unknown := [name for name in options.clients if name not in known]:
        parser.error(f"there is no client {unknown[0]!r}; choose from {names}")
    if options.dir is not None and "rg" not in options.clients:
        parser.error("--dir applies only to rg")
    print_paths_as_they_are()
    if not options.clients:
        for name, target in known.items():
            print(f"{name:<10}{target.title:<18}{_describe(target)}")
        print(f"\nRun `tgrepd {action} CLIENT...` with names from the first column.")
        return 0
    code = 0
    with open_receipt() as receipt:
        for target in map(known.__getitem__, dict.fromkeys(options.clients)):
            try:
                apply(target, action, receipt)
            except (TgrepdError, OSError) as error:
                print(f"tgrepd: {error}", file=sys.stderr)
                code = ERROR
    if action == "install" and not code:
        _compile_kernels()
    return code


def _compile_kernels() -> None:
    """Now, since an agent's first search should not wait for it, and a sandboxed one may be unable to."""
    from tgrepd_engine.kernels.loader import are_compiled, compile_kernels

    if not are_compiled():
        print("Compiling the search code for this machine.")
        compile_kernels()


def _describe(target: Target) -> str:
    try:
        state = target.state()
        return "not found" if state is State.ABSENT and not target.is_found() else state
    except (TgrepdError, OSError) as error:
        return f"unknown: {error}"
