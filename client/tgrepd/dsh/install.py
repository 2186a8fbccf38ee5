"""`tgrepd dsh`: puts the plugin's rows into DeepSeek Harness's patch files, and takes them out."""

import argparse
import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from tgrepd.dsh import patches
from tgrepd_protocol.errors import InvalidInput, TgrepdError

Parsed = TypeVar("Parsed")

PLUGIN = Path(__file__).with_name("plugin")
PATCH_FILE = "cordis.patch.yml"
SEARCH_ROW, TOOL_SEARCH_ROW = "tgrepd", "tgrepd-tool-search"
MODULES = {SEARCH_ROW: "index.mjs", TOOL_SEARCH_ROW: "tool-search.mjs"}
# The interpreter is named here, not in the row, because a user's `config` replaces the row's whole.
LOADER = """\
// Written by `tgrepd dsh install`.
import * as plugin from {module};
export const {{ name, inject, Config }} = plugin;
export const apply = (ctx, config) => plugin.apply(ctx, {{ command: {command}, ...config }});
"""


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="tgrepd dsh", description="Serve DeepSeek Harness's grep and glob.")
    actions = parser.add_subparsers(dest="action", required=True)
    adding = actions.add_parser("install", help="add the plugin to $DSH_HOME (default: ~/.dsh)")
    removing = actions.add_parser("uninstall", help="remove the plugin")
    actions.add_parser("path", help="print the plugin's folder, for `dsh plugin add`")
    for action in (adding, removing):
        action.add_argument("--profile", metavar="NAME", type=_profile_name, help="default: every profile")
    adding.add_argument("--tool-search", action="store_true", help="add the tool search row too")
    options = parser.parse_args(argv)
    home = Path(os.environ.get("DSH_HOME") or "~/.dsh").expanduser().absolute()
    try:
        if options.action == "install":
            install(home, options.profile, list(MODULES) if options.tool_search else [SEARCH_ROW])
        elif options.action == "uninstall":
            uninstall(home, options.profile)
        else:
            print(PLUGIN)
    except (TgrepdError, OSError) as error:
        print(f"tgrepd: {error}", file=sys.stderr)
        return 2
    return 0


def install(home: Path, profile: str | None, rows: list[str]) -> None:
    # -P keeps a workspace's own files off the import path.
    command = json.dumps([sys.executable, "-P", "-m", "tgrepd"])
    for row, targets in [(row, _targets(home, profile, row)) for row in rows]:
        loader = _loader(home, row)
        _write(loader, LOADER.format(module=json.dumps((PLUGIN / MODULES[row]).as_uri()), command=command))
        for target in targets:
            _edit(target, partial(patches.with_row, row_id=row, module=loader.as_uri()))
            print(f"Installed {row} in {target}.")
    print("Restart the harness to load it.")


def uninstall(home: Path, profile: str | None) -> None:
    every = [_patch_file(home, None), *_profile_patch_files(home)]
    if profile and _holds(every[0], SEARCH_ROW):
        raise InvalidInput("the plugin is installed for every profile; uninstall it without --profile")
    targets = [_patch_file(home, profile)] if profile else every
    installed = [row for row in MODULES if any(_holds(path, row) for path in targets)]
    for row in installed:
        for path in targets:
            if _edit(path, partial(patches.without_row, row_id=row)):
                print(f"Removed {row} from {path}.")
        if not any(_holds(path, row) for path in every):
            _loader(home, row).unlink(missing_ok=True)
    with suppress(OSError):
        _loader(home, SEARCH_ROW).parent.rmdir()
    if not installed:
        print("The plugin is not installed.")


def _targets(home: Path, profile: str | None, row: str) -> list[Path]:
    """The home's patch file covers every profile, future ones too, and no profile may get a row twice."""
    shared = _patch_file(home, None)
    if _holds(shared, row):
        return [shared]
    files = [_patch_file(home, profile)] if profile else _profile_patch_files(home)
    holders = [path for path in files if _holds(path, row)]
    # The harness's settings page can save only to a row that a profile's own file inserts.
    return files if files and (profile or holders or row == TOOL_SEARCH_ROW) else [shared]


def _profile_name(name: str) -> str:
    if not re.fullmatch(r"[^/.][^/]*", name):
        raise argparse.ArgumentTypeError(f"{name!r} is not the name of a profile")
    return name


def _patch_file(home: Path, profile: str | None) -> Path:
    return (home / "profiles" / profile if profile else home) / PATCH_FILE


def _profile_patch_files(home: Path) -> list[Path]:
    return sorted(home.glob(f"profiles/*/{PATCH_FILE}"))


def _loader(home: Path, row: str) -> Path:
    return home / "tgrepd" / MODULES[row]


def _holds(path: Path, row: str) -> bool:
    return _parsed(path, partial(patches.inserts, row_id=row))


def _parsed(path: Path, parse: Callable[[str], Parsed]) -> Parsed:
    try:
        return parse(path.read_bytes().decode() if path.exists() else "")
    except (InvalidInput, UnicodeDecodeError) as error:
        raise InvalidInput(f"{path} was left as it is: {error}") from None


def _edit(path: Path, change: Callable[[str], str]) -> bool:
    before, after = _parsed(path, lambda text: (text, change(text)))
    if after != before:
        _write(path, after)
    return after != before


def _write(path: Path, text: str) -> None:
    """Atomically, since a running harness watches these files. A link and a mode are kept."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        draft.write(text.encode())
    if path.exists():
        shutil.copymode(path, draft.name)
    os.replace(draft.name, path)
