"""`--hyperlink-format`: terminal links round each printed path."""

import os
import re

from tgrepd_protocol.errors import InvalidInput

ALIASES = {
    "default": "file://{host}{path}",
    "none": "",
    "cursor": "cursor://file{path}:{line}:{column}",
    "file": "file://{host}{path}",
    "grep+": "grep+://{path}:{line}",
    "kitty": "file://{host}{path}#{line}",
    "macvim": "mvim://open?url=file://{path}&line={line}&column={column}",
    "textmate": "txmt://open?url=file://{path}&line={line}&column={column}",
    "vscode": "vscode://file{path}:{line}:{column}",
    "vscode-insiders": "vscode-insiders://file{path}:{line}:{column}",
    "vscodium": "vscodium://file{path}:{line}:{column}",
}
VARIABLES = ("path", "line", "column", "host", "wslprefix")

# Text as `bytes`, and the names of variables.
Link = tuple[bytes | str, ...]


def parse_link(text: str) -> Link:
    from string import Formatter

    parts: list[bytes | str] = []
    try:
        for literal, name, specification, conversion in Formatter().parse(ALIASES.get(text, text)):
            if name is not None and (name not in VARIABLES or specification or conversion):
                raise ValueError(f"'{name}' is not one of the variables {', '.join(VARIABLES)}")
            parts += [part for part in (os.fsencode(literal), name) if part]
    except ValueError as error:
        raise InvalidInput(f"invalid hyperlink format: {error}") from None
    if parts and "path" not in parts:
        raise InvalidInput(f"a hyperlink format needs {{path}}, or is one of {', '.join(ALIASES)}")
    if "column" in parts and "line" not in parts:
        raise InvalidInput("a hyperlink format that has {column} needs {line} too")
    if parts and not (isinstance(parts[0], bytes) and re.match(rb"[0-9A-Za-z+.-]+:", parts[0])):
        raise InvalidInput("a hyperlink format must start with a URL scheme, such as file:")
    return tuple(parts)


def with_machine(link: Link, hostname_program: str | None) -> Link:
    """With the variables filled in that are the same for every path."""
    distribution = os.environb.get(b"WSL_DISTRO_NAME")
    values = {"wslprefix": b"wsl$/" + distribution if distribution else b""}
    if "host" in link:
        values["host"] = (hostname_program and _output_of(hostname_program)) or os.fsencode(
            os.uname().nodename
        )
    return tuple(values.get(part, part) if isinstance(part, str) else part for part in link)


def _output_of(program: str) -> bytes:
    import subprocess

    try:
        return subprocess.run(
            [program], stdin=subprocess.DEVNULL, capture_output=True, check=True
        ).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return b""


def link_path(cwd: bytes, path: bytes) -> bytes:
    """A file's real path, as it stands in a URL. Empty for what is no file, such as standard input."""
    try:
        real = os.path.realpath(os.path.join(cwd, path), strict=True)
    except OSError:
        return b""
    return re.sub(rb"[^0-9A-Za-z/:._~\x80-\xff-]", lambda byte: b"%%%02X" % ord(byte[0]), real)
