"""Standard output for the subcommands. A path's bytes come out as they are, whatever the locale."""

import sys

from tgrepd_protocol.framing import encode


def print_json(value: object) -> None:
    sys.stdout.buffer.write(encode(value) + b"\n")


def print_text(text: str) -> None:
    sys.stdout.buffer.write(text.encode(errors="surrogateescape") + b"\n")
