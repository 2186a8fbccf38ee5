"""The subcommands that inspect and steer a daemon."""

import sys
import time
from _socket import socket
from contextlib import closing, suppress
from typing import Any

import msgspec

from tgrepd.cli.arguments import add_settings, as_options, given_settings, parser_for, workspace_root
from tgrepd.library.calls import decode_reply, encode_call
from tgrepd.library.client import Client, exchange
from tgrepd.library.link import connect
from tgrepd.library.spawn import start_and_connect, wait_out_start
from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.errors import InvalidInput, Unavailable
from tgrepd_protocol.framing import decode, encode
from tgrepd_protocol.messages import Record
from tgrepd_protocol.settings import load_settings

NOT_RUNNING = 1
_STOP_SECONDS = 60
_POLL_SECONDS = 0.05


def _ask(connection: socket, method: str) -> Any:
    try:
        return decode_reply(method, exchange(connection, encode_call(method, {}, 1)))
    except OSError as error:
        raise Unavailable(f"the daemon did not answer: {error}") from None


def _print_json(value: object) -> None:
    sys.stdout.buffer.write(encode(value) + b"\n")


def _print(text: str) -> None:
    sys.stdout.buffer.write(text.encode(errors="surrogateescape") + b"\n")


def _start(command: str, argv: list[str]) -> tuple[socket, dict[str, Any], bool]:
    """A connection, the daemon's status, and whether we started it."""
    parser = parser_for(command)
    add_settings(parser)
    arguments = parser.parse_args(argv)
    root, flags = workspace_root(arguments.root), given_settings(arguments)
    load_settings(flags)  # A bad option is refused here, not remembered as a failed start.
    connection, pid = start_and_connect(root, as_options(flags), named=bool(arguments.root))
    state = _ask(connection, "status")
    if flags and state["pid"] != pid:
        print("tgrepd: a daemon was already running, and keeps its own settings", file=sys.stderr)
    return connection, state, state["pid"] == pid


def start(argv: list[str]) -> int:
    connection, state, started = _start("start", argv)
    connection.close()
    _print_json({**msgspec.to_builtins(msgspec.convert(state, Record)), "started": started})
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
            state = _ask(connection, "status")
    if state["index_error"]:
        raise Unavailable(f"{state['index_error']} (see {state['log_file']})")
    _print(f"indexed {state['num_files']} files in {state['root']} ({time.monotonic() - began:.1f} s)")
    return 0


def status(argv: list[str]) -> int:
    parser = parser_for("status")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    arguments = parser.parse_args(argv)
    root = workspace_root(arguments.root)
    state: dict[str, Any] = {"running": False, "root": root}
    wait_out_start(root)
    if connection := connect(root, as_it_is=True):
        with closing(connection):
            state = _ask(connection, "status")
    if arguments.json:
        _print_json(state)
    elif state["running"]:
        width = max(map(len, state))
        for name, value in state.items():
            if value is not None:
                _print(f"{name:<{width}}  {value if isinstance(value, str) else encode(value).decode()}")
    else:
        _print(f"no daemon is running for {root}")
    return 0 if state["running"] else NOT_RUNNING


def stop(argv: list[str]) -> int:
    root = workspace_root(parser_for("stop").parse_args(argv).root)
    wait_out_start(root)
    connection = connect(root, as_it_is=True)
    if connection is None:
        _print(f"no daemon is running for {root}")
        return 0
    with closing(connection):
        _ask(connection, "shutdown")
        connection.settimeout(_STOP_SECONDS)
        # The connection ends with the process.
        try:
            with suppress(ConnectionError):
                connection.recv(1)
        except TimeoutError:
            raise Unavailable(f"the daemon is still stopping after {_STOP_SECONDS} seconds") from None
    _print(f"stopped the daemon for {root}")
    return 0


def count_files(argv: list[str]) -> int:
    from tgrepd.cli.file_counts import classify_files

    parser = parser_for("count-files")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    arguments = parser.parse_args(argv)
    counts = classify_files(workspace_root(arguments.root))
    if arguments.json:
        _print_json(counts)
    else:
        searchable = counts.pop("searchable")
        _print(f"{searchable} searchable")
        _print(f"{sum(counts.values())} skipped: {', '.join(f'{n} {why}' for why, n in counts.items())}")
    return 0


def call(argv: list[str]) -> int:
    parser = parser_for("call", "method")
    parser.add_argument("--in-process", action="store_true", help="neither use nor start a daemon")
    arguments = parser.parse_intermixed_args(argv)
    root = workspace_root(arguments.root)
    params = decode((b"" if sys.stdin.isatty() else sys.stdin.buffer.read().strip()) or b"{}")
    if not isinstance(params, dict):
        raise InvalidInput("the parameters must be a JSON object")
    if arguments.in_process:
        from tgrepd.library import fallback

        _print_json(fallback.answer(root, arguments.method, params, Job()))
    else:
        with Client(root) as client:
            _print_json(client.call(arguments.method, params))
    return 0
