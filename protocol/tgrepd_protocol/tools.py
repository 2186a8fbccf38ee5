"""The request and the answer of `tool`, the method that agent adapters call."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from tgrepd_protocol.search import Count, Origin

Outcome = Literal["ok", "invalid-input", "denied", "not-found", "cancelled", "failed"]
Positive = Annotated[int, Meta(ge=1)]


class Budget(Struct, kw_only=True, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How much one call may put before a model, and how long it may take."""

    matches: Annotated[Positive, Meta(description="Results of a grep that names no `max_results`")] = 250
    max_matches: Annotated[Positive, Meta(description="The most that `max_results` can get")] = 2000
    paths: Annotated[Positive, Meta(description="Results of a glob")] = 100
    line_bytes: Annotated[Positive, Meta(description="A longer line is clipped around its match")] = 2000
    text_bytes: Annotated[Positive, Meta(description="A page ends once its lines hold this much")] = 524288
    meta_bytes: Positive = 65536
    spill: Annotated[Count, Meta(description="Results to put in `spill` when a page is cut")] = 0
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
    max_filesize: Annotated[Count | None, Meta(description="grep skips files of more bytes")] = None
    flags: Annotated[tuple[str, ...], Meta(description="ripgrep flags for every grep")] = ()
    budget: Budget = Budget()


class Spill(Struct):
    """The longer form of a cut answer, for a host that can store it where the model may read it."""

    label: Annotated[str, Meta(description="What `content` is, and whether it is complete")]
    content: str


class ToolResult(Struct, kw_only=True, omit_defaults=True):
    outcome: Outcome
    text: Annotated[str, Meta(description="For the model: the answer, or the cause of the failure")]
    value: Annotated[dict[str, Any] | None, Meta(description="For programs; set when `ok`")] = None
    meta: Annotated[dict[str, Any] | None, Meta(description="For a search card; set when `ok`")] = None
    code: Annotated[str | None, Meta(description="Such as SEARCH_INVALID_PATTERN; set unless `ok`")] = None
    spill: Spill | None = None
    source: Origin | None = None
