"""`tgrepd serve`."""

import argparse
import os
import sys
from typing import NoReturn

from tgrepd.cli.arguments import add_settings, as_options, given_settings, parser_for, workspace_root
from tgrepd.library.spawn import daemon_command, daemon_environment
from tgrepd_platform.directories import is_shared_place
from tgrepd_platform.sandbox import Command, obstacle
from tgrepd_protocol.errors import InvalidInput, Unavailable
from tgrepd_protocol.settings import load_settings

_SYSTEMD_VARIABLES = ("LISTEN_PID", "LISTEN_FDS", "NOTIFY_SOCKET")
# For the embeddings of tool search. They may hold a password, so only a daemon started by hand keeps them.
_PROXY_VARIABLES = [
    name for kind in ("http", "https", "all", "no") for name in (f"{kind}_proxy", f"{kind.upper()}_PROXY")
]


def serve(argv: list[str]) -> NoReturn:
    parser = parser_for("serve")
    add_settings(parser)
    parser.add_argument("--launched-by", choices=("client", "user"), help=argparse.SUPPRESS)
    parser.add_argument("--ends-with", nargs=2, type=int, help=argparse.SUPPRESS)
    arguments = parser.parse_args(argv)
    root, flags = workspace_root(arguments.root), given_settings(arguments)
    if is_shared_place(root) and not arguments.root:
        raise InvalidInput(
            f"{root} is a home directory or a temporary one, or above one; name it as ROOT to index it"
        )
    settings = load_settings(flags)
    if reason := obstacle():
        raise Unavailable(f"no daemon can start: {reason}")
    if arguments.launched_by:
        from tgrepd_daemon.lifecycle.serve import serve as run_daemon

        sandbox = arguments.ends_with and Command(*arguments.ends_with)
        if not run_daemon(root, settings, automatic=arguments.launched_by == "client", sandbox=sandbox):
            os._exit(0)  # The index is saved, and no thread is worth waiting for.
    # Only a new image drops the starter's variables from what /proc shows.
    command = daemon_command(root, as_options(flags), "user")
    os.execve(sys.executable, command, daemon_environment(*_SYSTEMD_VARIABLES, *_PROXY_VARIABLES))
