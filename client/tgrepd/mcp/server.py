"""`tgrepd mcp`: the agent tools over standard input and output."""

import argparse
import sys

import uvloop

from tgrepd.mcp.tools import Tools
from tgrepd.tools import Budget, CallLog
from tgrepd_protocol.errors import TgrepdError

# Room for a header, a short match and a cursor.
FEWEST_BYTES = 256


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="tgrepd mcp", description="Serve the agent tools to an MCP client.")
    parser.add_argument(
        "root", metavar="ROOT", nargs="?", help="default: the client's roots, or the workspace around here"
    )
    parser.add_argument("--deny", metavar="GLOB", action="append", default=[], help="files never to be read")
    parser.add_argument("--no-confine", action="store_true", help="allow paths outside the workspace")
    parser.add_argument(
        "--max-bytes",
        metavar="N",
        type=int,
        default=Budget().text_bytes,
        help="the longest answer (default: %(default)s)",
    )
    parser.add_argument("--structured", action="store_true", help="send structured content beside the text")
    parser.add_argument("--log", metavar="FILE", help="append a JSON line for each call")
    options = parser.parse_args(argv)
    if options.max_bytes < FEWEST_BYTES:
        parser.error(f"--max-bytes must be at least {FEWEST_BYTES}")
    try:
        tools = Tools(
            options.root,
            deny=options.deny,
            confined=not options.no_confine,
            budget=Budget(text_bytes=options.max_bytes, bounds_value=options.structured, meta_bytes=0),
            log=CallLog(options.log) if options.log else None,
        )
    except (TgrepdError, OSError) as error:
        print(f"tgrepd: {error}", file=sys.stderr)
        return 2
    # The SDK is slow to import, so a mistake on the command line does not wait for it.
    from tgrepd.mcp.session import serve

    uvloop.run(serve(tools, options.structured))
    return 0
