"""Who runs the command, and what its flags ask for."""

import os
from functools import partial
from io import BytesIO
from typing import Literal, NamedTuple

from tgrepd_engine.ripgrep.colors import ColorSpec
from tgrepd_engine.ripgrep.hyperlinks import Link
from tgrepd_engine.text.reader import Read
from tgrepd_protocol.errors import OutsideRoot
from tgrepd_protocol.search import SearchParams

Mode = Literal[
    "lines", "json", "count", "count-matches", "with-matches", "without-match", "files", "types", "generate"
]


class Caller(NamedTuple):
    """The process that the user started. In the daemon `stdin` is None, as it cannot be read from there."""

    cwd: str
    env: dict[str, str]
    tty: bool = False
    stdin_readable: bool = False
    stdin: int | None = None
    # All of its input, if it has read that already.
    stdin_content: bytes | None = None
    # The device and inode of the regular file that standard output goes to, which is never searched.
    output_file: tuple[int, int] | None = None
    # The name that messages start with.
    program: str = "trg"

    def require_here(self, needed: str) -> int:
        """For what only the caller's process can do. Returns its standard input; the daemon raises."""
        if self.stdin is None:
            raise OutsideRoot(f"{needed} is left to the caller's own process")
        return self.stdin

    def stdin_reader(self) -> Read:
        if self.stdin_content is None:
            return partial(os.read, self.require_here("standard input"))
        return BytesIO(self.stdin_content).read


class PatternFile(NamedTuple):
    path: str


class Options(SearchParams, kw_only=True):
    """A search's parameters, plus how to print it. None leaves a choice to `run`, which knows the caller."""

    mode: Mode = "lines"
    about: Literal["help", "version", "pcre2-version"] | None = None
    shell: str = ""
    no_config: bool = False
    pattern_sources: tuple[str | PatternFile, ...] = ()
    unrestricted: int = 0
    threads: int = 0
    index_path: str | None = None
    search_zip: bool = False
    pre: str = ""
    pre_glob: tuple[str, ...] = ()
    quiet: bool = False
    stats: bool = False
    no_messages: bool = False
    no_ignore_messages: bool = False
    buffering: Literal["line", "block"] | None = None
    color: str = "auto"
    colors: tuple[ColorSpec, ...] = ()
    hyperlink: Link = ()
    hostname_bin: str = ""
    heading: bool | None = None
    with_filename: bool | None = None
    line_number: bool | None = None
    column: bool | None = None
    byte_offset: bool = False
    vimgrep: bool = False
    trim: bool = False
    null: bool = False
    max_columns: int = 0
    max_columns_preview: bool = False
    context_separator: bytes | None = b"--"
    field_context_separator: bytes = b"-"
    field_match_separator: bytes = b":"
    path_separator: bytes = b""
