"""The `tool` method, which agent adapters call, and the arguments and values of `grep` and `glob`."""

from typing import Annotated, Any, Literal, TypeVar, cast

from msgspec import UNSET, Meta, Struct, UnsetType, field, json

from tgrepd_protocol.errors import InvalidInput, InvalidPattern, TgrepdError
from tgrepd_protocol.search import Count, Origin, parse_params

Outcome = Literal["ok", "invalid-input", "denied", "not-found", "cancelled", "failed"]
Positive = Annotated[int, Meta(ge=1)]


class Budget(Struct, kw_only=True, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How much one call may put before a model, and how long it may take."""

    matches: Annotated[Positive, Meta(description="Results of a grep that names no `max_results`")] = 250
    max_matches: Annotated[Positive, Meta(description="The most that `max_results` can get")] = 2000
    paths: Annotated[Positive, Meta(description="Results of a glob")] = 100
    line_bytes: Annotated[Positive, Meta(description="A longer line is clipped around its match")] = 2000
    text_bytes: Annotated[Positive, Meta(description="A page ends once its lines hold this much")] = 524288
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


def failure(error: TgrepdError) -> ToolResult:
    """The result of a call that ended in `error`."""
    code = "SEARCH_ABORTED" if error.outcome == "cancelled" else "SEARCH_FAILED"
    return ToolResult(
        outcome=cast(Outcome, error.outcome),
        text=str(error).encode(errors="replace").decode(),
        code="SEARCH_INVALID_PATTERN" if isinstance(error, InvalidPattern) else code,
    )


class GrepArguments(Struct, forbid_unknown_fields=True):
    pattern: Annotated[str, Meta(description="Regular expression, in ripgrep's syntax.")]
    path: Annotated[
        str | UnsetType, Meta(description="File or directory. Default: the working directory.")
    ] = UNSET
    include: Annotated[str | UnsetType, Meta(description="One glob for the files, such as *.{js,jsx}.")] = (
        UNSET
    )
    case_insensitive: bool = False
    context: Annotated[int, Meta(ge=0, le=200, description="Lines before and after each match.")] = 0
    output_mode: Literal["lines", "files", "counts"] = "lines"
    max_results: Positive | UnsetType = UNSET
    cursor: Annotated[str | UnsetType, Meta(description="From a cut result, for its next page.")] = UNSET

    def __post_init__(self) -> None:
        if not self.pattern:
            raise ValueError("pattern must not be empty")
        _require_text(path=self.path, include=self.include)
        if self.include:
            _require_one_positive_glob(self.include)


class GlobArguments(Struct, forbid_unknown_fields=True):
    pattern: Annotated[
        str, Meta(description="Such as src/**/*.ts. Without a slash it matches names at any depth.")
    ]
    path: Annotated[str | UnsetType, Meta(description="Directory. Default: the working directory.")] = UNSET

    def __post_init__(self) -> None:
        _require_text(pattern=self.pattern, path=self.path)


def _require_text(**arguments: str | UnsetType) -> None:
    for name, text in arguments.items():
        if text is not UNSET and not text.strip():
            raise ValueError(f"{name} must not be blank")


def _require_one_positive_glob(include: str) -> None:
    if include.startswith("!"):
        raise ValueError("include must be a positive glob; it cannot start with `!`")
    depth = 0
    for character in include:
        depth = max(0, depth + (character == "{") - (character == "}"))
        if character == "," and not depth:
            raise ValueError("include must be one glob, not a list; write alternatives as {a,b}")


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


Arguments = TypeVar("Arguments", bound=Struct)


def parse_arguments(values: object, kind: type[Arguments]) -> Arguments:
    """Validate what a model sent. `None` means unset."""
    if not isinstance(values, dict):
        raise InvalidInput("the arguments must be an object")
    try:
        json.encode(values)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"the arguments are not valid JSON: {error}") from None
    if unknown := [name for name in values if name not in kind.__struct_encode_fields__]:
        known = ", ".join(kind.__struct_encode_fields__)
        raise InvalidInput(f"unknown argument {unknown[0]!r}; this tool takes {known}")
    return parse_params(values, kind)
