"""Edits JSON that may hold comments and trailing commas, leaving every other character as it was.

Such JSON is an expression in JavaScript, whose grammar gives the positions. `json` judges its validity.
"""

import json
import re
from collections.abc import Sequence
from typing import Any

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from tgrepd_protocol.errors import InvalidInput

Keys = Sequence[str | int]

_JAVASCRIPT = Language(tree_sitter_javascript.language())
_BEFORE, _AFTER = b"(", b"\n)"


def is_blank(text: str) -> bool:
    """Whether the text holds no document yet, but at most comments."""
    return not text.lstrip().startswith(("{", "[")) and not _plain(text).strip()


def load(text: str) -> Any:
    try:
        try:
            return json.loads(text)
        except json.JSONDecodeError:
            return json.loads(_plain(text))
    except ValueError as error:
        raise InvalidInput(f"it is not valid JSON: {error}") from None


def put(text: str, keys: Keys, value: Any) -> str:
    """Sets a member, or appends it. Its container must be there, unless `keys` is empty."""
    if not keys:
        return json.dumps(value, indent=2, ensure_ascii=False) + "\n" + text
    source, container = _find(text, keys[:-1])
    step = match[1] if (match := re.search(rb'\n([ \t]+)"', source)) else b"  "
    if member := _member(container, keys[-1]):
        old = _value(member)
        return _edited(source, (old.start_byte, old.end_byte, _dump(value)))
    name = _dump(keys[-1]) + b": " if container.type == "object" else b""
    members, outer = _members(container), _indent(source, container)
    indent = _indent(source, members[-1]) if members else outer + step
    lines = (b"\n" + name + _dump(value, step.decode())).replace(b"\n", b"\n" + indent)
    if not members:
        return _edited(source, (container.start_byte + 1, container.start_byte + 1, lines + b"\n" + outer))
    if b"\n" not in source[container.start_byte : container.end_byte]:
        lines = b" " + name + _dump(value)
    end = container.children[-2].end_byte  # Past any comments, which stay with the member before them.
    if _comma_after(members[-1]):
        return _edited(source, (end, end, lines + b","))
    return _edited(source, (members[-1].end_byte, members[-1].end_byte, b","), (end, end, lines))


def remove(text: str, keys: Keys) -> str:
    """The inverse of a `put` that appends."""
    source, value = _find(text, keys)
    member = value.parent if value.parent and value.parent.type == "pair" else value
    start, end = member.start_byte, member.end_byte
    if not keys:
        return _edited(source, (start, end + source.startswith(b"\n", end), b""))
    container, previous = member.parent, member.prev_sibling
    assert container and previous
    members = _members(container)
    commas = [_comma_after(member), *map(_comma_after, members[-2:-1])]
    cuts = [(comma.start_byte, comma.end_byte, b"") for comma in commas if comma][:1]
    closing = b"\n" + _indent(source, container)
    if len(members) == 1 and previous.type != "comment" and source.startswith(closing, end):
        end += len(closing)
    # What follows on our last line must not slip into a `//` comment.
    if not source.startswith(b"//", previous.start_byte) or re.match(rb",?\r?\n", source[end:]):
        start = previous.end_byte
    return _edited(source, *sorted([*cuts, (start, end, b"")]))


def prune(text: str, keys: Keys) -> str:
    """Removes an empty container, unless it holds a comment."""
    return text if _find(text, keys)[1].named_children else remove(text, keys)


def _parse(text: str) -> tuple[bytes, Node]:
    source = _BEFORE + text.encode() + _AFTER
    return source, Parser(_JAVASCRIPT).parse(source).root_node


def _plain(text: str) -> str:
    """With spaces for comments and trailing commas, so that an error's line and column still hold."""
    source, root = _parse(text)
    found = QueryCursor(Query(_JAVASCRIPT, "(comment) @comment [(object) (array)] @container")).captures(root)
    lasts = (_members(container)[-1:] for container in found.get("container", []))
    commas = [comma for last in lasts for comma in map(_comma_after, last) if comma]
    plain = bytearray(source)
    for node in found.get("comment", []) + commas:
        plain[node.start_byte : node.end_byte] = re.sub(rb".", b" ", source[node.start_byte : node.end_byte])
    return plain[len(_BEFORE) : -len(_AFTER)].decode()


def _find(text: str, keys: Keys) -> tuple[bytes, Node]:
    source, node = _parse(text)
    if node.has_error:
        raise InvalidInput("it holds JSON that cannot be edited safely")
    while node.type != "object":
        node = _members(node)[0]
    for key in keys:
        member = _member(node, key)
        assert member
        node = _value(member)
    return source, node


def _members(container: Node) -> list[Node]:
    return [child for child in container.named_children if child.type != "comment"]


def _member(container: Node, key: str | int) -> Node | None:
    """Of two members with one name, the later counts."""
    members = _members(container)
    if isinstance(key, int):
        return members[key] if key < len(members) else None
    return next((pair for pair in reversed(members) if json.loads(pair.children[0].text or b"") == key), None)


def _value(member: Node) -> Node:
    return member.child_by_field_name("value") or member


def _comma_after(member: Node) -> Node | None:
    node = member.next_sibling
    while node and node.type == "comment":
        node = node.next_sibling
    return node if node and node.type == "," else None


def _indent(source: bytes, node: Node) -> bytes:
    line = source[source.rfind(b"\n", 0, node.start_byte) + 1 : node.start_byte]
    return line[: len(line) - len(line.lstrip())]


def _dump(value: Any, indent: str | None = None) -> bytes:
    return json.dumps(value, indent=indent, ensure_ascii=False).encode()


def _edited(source: bytes, *edits: tuple[int, int, bytes]) -> str:
    """Each edit is a start, an end and their new text, in the order of the source."""
    for start, end, new in reversed(edits):
        source = source[:start] + new + source[end:]
    return source[len(_BEFORE) : -len(_AFTER)].decode()
