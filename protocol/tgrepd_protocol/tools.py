"""The `tool` method, which agent adapters call, and the table of tools with their arguments and values."""

from typing import Annotated, Any, Literal, NamedTuple, cast

from msgspec import UNSET, Meta, Struct, UnsetType, field, to_builtins

from tgrepd_protocol.errors import InvalidPattern, TgrepdError
from tgrepd_protocol.search import Count, Origin

Outcome = Literal["ok", "invalid-input", "denied", "not-found", "cancelled", "failed"]
Positive = Annotated[int, Meta(ge=1)]
Texts = str | list[str]
# An argument that is taken, but that the advertised schema leaves out.
UNLISTED = Meta(extra_json_schema={"unlisted": True})


class Budget(Struct, kw_only=True, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How much one call may put before a model, and how long it may take."""

    matches: Annotated[Positive, Meta(description="Results of a grep that names no `max_results`")] = 250
    max_matches: Annotated[Positive, Meta(description="The most that `max_results` can get")] = 2000
    paths: Annotated[Positive, Meta(description="Results of a glob that names no `max_results`")] = 100
    line_bytes: Annotated[Positive, Meta(description="A longer line is clipped around its match")] = 500
    text_bytes: Annotated[Positive, Meta(description="The most that `text` ever holds")] = 16000
    bounds_value: Annotated[bool, Meta(description="`text_bytes` holds for `value` as JSON too")] = False
    meta_bytes: Annotated[Count, Meta(description="For `meta`; 0 leaves it out")] = 65536
    spill: Annotated[Count, Meta(description="Results to put in `spill` when a page is cut")] = 0
    hint_ms: Annotated[float, Meta(ge=0, description="For the extra searches behind a hint")] = 250
    timeout_ms: Annotated[float, Meta(ge=0)] = 30000


class ToolParams(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """One call. The model chooses `name` and `arguments`; its host chooses the rest."""

    name: str
    arguments: Any = {}
    cwd: Annotated[str | None, Meta(description="The agent's directory; default: the root")] = None
    env: Annotated[
        dict[str, str] | None, Meta(description="The caller's HOME, XDG_CONFIG_HOME and GIT_CONFIG_*")
    ] = None
    confined: Annotated[
        bool, Meta(description="A path outside the root ends in `denied`, not in the outside-root error")
    ] = True
    deny: Annotated[
        tuple[str, ...], Meta(description="Globs, relative to the root, of files that are never read")
    ] = ()
    flags: Annotated[tuple[str, ...], Meta(description="ripgrep flags for every grep")] = ()
    budget: Budget = Budget()
    for_program: Annotated[
        bool, Meta(description="Every result, unclipped, or a failure; `value` holds the caveats too")
    ] = False
    notes: Annotated[tuple[str, ...], Meta(description="The host's own notes, to go in the answer")] = ()


class Spill(Struct):
    """The longer form of a cut answer, for a host that can store it where the model may read it."""

    label: Annotated[str, Meta(description="What `content` is, and whether it is complete")]
    content: str


class Caveats(Struct, omit_defaults=True):
    """What `text` says beyond `value`. A whole, plain answer has none."""

    total: Annotated[
        int | UnsetType, Meta(description="All results; present only when some are left out")
    ] = UNSET
    cursor: Annotated[str | UnsetType, Meta(description="Gets the next page")] = UNSET
    notes: list[str] = []


class ToolResult(Struct, kw_only=True, omit_defaults=True):
    outcome: Outcome
    text: Annotated[str, Meta(description="For the model: the answer, or the cause of the failure")]
    value: Annotated[dict[str, Any] | None, Meta(description="For programs; set when `ok`")] = None
    meta: Annotated[dict[str, Any] | None, Meta(description="For a search card; set when `ok`")] = None
    code: Annotated[str | None, Meta(description="Such as SEARCH_INVALID_PATTERN; set unless `ok`")] = None
    caveats: Caveats = field(default_factory=Caveats)
    spill: Spill | None = None
    source: Origin | None = None


class Denied(TgrepdError):
    """A guard refused the call."""

    outcome = "denied"


class Overflow(TgrepdError):
    """A program asked for every result, and there are too many."""


CODES = {InvalidPattern: "SEARCH_INVALID_PATTERN", Overflow: "SEARCH_RAW_OUTPUT_OVERFLOW"}


def clipped(text: str, limit: int) -> str:
    """Valid text of at most `limit` bytes, with an ellipsis where it was cut."""
    data = text.encode(errors="replace")
    if len(data) <= limit:
        return data.decode()
    return data[: limit - 3].decode(errors="ignore") + "…" if limit >= 3 else ""


def failure(error: TgrepdError, budget: Budget) -> ToolResult:
    """The result of a call that ended in `error`. Its text leaves a host room to put a label before it."""
    code = CODES.get(type(error), "SEARCH_ABORTED" if error.outcome == "cancelled" else "SEARCH_FAILED")
    text = clipped(str(error), min(budget.text_bytes * 7 // 8, 4000))
    return ToolResult(outcome=cast(Outcome, error.outcome), text=text, code=code)


def structured(result: ToolResult) -> dict[str, Any]:
    """The value with its caveats, for a reader who does not see the text."""
    return {**(result.value or {}), **to_builtins(result.caveats)}


def listed(texts: Texts | UnsetType) -> list[str]:
    return [] if texts is UNSET else [texts] if isinstance(texts, str) else texts


class Paged(Struct, kw_only=True):
    """The arguments of any tool whose answer comes in pages."""

    max_results: Positive | UnsetType = UNSET
    cursor: Annotated[str | UnsetType, Meta(description="From a cut result, for its next page.")] = UNSET
    offset: Annotated[Count, UNLISTED] = 0


class GrepArguments(Paged):
    pattern: Annotated[str, Meta(description="Regular expression, in ripgrep's syntax.")]
    path: Annotated[
        Texts | UnsetType, Meta(description="Files or directories. Default: the working directory.")
    ] = UNSET
    include: Annotated[Texts | UnsetType, Meta(description="Globs, relative to path: *.{js,jsx}.")] = UNSET
    exclude: Texts | UnsetType = UNSET
    case_insensitive: bool = False
    literal: Annotated[bool, Meta(description="The pattern is plain text.")] = False
    multiline: Annotated[bool, Meta(description="Match across lines; . matches a line end too.")] = False
    hidden: bool = False
    ignored: bool = False
    context: Annotated[Count, Meta(description="Lines before and after each match.")] = 0
    before: Count | UnsetType = UNSET
    after: Count | UnsetType = UNSET
    also: Annotated[Texts | UnsetType, Meta(description="Patterns that the file must hold too.")] = UNSET
    without: Annotated[Texts | UnsetType, Meta(description="Patterns that the file must not hold.")] = UNSET
    output_mode: Literal["lines", "files", "counts"] = "lines"
    order: Literal["relevance", "path"] = "relevance"
    type: Annotated[Texts | UnsetType, UNLISTED] = UNSET
    word: Annotated[bool, UNLISTED] = False
    invert: Annotated[bool, UNLISTED] = False
    follow: Annotated[bool, UNLISTED] = False
    encoding: Annotated[str | UnsetType, UNLISTED] = UNSET
    max_per_file: Annotated[Positive | UnsetType, UNLISTED] = UNSET

    def __post_init__(self) -> None:
        if not self.pattern:
            raise ValueError("pattern must not be empty")

    @property
    def lines_around(self) -> tuple[int, int]:
        """How many lines to show before a match, and after it."""
        before, after = (self.context if side is UNSET else side for side in (self.before, self.after))
        return (before, after) if self.output_mode == "lines" else (0, 0)


class GlobArguments(Paged):
    pattern: Annotated[
        Texts, Meta(description="Relative to path: src/**/*.ts. Without a slash, a name at any depth.")
    ]
    path: Annotated[Texts | UnsetType, Meta(description="Default: the working directory.")] = UNSET
    exclude: Texts | UnsetType = UNSET
    ignored: Annotated[
        bool | UnsetType, Meta(description="Whether to list ignored files. Default: if they are few.")
    ] = UNSET
    hidden: Annotated[bool, UNLISTED] = True
    case_insensitive: Annotated[bool, UNLISTED] = False
    follow: Annotated[bool, UNLISTED] = False

    def __post_init__(self) -> None:
        if not "".join(listed(self.pattern)).strip():
            raise ValueError("pattern must not be blank; * lists every file")


class OutlineArguments(Paged):
    path: Annotated[
        Texts | UnsetType, Meta(description="A file, or directories. Default: the working directory.")
    ] = UNSET


class Line(Struct, rename="camel", gc=False):
    path: str
    line_number: int
    line: str


class PathCount(Struct):
    path: str
    count: int


class GrepValue(Struct):
    matches: list[Line] | UnsetType = UNSET
    context: list[Line] | UnsetType = UNSET
    files: list[str] | UnsetType = UNSET
    counts: list[PathCount] | UnsetType = UNSET


class GlobValue(Struct):
    root: str
    paths: list[str]


class OutlineEntry(Struct, rename="camel", gc=False):
    path: str
    kind: str
    name: str
    start_line: int
    end_line: int
    depth: int


class OutlineValue(Struct):
    symbols: list[OutlineEntry]


class ToolSpec(NamedTuple):
    """What a model is told about one of tgrepd's tools. Its body is a row of `tgrepd_engine.agent.BODIES`."""

    description: str
    arguments: type[Struct]
    value: type[Struct]


TOOLS = {
    "grep": ToolSpec(
        "Search file contents with a ripgrep regular expression. Returns matching lines with line numbers, "
        "under their file and enclosing symbol. Definitions come first, and a search for a name shows its "
        "body. Skips hidden and git-ignored files unless hidden or ignored is set, or they are named. A "
        "large result is cut, with its exact total and a cursor for the rest.",
        GrepArguments,
        GrepValue,
    ),
    "glob": ToolSpec(
        "Find files, not directories, whose paths match a glob. Returns the project's own files, newest "
        "first, and then ignored ones. A large result is cut, with its total and a cursor for the rest.",
        GlobArguments,
        GlobValue,
    ),
    "outline": ToolSpec(
        "List the classes, functions and other symbols of a source or Markdown file, or the top-level ones "
        "of a directory, with their line ranges. Use it to read only the part of a file that you need.",
        OutlineArguments,
        OutlineValue,
    ),
}
