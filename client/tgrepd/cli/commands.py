"""The subcommands that start a daemon, or search with one."""

import sys
import time
from contextlib import closing
from typing import Any

import msgspec

from tgrepd.cli.arguments import (
    add_settings,
    as_options,
    given_settings,
    parser_for,
    workspace_around,
    workspace_root,
)
from tgrepd.cli.output import print_json, print_text
from tgrepd.library.client import Client, ask
from tgrepd.library.link import Link
from tgrepd.library.spawn import start_and_connect
from tgrepd_protocol.errors import InvalidInput, Unavailable
from tgrepd_protocol.framing import decode
from tgrepd_protocol.messages import Record
from tgrepd_protocol.settings import load_settings

_POLL_SECONDS = 0.05


def _start(command: str, argv: list[str]) -> tuple[Link, dict[str, Any], bool]:
    """A connection, the daemon's status, and whether we started it."""
    parser = parser_for(command)
    parser.add_argument("--around", action="store_true", help="serve the workspace that ROOT lies in")
    add_settings(parser)
    arguments = parser.parse_args(argv)
    root = (workspace_around if arguments.around else workspace_root)(arguments.root)
    flags, named = given_settings(arguments), bool(arguments.root) and not arguments.around
    load_settings(flags)  # A bad option is refused here, not remembered as a failed start.
    connection, pid = start_and_connect(root, as_options(flags), named=named)
    state = ask(connection, "status")
    if flags and state["pid"] != pid:
        print("tgrepd: a daemon was already running, and keeps its own settings", file=sys.stderr)
    return connection, state, state["pid"] == pid


def start(argv: list[str]) -> int:
    connection, state, started = _start("start", argv)
    connection.close()
    print_json({**msgspec.to_builtins(msgspec.convert(state, Record)), "started": started})
    return 0


def index(argv: list[str]) -> int:
    from tqdm import tqdm

    began = time.monotonic()
    connection, state, _ = _start("index", argv)
    # With disable=None, the bar is drawn only on a terminal.
    with closing(connection), tqdm(desc="indexing", unit=" files", disable=None, leave=False) as bar:
        while state["indexing"]:
            bar.total = state["index_total"] or None
            bar.update(state["index_progress"] - bar.n)
            time.sleep(_POLL_SECONDS)
            state = ask(connection, "status")
    if state["index_error"]:
        raise Unavailable(f"{state['index_error']} (see {state['log_file']})")
    print_text(f"indexed {state['num_files']} files in {state['root']} ({time.monotonic() - began:.1f} s)")
    return 0


def count_files(argv: list[str]) -> int:
    from tgrepd.cli.file_counts import classify_files

    parser = parser_for("count-files")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    arguments = parser.parse_args(argv)
    counts = classify_files(workspace_root(arguments.root))
    if arguments.json:
        print_json(counts)
    else:
        searchable = counts.pop("searchable")
        print_text(f"{searchable} searchable")
        print_text(f"{sum(counts.values())} skipped: {', '.join(f'{n} {why}' for why, n in counts.items())}")
    return 0


def call(argv: list[str]) -> int:
    parser = parser_for("call", "method")
    parser.add_argument("--in-process", action="store_true", help="neither use nor start a daemon")
    arguments = parser.parse_intermixed_args(argv)
    root = workspace_root(arguments.root)
    params = decode((b"" if sys.stdin.isatty() else sys.stdin.buffer.read().strip()) or b"{}")
    if not isinstance(params, dict):
        raise InvalidInput("the parameters must be a JSON object")
    with Client(root) as client:
        print_json((client.scan if arguments.in_process else client.call)(arguments.method, params))
    return 0
