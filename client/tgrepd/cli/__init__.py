"""`tgrepd`: the table of subcommands. Each is a `main(argv)`, imported only when it is run."""

import os
import sys
from importlib import import_module

from tgrepd_platform import use_one_numpy_thread
from tgrepd_protocol import VERSION
from tgrepd_protocol.errors import TgrepdError

# name: (module, function, summary)
COMMANDS = {
    "search": ("tgrepd.trg", "main", "search, with ripgrep's flags; the same as trg"),
    "index": ("tgrepd.cli.commands", "index", "build the index now, and wait for it"),
    "status": ("tgrepd.cli.control", "status", "describe the daemon, or say why none runs"),
    "list": ("tgrepd.cli.control", "list_daemons", "list all your daemons"),
    "start": (
        "tgrepd.cli.commands",
        "start",
        "start a detached daemon unless one runs, and print its record",
    ),
    "stop": ("tgrepd.cli.control", "stop", "stop the daemon, or with --all every one"),
    "logs": ("tgrepd.cli.control", "logs", "print the end of the daemon's log"),
    "clean": ("tgrepd.cli.control", "clean", "delete the indexes and logs that no running daemon uses"),
    "serve": ("tgrepd.cli.serve_command", "serve", "run the daemon in the foreground"),
    "count-files": ("tgrepd.cli.commands", "count_files", "count the searchable and the skipped files"),
    "call": ("tgrepd.cli.commands", "call", "call a method, with JSON on standard input and output"),
    "mcp": ("tgrepd.mcp.server", "main", "serve grep and glob to an agent over MCP"),
    "install": ("tgrepd.cli.install_command", "install", "set an agent up to search with tgrepd"),
    "uninstall": ("tgrepd.cli.install_command", "uninstall", "undo `tgrepd install`"),
    "doctor": ("tgrepd.cli.doctor_command", "main", "check this machine, and each agent's set-up"),
    "dsh": ("tgrepd.dsh.install", "main", "install or uninstall the DeepSeek Harness plugin"),
}
# What other programs call them.
_OTHER_WORDS = {"ls": "list", "ps": "list", "kill": "stop", "prune": "clean", "grep": "search"}
ERROR = 2
_INTERRUPTED = 130


def _usage() -> str:
    rows = "".join(f"  {name:<13}{summary}\n" for name, (_, _, summary) in COMMANDS.items())
    return f"usage: tgrepd COMMAND [ARGUMENTS]\n\n{rows}\nEach command takes --help.\n"


def _suggestion(mistyped: str) -> str:
    from difflib import get_close_matches

    words, typed = [*COMMANDS, *_OTHER_WORDS], mistyped[:100].lower()
    near = [word for word in words if word.startswith(typed)] or get_close_matches(typed, words, n=1)
    hint = f"did you mean {_OTHER_WORDS.get(near[0], near[0])!r}?" if near else "see `tgrepd --help`"
    return f"tgrepd: there is no command {mistyped!r}; {hint}\n"


def main(argv: list[str] | None = None) -> int:
    name, *rest = (sys.argv[1:] if argv is None else argv) or [""]
    if name in ("-h", "--help", "help", "-V", "--version"):
        sys.stdout.write(_usage() if "h" in name else f"tgrepd {VERSION}\n")
        return 0
    if name not in COMMANDS:
        sys.stderr.write(_suggestion(name) if name else _usage())
        return ERROR
    module, function, _ = COMMANDS[name]
    use_one_numpy_thread()
    try:
        code: int = getattr(import_module(module), function)(rest)
        sys.stdout.flush()
    except TgrepdError as error:
        print(f"tgrepd: {error}", file=sys.stderr)
        return ERROR
    except BrokenPipeError:
        os._exit(0)  # An ordinary exit would flush again, and complain.
    except KeyboardInterrupt:
        return _INTERRUPTED
    except Exception as error:
        # Python would exit with 1, by which `status` says that no daemon runs.
        sys.excepthook(type(error), error, error.__traceback__)
        return ERROR
    return code
