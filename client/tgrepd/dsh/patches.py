"""Adds and removes entries of a harness patch file, leaving every other character as it was.

A patch file is a YAML list. It is parsed only for positions, so its `!!js` tags are never evaluated.
"""

import json
from collections.abc import Iterator

import yaml

from tgrepd_protocol.errors import InvalidInput

EMPTY = "[]"


def inserts(text: str, row_id: str) -> bool:
    return any(row_id in _inserted_ids(entry) for entry in _entries(text))


def has_list(text: str) -> bool:
    return _parse(text) is not None


def without_empty_list(text: str) -> str:
    patch = _parse(text)
    if patch is None or patch.value:
        return text
    return text[: patch.start_mark.index] + text[patch.end_mark.index :].removeprefix("\n")


def with_row(text: str, row_id: str, module: str) -> str:
    """The row goes first, since an entry can only configure a row that comes before it."""
    if inserts(text, row_id):
        return text
    entry = json.dumps({"insert": [{"id": row_id, "name": module}]}, ensure_ascii=False)
    patch = _parse(text)
    if patch is None:
        return text + ("\n" if text and not text.endswith("\n") else "") + f"- {entry}\n"
    start = patch.start_mark
    if not patch.value:
        return f"{text[: start.index]}- {entry}{text[patch.end_mark.index :]}"
    if patch.flow_style:
        first = patch.value[0].start_mark.index
        return f"{text[:first]}{entry}, {text[first:]}"
    return f"{text[: start.index]}- {entry}\n{' ' * start.column}{text[start.index :]}"


def without_row(text: str, row_id: str) -> str:
    """Entries that configure the row go with it, or the harness would warn of them at each start."""
    while patch := _parse(text):
        entries = patch.value
        at = next(
            (at for at, entry in enumerate(entries) if row_id in (_id(entry), *_inserted_ids(entry))), None
        )
        if at is None:
            break
        if len(list(_inserted_ids(entries[at]))) > 1:
            raise InvalidInput(f"row {row_id} shares its `insert` list with other rows; remove it by hand")
        start, end = entries[at].start_mark.index, _end(entries[at])
        if len(entries) == 1:
            text = text[: patch.start_mark.index] + EMPTY + text[_end(patch) :]
        elif not patch.flow_style:
            line_start = len(text[: text.rindex("-", 0, start)].rstrip(" "))
            text = text[:line_start] + text[end:].partition("\n")[2]
        elif at == 0:
            text = text[:start] + text[entries[1].start_mark.index :]
        else:
            text = text[: _end(entries[at - 1])] + text[end:]
    return text


def _parse(text: str) -> yaml.SequenceNode | None:
    try:
        patch = yaml.compose(text, yaml.SafeLoader)
    except yaml.YAMLError as error:
        raise InvalidInput(f"it is not valid YAML: {error}") from None
    if patch is None or isinstance(patch, yaml.SequenceNode):
        return patch
    if patch.start_mark.index == patch.end_mark.index:
        return None
    raise InvalidInput("it is not a list of patch entries")


def _entries(text: str) -> list[yaml.Node]:
    patch = _parse(text)
    return patch.value if patch else []


def _field(node: yaml.Node, name: str) -> Iterator[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        yield from (value for key, value in node.value if key.value == name)


def _id(node: yaml.Node) -> object:
    return next((field.value for field in _field(node, "id")), None)


def _inserted_ids(entry: yaml.Node) -> Iterator[object]:
    for rows in _field(entry, "insert"):
        yield from map(_id, rows.value)


def _end(node: yaml.Node) -> int:
    """Where a node's own text ends. A block's end mark lies past the comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        return _end(node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1])
    # A `|` or `>` scalar takes its last line end with it.
    end: int = node.end_mark.index - (node.end_mark.column == 0)
    return end
