"""`tgrepd dsh`: puts the plugin's rows into DeepSeek Harness's patch files, and takes them out."""

import argparse
import json
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tgrepd.dsh import patches
from tgrepd.install.extras import require_extra
from tgrepd.install.files import TextFile, blaming, directory_from
from tgrepd.install.receipt import Receipt, open_receipt
from tgrepd.install.target import TGREPD, State, apply
from tgrepd_protocol.errors import InvalidInput, TgrepdError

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
    if options.action == "path":
        print(PLUGIN)
        return 0
    try:
        with open_receipt() as receipt:
            harness = Harness(options.profile, getattr(options, "tool_search", False))
            apply(harness, options.action, receipt)
    except (TgrepdError, OSError) as error:
        print(f"tgrepd: {error}", file=sys.stderr)
        return 2
    return 0


@dataclass(frozen=True)
class Harness:
    profile: str | None = None
    tool_search: bool = False
    home: Path = field(default_factory=lambda: directory_from("DSH_HOME", "~/.dsh"))
    title = "DeepSeek Harness"

    def is_found(self) -> bool:
        return self.home.is_dir() or shutil.which("dsh") is not None

    def installed_rows(self) -> list[str]:
        return [row for row in MODULES if any(_holds(path, row) for path in self._every_patch_file())]

    def state(self) -> State:
        rows = self.installed_rows()
        is_current = all(TextFile(self._loader(row)).text == _loader_text(row) for row in rows)
        return State.ABSENT if not rows else State.CURRENT if is_current else State.OUTDATED

    def install(self, receipt: Receipt) -> Iterator[str]:
        if self.tool_search:
            require_extra("tool-search")
        rows = list(MODULES) if self.tool_search else [SEARCH_ROW]
        is_changed = False
        wanted = [(row, path) for row in rows for path in self._targets(row) if not _holds(path, row)]
        # A row that an earlier run added must not keep naming another Python.
        for row in MODULES:
            loader = TextFile(self._loader(row))
            if (row in rows or loader.text) and loader.text != _loader_text(row):
                receipt.save(loader, _loader_text(row))
                is_changed = True
                yield f"Wrote {loader.path}."
        for row, path in wanted:
            file = TextFile(path)
            receipt.save(file, patches.with_row(file.text, row, self._loader(row).as_uri()))
            if not patches.has_list(file.text):
                receipt.containers[str(path)] = 0
            yield f"Installed {row} in {path}."
        if is_changed or wanted:
            yield "Restart the harness to load it."

    def uninstall(self, receipt: Receipt) -> Iterator[str]:
        if self.profile and _holds(self._patch_file(None), SEARCH_ROW):
            raise InvalidInput("the plugin is installed for every profile; uninstall it without --profile")
        paths = [self._patch_file(self.profile)] if self.profile else self._every_patch_file()
        for row in [row for row in MODULES if any(_holds(path, row) for path in paths)]:
            for file in map(TextFile, paths):
                with blaming(file.path):
                    text = patches.without_row(file.text, row)
                if text != file.text:
                    is_empty = (bare := patches.without_empty_list(text)) != text
                    is_ours = is_empty and receipt.containers.pop(str(file.path), None) == 0
                    receipt.save(file, bare if is_ours else text)
                    yield f"Removed {row} from {file.path}."
            if row not in self.installed_rows():
                self._loader(row).unlink(missing_ok=True)
        with suppress(OSError):
            self._loader(SEARCH_ROW).parent.rmdir()

    def _targets(self, row: str) -> list[Path]:
        """The home's patch file covers every profile, future ones too, and no profile may get a row twice."""
        shared, *profiles = self._every_patch_file()
        if _holds(shared, row):
            return [shared]
        files = [self._patch_file(self.profile)] if self.profile else profiles
        holders = [path for path in files if _holds(path, row)]
        # The harness's settings page can save only to a row that a profile's own file inserts.
        return files if files and (self.profile or holders or row == TOOL_SEARCH_ROW) else [shared]

    def _patch_file(self, profile: str | None) -> Path:
        return (self.home / "profiles" / profile if profile else self.home) / PATCH_FILE

    def _every_patch_file(self) -> list[Path]:
        return [self._patch_file(None), *sorted(self.home.glob(f"profiles/*/{PATCH_FILE}"))]

    def _loader(self, row: str) -> Path:
        return self.home / "tgrepd" / MODULES[row]


def _loader_text(row: str) -> str:
    return LOADER.format(module=json.dumps((PLUGIN / MODULES[row]).as_uri()), command=json.dumps(TGREPD))


def _profile_name(name: str) -> str:
    if not re.fullmatch(r"[^/.][^/]*", name):
        raise argparse.ArgumentTypeError(f"{name!r} is not the name of a profile")
    return name


def _holds(path: Path, row: str) -> bool:
    text = TextFile(path).text
    with blaming(path):
        return patches.inserts(text, row)
