"""The subcommands with which a user sees and steers daemons."""

import argparse
import os
import sys
import time
from collections import deque
from contextlib import closing, suppress
from pathlib import Path

from tgrepd.cli import describe
from tgrepd.cli.arguments import bare_parser, parser_for, workspace_around
from tgrepd.cli.describe import State, printable
from tgrepd.cli.output import print_json, print_text
from tgrepd.library.client import ask
from tgrepd.library.link import Link, connect, open_link
from tgrepd.library.spawn import wait_out_start
from tgrepd_platform import sandbox
from tgrepd_platform.directories import cache_directory, is_private
from tgrepd_platform.sockets import peer_pid
from tgrepd_protocol.discovery import LOG, RECORD, SOCKET, log_directory, state_directories
from tgrepd_protocol.errors import NotFound, TgrepdError, Unavailable
from tgrepd_protocol.framing import decode
from tgrepd_protocol.settings import load_settings

NOT_RUNNING = 1
_STOP_SECONDS = 60
_FOLLOW_SECONDS = 0.2


def _add_json(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    parser.add_argument("--json", action="store_true", help="print JSON")
    return parser


def _state_of(root: str, connection: Link) -> State:
    with closing(connection):
        pid = peer_pid(connection)
        try:
            state: State = ask(connection, "status")
        except Unavailable as error:
            return {"running": False, "root": root, "pid": pid, "reason": f"{error} (pid {pid})"}
    return state


def _state(root: str) -> State:
    wait_out_start(root)
    if connection := connect(root, as_it_is=True):
        return _state_of(root, connection)
    reason = describe.obstacle(root)
    return {"running": False, "root": root} | ({"reason": reason} if reason else {})


def _every_daemon() -> list[tuple[str, Link]]:
    if sandbox.refuses_sockets():
        raise Unavailable(f"no daemon can be reached: {sandbox.obstacle()}")
    found = []
    for directory in state_directories():
        with suppress(OSError, TgrepdError):
            root = decode(Path(directory, RECORD).read_bytes())["root"]
            found.append((root, open_link(f"{directory}/{SOCKET}")))
    return sorted(found, key=lambda daemon: daemon[0])


def status(argv: list[str]) -> int:
    arguments = _add_json(parser_for("status")).parse_args(argv)
    root = workspace_around(arguments.root)
    state = _state(root)
    if arguments.json:
        print_json(state)
    elif state["running"]:
        print_text(describe.running(state))
    else:
        print_text(
            f"no daemon serves {printable(root)}: {state.get('reason') or describe.what_starts_one(root)}"
        )
    return 0 if state["running"] else NOT_RUNNING


def list_daemons(argv: list[str]) -> int:
    arguments = _add_json(bare_parser("list")).parse_args(argv)
    states = [_state_of(*daemon) for daemon in _every_daemon()]
    if arguments.json:
        print_json(states)
    else:
        print_text(describe.listing(states) if states else "no daemon is running")
    return 0


def _stop(connection: Link) -> None:
    with closing(connection):
        ask(connection, "shutdown")
        connection.settimeout(_STOP_SECONDS)
        # The connection ends with the process.
        try:
            with suppress(ConnectionError):
                connection.recv(1)
        except TimeoutError:
            raise Unavailable(f"it is still stopping after {_STOP_SECONDS} seconds") from None


def stop(argv: list[str]) -> int:
    parser = parser_for("stop")
    parser.add_argument("--all", action="store_true", help="stop every daemon of yours")
    arguments = parser.parse_args(argv)
    if arguments.all and arguments.root:
        parser.error("--all takes no ROOT")
    if arguments.all:
        wait_out_start()
        daemons, nothing = _every_daemon(), "no daemon is running"
    else:
        wait_out_start(root := workspace_around(arguments.root))
        connection = connect(root, as_it_is=True)
        if not connection and sandbox.refuses_sockets():
            raise Unavailable(f"no daemon can be reached: {sandbox.obstacle()}")
        daemons, nothing = [(root, connection)] if connection else [], f"no daemon serves {printable(root)}"
    failures = []
    for root, link in daemons:
        pid = peer_pid(link)
        try:
            _stop(link)
        except Unavailable as error:
            failures.append(f"cannot stop pid {pid}, for {printable(root)}: {error}")
        else:
            print_text(f"stopped the daemon for {printable(root)}")
    if failures:
        raise Unavailable("\n".join(failures))
    if not daemons:
        print_text(nothing)
    return 0


def _log_file(root: str) -> Path:
    if running := _state(root).get("log_file"):
        return Path(running)
    settings = load_settings()
    return Path(settings.cache_directory(root) if settings.index_path else log_directory(root), LOG)


def _follow(log: Path, shown: int) -> None:
    while True:
        sys.stdout.flush()
        time.sleep(_FOLLOW_SECONDS)
        with suppress(FileNotFoundError), log.open("rb") as file:
            file.seek(shown if log.stat().st_size >= shown else 0)  # It is shorter once it has been rotated.
            sys.stdout.buffer.write(file.read())
            shown = file.tell()


def logs(argv: list[str]) -> int:
    parser = parser_for("logs")
    parser.add_argument("-n", "--lines", type=int, default=50, metavar="N", help="the last N; default: 50")
    parser.add_argument("-f", "--follow", action="store_true", help="go on as lines are added")
    arguments = parser.parse_args(argv)
    if arguments.lines < 0:
        parser.error("--lines cannot be negative")
    log = _log_file(root := workspace_around(arguments.root))
    if not log.exists():
        raise NotFound(f"there is no log for {printable(root)}: no daemon has served it lately")
    lines: deque[bytes] = deque(maxlen=min(arguments.lines, sys.maxsize))
    for part in (log.with_name(f"{LOG}.1"), log):
        with suppress(FileNotFoundError):
            lines += (content := part.read_bytes()).splitlines(keepends=True)
    sys.stdout.buffer.writelines(lines)
    if arguments.follow:
        _follow(log, len(content))
    return 0


def clean(argv: list[str]) -> int:
    from tgrepd_daemon.lifecycle.leftovers import remove_leftovers

    bare_parser("clean").parse_args(argv)
    of_logs, of_indexes = remove_leftovers(unused_seconds=0), 0
    if is_private(cache_directory()):
        from tgrepd_engine.index import store

        of_indexes = store.clean(os.fsencode(cache_directory()))
    freed = map(describe.size, (of_indexes + of_logs, of_indexes, of_logs))
    print_text("freed {}: {} of indexes and {} of logs".format(*freed))
    if not sandbox.refuses_sockets() and _every_daemon():
        print_text("what running daemons use was kept; `tgrepd stop --all` ends them")
    return 0
