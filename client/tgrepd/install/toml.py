"""Edits TOML, leaving every other character as it was. The functions are those of `jsonc`.

To tomlkit, a comment above a table's header is the last item of the table before. So that it stays with its
header, nothing is added at the end of a table, and no table is deleted whole.
"""

import re
import uuid
from functools import reduce
from operator import getitem
from typing import Any

import tomlkit
from tomlkit.container import Container
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable, Table

from tgrepd.install.jsonc import Keys
from tgrepd_protocol.errors import InvalidInput


def is_blank(text: str) -> bool:
    """Even an empty text is a document."""
    return False


def load(text: str) -> Any:
    try:
        return tomlkit.parse(text).unwrap()
    except TOMLKitError as error:
        raise InvalidInput(f"it is not valid TOML: {error}") from None


def put(text: str, keys: Keys, value: Any) -> str:
    document = tomlkit.parse(text)
    container = _get(document, keys[:-1])
    headed = [table for table in _tables(document, keys[:-1]) if not table.is_super_table()]
    if isinstance(value, dict) and not isinstance(container, InlineTable):
        nested = reduce(lambda inner, key: {key: inner}, reversed(keys), value)
        return text + ("\n" if text else "") + tomlkit.dumps(nested)
    if headed and keys[-1] not in container:
        headed[0].trivia.trail += tomlkit.dumps({str(keys[-1]): value})
    else:
        container[keys[-1]] = value
    return document.as_string()


def remove(text: str, keys: Keys) -> str:
    document, mark = tomlkit.parse(text), uuid.uuid4().hex
    tables = _tables(document, keys)
    for table in tables:
        _empty(table, mark)
    if not tables:
        del _get(document, keys[:-1])[keys[-1]]
    return re.sub(rf"(?m)(^\r?\n)?^.*{mark}.*\n", "", document.as_string())


def prune(text: str, keys: Keys) -> str:
    """The tables around ours have no text of their own, unless the user wrote it."""
    return text


def _get(document: Any, keys: Keys) -> Any:
    return reduce(getitem, keys, document)


def _tables(container: Container, keys: Keys) -> list[Table]:
    """The pieces of a table that is not inline: its sections may lie anywhere in the file."""
    found = [item for key, item in container.body if keys and key == keys[0] and isinstance(item, Table)]
    return [piece for table in found for piece in _tables(table.value, keys[1:])] if keys[1:] else found


def _empty(table: Table, mark: str) -> None:
    """Leaves only comments, and the headers with `mark` on their lines."""
    table.comment(mark)
    for key, item in list(table.value.body):
        if isinstance(item, Table):
            _empty(item, mark)
        elif key is not None:
            table.remove(key)
