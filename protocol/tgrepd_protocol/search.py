"""The options and results of `search` and `files`.

These structs are the one table of options: the socket, the library, `trg`'s flags and the published
schema all use these names. Paths are `os.fsdecode` strings.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from tgrepd_protocol.errors import InvalidInput

Count = Annotated[int, Meta(ge=0)]
SortKey = Literal["path", "modified", "accessed", "created"]
Origin = Literal["index", "scan", "mixed"]

# The caller's variables that locate git's global ignore file.
IGNORE_ENVIRONMENT = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM")


class Scope(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Which files to look at."""

    paths: Annotated[tuple[str, ...], Meta(description="Files and directories, relative to `cwd`")] = ()
    cwd: Annotated[str | None, Meta(description="The caller's directory; default: the root")] = None
    env: Annotated[
        dict[str, str] | None, Meta(description="The caller's HOME, XDG_CONFIG_HOME and GIT_CONFIG_*")
    ] = None
    glob: Annotated[tuple[str, ...], Meta(description="-g")] = ()
    iglob: Annotated[tuple[str, ...], Meta(description="--iglob")] = ()
    glob_case_insensitive: bool = False
    include: Annotated[
        tuple[str, ...],
        Meta(description="Globs like -g that only narrow: they add no hidden or ignored file"),
    ] = ()
    deny: Annotated[
        tuple[str, ...], Meta(description="Globs, relative to the root, of files that are never read")
    ] = ()
    file_type: Annotated[str | None, Meta(description="One more of `types`")] = None
    types: Annotated[tuple[str, ...], Meta(description="-t; `!name` is -T in its place")] = ()
    types_not: Annotated[tuple[str, ...], Meta(description="-T")] = ()
    type_add: tuple[str, ...] = ()
    type_clear: tuple[str, ...] = ()
    hidden: bool = False
    no_ignore: bool = False
    no_ignore_dot: bool = False
    no_ignore_exclude: bool = False
    no_ignore_files: bool = False
    no_ignore_global: bool = False
    no_ignore_parent: bool = False
    no_ignore_vcs: bool = False
    no_require_git: bool = False
    ignore_file: tuple[str, ...] = ()
    ignore_file_case_insensitive: bool = False
    max_depth: Count | None = None
    max_filesize: Annotated[Count | None, Meta(description="In bytes")] = None
    follow: Annotated[bool, Meta(description="-L")] = False
    one_file_system: bool = False
    output_file: Annotated[
        tuple[int, int] | None, Meta(description="Device and inode of the caller's output, which is skipped")
    ] = None
    sort: SortKey = "path"
    sort_reverse: bool = False
    no_index: Annotated[bool, Meta(description="Walk and read the files, whatever the index holds")] = False
    timeout_ms: Annotated[float, Meta(ge=0)] | None = None


class SearchParams(Scope, kw_only=True):
    """What to look for, and how much of the answer to send."""

    pattern: Annotated[str | None, Meta(description="In ripgrep's dialect")] = None
    extra_patterns: Annotated[tuple[str, ...], Meta(description="A line may match any of them")] = ()
    also: Annotated[tuple[str, ...], Meta(description="Patterns that the file must hold too")] = ()
    without: Annotated[tuple[str, ...], Meta(description="Patterns that the file must not hold")] = ()
    fixed_string: Annotated[bool, Meta(description="-F")] = False
    case_insensitive: Annotated[bool, Meta(description="-i")] = False
    smart_case: Annotated[bool, Meta(description="-S")] = False
    word_boundary: Annotated[bool, Meta(description="-w")] = False
    line_regexp: Annotated[bool, Meta(description="-x")] = False
    invert_match: Annotated[bool, Meta(description="-v")] = False
    multiline: Annotated[bool, Meta(description="-U")] = False
    multiline_dotall: bool = False
    crlf: bool = False
    null_data: Annotated[bool, Meta(description="A NUL ends each line, in place of a line feed")] = False
    no_unicode: bool = False
    engine: Literal["default", "pcre2", "auto"] = "default"
    text: Annotated[bool, Meta(description="-a")] = False
    binary: bool = False
    mmap: Annotated[bool | None, Meta(description="Look for a NUL as in a mapped file, or never so")] = None
    encoding: Annotated[str, Meta(description="-E")] = "auto"
    max_count: Annotated[Count | None, Meta(description="-m: matching lines per file")] = None
    stop_on_nonmatch: bool = False
    before_context: Count = 0
    after_context: Count = 0
    passthru: bool = False
    only_matching: Annotated[bool, Meta(description="-o: one row per match")] = False
    replace: Annotated[str | None, Meta(description="-r")] = None
    files_only: Annotated[bool, Meta(description="-l: one row per file, its first match")] = False
    files_without_match: Annotated[bool, Meta(description="Answer in `counts`")] = False
    count: Annotated[bool, Meta(description="-c: answer in `counts`")] = False
    count_matches: Annotated[bool, Meta(description="Answer in `counts`")] = False
    include_zero: bool = False
    max_results: Annotated[Count | None, Meta(description="Matches (or files) per page; default: all")] = None
    cursor: Annotated[str | None, Meta(description="From the previous page's result")] = None
    count_total: Annotated[bool, Meta(description="If false, stop at a full page, with a null `total`")] = (
        True
    )
    max_line_bytes: Annotated[
        Count, Meta(description="Clip longer lines round their first match; 0 never")
    ] = 0

    @property
    def terminator(self) -> bytes:
        """The byte that ends a line."""
        return b"\0" if self.null_data else b"\n"


class Row(Struct, omit_defaults=True, gc=False):
    """One line. A `_b64` field is added where the bytes are not UTF-8."""

    type: Literal["match", "context"]
    file: str
    line: int
    content: str
    spans: list[tuple[int, int]]
    file_b64: str | None = None
    content_b64: str | None = None
    clipped: Annotated[
        tuple[int, int] | None, Meta(description="The bytes left out before and after `content`, if any are")
    ] = None


class FileCount(Struct, omit_defaults=True, gc=False):
    file: str
    count: int
    file_b64: str | None = None


class FileError(Struct):
    """A file that was not searched, or not to its end."""

    file: str
    message: str


class SearchResult(Struct, kw_only=True):
    matches: list[Row]
    num_matches: Annotated[int, Meta(description="Rows in `matches`")]
    counts: list[FileCount] = []
    total: Annotated[
        int | None, Meta(description="Every matching line in scope; null if the search ended early")
    ]
    truncated: bool = False
    timed_out: bool = False
    cursor: str | None = None
    source: Origin = "scan"
    may_lag: bool = False
    errors: list[FileError] = []
    elapsed_ms: float = 0.0


class FilesResult(Struct, kw_only=True):
    files: list[str]
    files_b64: Annotated[dict[int, str], Meta(description="By position, the names that are not UTF-8")] = {}
    source: Origin = "scan"
    may_lag: bool = False
    errors: list[FileError] = []


Params = TypeVar("Params", bound=Struct)


def parse_params(values: Mapping[str, Any], kind: type[Params]) -> Params:
    """Validate a request's parameters. `None` means unset."""
    try:
        return msgspec.convert({name: value for name, value in values.items() if value is not None}, kind)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"invalid parameters: {error}") from None
