"""What the subcommands' command lines share."""

import argparse
import os
from typing import Any

import msgspec

from tgrepd.cli import COMMANDS
from tgrepd_platform.directories import real_directory
from tgrepd_protocol.discovery import serving_workspace
from tgrepd_protocol.errors import NotFound
from tgrepd_protocol.settings import Settings


def bare_parser(command: str) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(f"tgrepd {command}", description=COMMANDS[command][2], allow_abbrev=False)


def parser_for(command: str, *leading: str) -> argparse.ArgumentParser:
    parser = bare_parser(command)
    for name in leading:
        parser.add_argument(name, metavar=name.upper())
    parser.add_argument(
        "root", nargs="?", metavar="ROOT", help="default: the workspace around the current directory"
    )
    return parser


def workspace_root(named: str | None) -> str:
    """A directory that is named is taken as it is, even inside a checkout."""
    try:
        root = real_directory(named) if named else serving_workspace(os.getcwd())
    except OSError as error:
        raise NotFound(f"cannot find the current directory: {error.strerror}") from None
    if not os.path.isdir(root):
        raise NotFound(f"{root} is not a directory")
    return root


def workspace_around(named: str | None) -> str:
    return serving_workspace(workspace_root(named))


def _flag(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def add_settings(parser: argparse.ArgumentParser) -> None:
    for name, schema in msgspec.json.schema(Settings)["$defs"]["Settings"]["properties"].items():
        if name == "autostart":
            continue  # It is the clients' setting.
        schema = next((each for each in schema.get("anyOf", ()) if "description" in each), schema)
        kind: dict[str, Any] = {"metavar": schema.get("title")}
        if schema.get("type") == "boolean":
            kind = {"action": "store_true"}
        elif schema.get("type") == "array":
            kind["action"] = "append"
        parser.add_argument(_flag(name), default=argparse.SUPPRESS, help=schema["description"], **kind)


def given_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name, value in vars(arguments).items() if name in Settings.__struct_fields__}


def as_options(settings: dict[str, Any]) -> list[str]:
    """The inverse of `given_settings`."""
    return [
        _flag(name) if each is True else f"{_flag(name)}={each}"
        for name, value in settings.items()
        for each in (value if isinstance(value, list) else [value])
    ]
