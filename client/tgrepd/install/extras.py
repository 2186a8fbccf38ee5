"""Tells whether an optional part is installed, and the command that adds it to this kind of installation."""

import json
import shlex
import sys
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path

from tgrepd_protocol.errors import Unavailable

MODULES = {"tool-search": ("bm25s", "httpx2", "Stemmer")}


def require_extra(extra: str) -> None:
    if not all(map(find_spec, MODULES[extra])):
        raise Unavailable(f"the extra {extra} is not installed. Add it with: {install_command(extra)}")


def install_command(extra: str = "") -> str:
    package = distribution("tgrepd")
    name = f"tgrepd[{extra}]" if extra else "tgrepd"
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    # uv and pipx build a tool's environment anew, so they need to be told where it came from.
    source = f"{name} @ {_url(origin)}" if origin else name
    if Path(sys.prefix, "uv-receipt.toml").exists():
        return shlex.join(["uv", "tool", "install", "--reinstall", source])
    if Path(sys.prefix, "pipx_metadata.json").exists():
        return shlex.join(["pipx", "install", "--force", source])
    if (package.read_text("INSTALLER") or "").strip() == "uv":
        return shlex.join(["uv", "pip", "install", "--python", sys.executable, name])
    return shlex.join([sys.executable, "-m", "pip", "install", name])


def _url(origin: dict[str, dict[str, str]]) -> str:
    if not (checkout := origin.get("vcs_info")):
        return str(origin["url"])
    revision = checkout.get("requested_revision")
    return f"{checkout['vcs']}+{origin['url']}" + (f"@{revision}" if revision else "")
