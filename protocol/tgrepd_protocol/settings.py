"""The user's settings. Each field is a flag of `tgrepd serve`, a key of config.toml and a TGREPD_* variable.

Nothing is read from the workspace, which may be a stranger's.
"""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from tgrepd_platform import directories
from tgrepd_protocol.errors import InvalidInput

AUTOMATIC_IDLE_TIMEOUT = 1800.0
_SIZE_UNITS = {"K": 1 << 10, "M": 1 << 20, "G": 1 << 30}
_YEAR = 365 * 86400


def _option(description: str, metavar: str | None = None, **bounds: Any) -> Meta:
    return Meta(description=description, title=metavar, **bounds)


class Settings(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    idle_timeout: (
        Annotated[float, _option("exit after so long without a search; 0 never", "SECONDS", ge=0)] | None
    ) = None
    tcp: Annotated[int, _option("also listen on loopback; 0 picks a port", "PORT", ge=0, le=65535)] | None = (
        None
    )
    no_auth: Annotated[bool, _option("let any local user search over TCP, as tgrep's clients need")] = False
    index_path: (
        Annotated[str, _option("keep the index and log here, not in the cache", "DIR", pattern=r"^[^\0]+\Z")]
        | None
    ) = None
    exclude: Annotated[tuple[str, ...], _option("leave out directories of this name", "DIR")] = ()
    max_filesize: (
        Annotated[
            str, _option("leave out larger files; takes K, M or G", "SIZE", pattern=r"^[0-9]{1,18}[KMG]?\Z")
        ]
        | None
    ) = None
    no_ignore: Annotated[bool, _option("disregard ignore files")] = False
    max_memory: Annotated[int, _option("the memory for index and cache", "MIB", ge=1)] | None = None
    max_cpu: Annotated[int, _option("the share of its cores to use", "PERCENT", ge=1, le=100)] = 100
    watch_mode: Annotated[
        Literal["auto", "sweep", "events", "poll"], _option("auto, sweep, events or poll", "MODE")
    ] = "auto"
    poll_interval: Annotated[float, _option("the pause in poll mode", "SECONDS", gt=0, le=_YEAR)] = 5.0
    no_watch: Annotated[bool, _option("never look for changes; answers may lag")] = False
    log_patterns: Annotated[bool, _option("write each search's pattern to the log")] = False
    autostart: Annotated[bool, _option("let clients start a daemon")] = True

    def max_filesize_bytes(self) -> int | None:
        if self.max_filesize is None:
            return None
        return int(self.max_filesize.rstrip("KMG")) * _SIZE_UNITS.get(self.max_filesize[-1], 1)

    def cache_directory(self, root: str) -> str:
        """Where the index is saved. It is left out of results if it lies in the workspace."""
        named = self.index_path and os.path.join(root, os.path.expanduser(self.index_path))
        return os.path.realpath(named or directories.cache_directory())


def config_path() -> str:
    return f"{directories.config_directory()}/config.toml"


def _from_file(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            return msgspec.toml.decode(file.read().decode("utf-8-sig"), type=dict[str, Any])
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return {}  # A sandbox may hide the home directory.
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise InvalidInput(f"{path}: {error}") from None


def _from_environment() -> dict[str, Any]:
    values: dict[str, Any] = {
        name: value
        for name in Settings.__struct_fields__
        if (value := os.environ.get(f"TGREPD_{name.upper()}"))
    }
    if "exclude" in values:
        values["exclude"] = values["exclude"].split(os.pathsep)
    return values


def load_settings(flags: Mapping[str, Any] | None = None) -> Settings:
    """Flags override the environment, which overrides the file."""
    path = config_path()
    layers = {path: _from_file(path), "a TGREPD_* variable": _from_environment(), "an option": flags or {}}
    merged: dict[str, Any] = {}
    for origin, layer in layers.items():
        merged.update({name.replace("-", "_"): value for name, value in layer.items()})
        if isinstance(merged.get("max_filesize"), int):
            merged["max_filesize"] = str(merged["max_filesize"])
        try:
            settings = msgspec.convert(merged, Settings, strict=False)
        except msgspec.ValidationError as error:
            raise InvalidInput(f"bad setting in {origin}: {error}") from None
    return settings
