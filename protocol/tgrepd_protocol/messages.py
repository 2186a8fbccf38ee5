"""The parameters and results of the methods other than searches and tools."""

from typing import Annotated

from msgspec import Meta, Struct

from tgrepd_protocol.framing import Id


class NoParams(Struct, forbid_unknown_fields=True):
    pass


class Done(Struct):
    ok: bool = True


class AuthParams(Struct, forbid_unknown_fields=True):
    token: Annotated[str, Meta(description="The content of the record's `token_file`")]


class CancelParams(Struct, forbid_unknown_fields=True):
    id: Annotated[Id, Meta(description="Of a request on this connection")]


class RunParams(Struct, forbid_unknown_fields=True):
    argv: Annotated[list[str], Meta(description="ripgrep's arguments, without the program's name")]
    cwd: Annotated[str | None, Meta(description="The caller's directory; default: the root")] = None
    env: Annotated[dict[str, str], Meta(description="The caller's variables that ripgrep reads")] = {}
    tty: Annotated[bool, Meta(description="The output goes to a terminal")] = False
    stdin_readable: Annotated[bool, Meta(description="The caller's input is a file, pipe or socket")] = False
    stdin_hex: Annotated[str | None, Meta(description="All of that input, in hexadecimal")] = None
    output_file: Annotated[
        tuple[int, int] | None, Meta(description="Device and inode of the file that the output goes to")
    ] = None
    program: Annotated[str, Meta(description="The name with which messages start")] = "trg"
    raw: Annotated[bool, Meta(description="Each `output` has a `length`; so many bytes follow it")] = False


class RunResult(Struct):
    exit_code: int


class Record(Struct, omit_defaults=True):
    """The content of `serve.json`."""

    pid: int
    socket: str
    root: str
    version: str
    protocol: int
    automatic: Annotated[bool, Meta(description="A client started it, and a client may replace it")]
    installed_at: Annotated[int, Meta(description="When its code was installed, in milliseconds since 1970")]
    port: int | None = None
    token_file: str | None = None
