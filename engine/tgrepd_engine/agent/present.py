"""The words and shapes of an answer, which are those of DeepSeek Harness's own search tools."""

from binascii import a2b_base64
from bisect import bisect_right
from collections.abc import Callable
from typing import Any

import msgspec

from tgrepd_protocol.search import Row
from tgrepd_protocol.tools import Line

ELLIPSIS = "…"


def preview(row: Row, limit: int) -> str:
    """The line, or `limit` bytes of it that hold the start of its first match."""
    if len(row.content) * 4 <= limit or len(line := row.content.encode()) <= limit:
        return row.content
    low, high = row.spans[0] if row.spans else (0, 0)
    if row.content_b64 is not None:
        # Each bad byte has been replaced by a longer character.
        exact = a2b_base64(row.content_b64)
        low, high = (len(exact[:end].decode(errors="replace").encode()) for end in (low, high))
    if (high <= limit or low == 0) and not (row.clipped and row.clipped[0]):
        return f"{line[:limit].decode(errors='ignore')} (line truncated)"
    width = max(0, limit - len(ELLIPSIS.encode()))
    start = max(0, min(low - max(0, width - (high - low)) // 2, len(line) - width))
    return f"{ELLIPSIS}{line[start : start + width].decode(errors='ignore')} (line truncated)"


def value_bytes(entry: object) -> int:
    """What one more entry adds to a list in JSON."""
    return len(msgspec.json.encode(entry)) + 1


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "es" if noun.endswith("ch") else "s")


def found(shown: int, total: int, noun: str) -> str:
    return f"Found {f'{shown} of ' if shown < total else ''}{counted(total, noun)}"


def spill_label(kept: int, total: int, noun: str, whole: str) -> str:
    return whole if kept >= total else f"Only the first {kept} of {counted(total, noun)} are"


def lines_card(lines: list[Line], total: int, limit: int) -> dict[str, Any] | None:
    def files(kept: int) -> list[dict[str, Any]]:
        by_path: dict[str, list[dict[str, Any]]] = {}
        for line in lines[:kept]:
            by_path.setdefault(line.path, []).append({"lineNumber": line.line_number, "line": line.line})
        return [{"path": path, "matches": matches} for path, matches in by_path.items()]

    return _card("matches", "files", files, len(lines), total, limit)


def paths_card(paths: list[str], total: int, limit: int) -> dict[str, Any] | None:
    return _card("paths", "paths", lambda kept: paths[:kept], len(paths), total, limit)


def _card(
    shape: str, key: str, first: Callable[[int], object], shown: int, total: int, limit: int
) -> dict[str, Any] | None:
    """A `SearchMeta` with as many of the shown results as fit in `limit` bytes."""

    def card(kept: int) -> dict[str, Any]:
        return {"shape": shape, key: first(kept), "truncated": kept < total, "total": total}

    def size(kept: int) -> int:
        return len(msgspec.json.encode(card(kept)))

    if not limit:
        return None
    whole = card(shown)
    if len(msgspec.json.encode(whole)) <= limit:
        return whole
    # No result takes less than four bytes.
    return card(bisect_right(range(1, min(shown, limit // 4)), limit, key=size))
