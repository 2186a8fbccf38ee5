"""The requests of Microsoft's tgrep, whose newer clients send fields that ours do not have.

One that needs more than our rows hold is refused, and tgrep then searches by itself.
"""

from typing import Any

from tgrepd_protocol.errors import InvalidInput

# They tune tgrep's own server. Without `count`, its client counts the rows.
_HINTS = {"binary_lines", "count", "detail", "dfa_size_limit", "regex_size_limit", "stats"}
# They ask for offsets, columns or totals by file.
_UNSUPPORTED = {"count_matches", "positions", "search_stats", "stop_on_nonmatch", "vimgrep"}


def is_from_tgrep(values: dict[str, Any]) -> bool:
    return "binary_lines" in values or "scope" in values


def translate(values: dict[str, Any]) -> dict[str, Any]:
    if wanted := sorted(name for name in _UNSUPPORTED if values.get(name)):
        raise InvalidInput(f"invalid parameters: tgrep's `{wanted[0]}` is not supported")
    ours = {name: value for name, value in values.items() if name not in _HINTS | _UNSUPPORTED}
    if directory := ours.pop("scope", None):
        ours["cwd"] = directory
    return ours


def with_assurance(reply: bytes) -> bytes:
    """Its client discards a result that does not say that `hidden` was honoured."""
    return reply.removesuffix(b"}}") + b',"hidden_complete":true}}'
