"""What a check reports."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """With a warning tgrepd works, but less well than it could. Whatever is not `ok` has a cure."""

    level: Literal["ok", "warning", "FAILED"]
    text: str
    cure: str = ""


def ok(text: str) -> Finding:
    return Finding("ok", text)


def warning(text: str, cure: str) -> Finding:
    return Finding("warning", text, cure)


def failure(text: str, cure: str) -> Finding:
    return Finding("FAILED", text, cure)
