"""Edits TOML, leaving every other character as it was. The functions are those of `jsonc`."""

import re
import tomllib
import uuid
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable, Table

from tgrepd.install.jsonc import Keys
from tgrepd_protocol.errors import InvalidInput


def is_blank(text: str) -> bool:
    """Even an empty text is a document."""
    return False


def load(text: str) -> Any:
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise InvalidInput(f"it is not valid TOML: {error}") from None


def put(text: str, keys: Keys, value: Any) -> str:
    if isinstance(value, dict):
        # At the end, a table cannot come between another one and the comment above that.
        nested = reduce(lambda inner, key: {key: inner}, reversed(keys), value)
        appended = text + ("\n" if text else "") + tomlkit.dumps(nested)
        with suppress(tomllib.TOMLDecodeError):  # An inline table cannot be added to from outside.
            tomllib.loads(appended)
            return appended
    document, container = _find(text, keys[:-1])
    container[keys[-1]] = value
    return document.as_string()


def remove(text: str, keys: Keys) -> str:
    document, container = _find(text, keys[:-1])
    table = container[keys[-1]]
    if isinstance(container, InlineTable) or not isinstance(table, Table) or table.is_super_table():
        del container[keys[-1]]
        return document.as_string()
    # tomlkit would delete the comments below a table too, though they are about the next one.
    mark = uuid.uuid4().hex
    _empty(table, mark)
    return re.sub(rf"(?m)(^\r?\n)?^.*{mark}.*\n", "", document.as_string())


def prune(text: str, keys: Keys) -> str:
    """The tables around ours have no text of their own, unless the user wrote it."""
    return text


def _find(text: str, keys: Keys) -> tuple[tomlkit.TOMLDocument, Any]:
    try:
        document = tomlkit.parse(text)
    except TOMLKitError as error:
        raise InvalidInput(f"it holds TOML that cannot be edited safely: {error}") from None
    container: Any = document
    return document, reduce(getitem, keys, container)


def _empty(table: Table, mark: str) -> None:
    """Leaves only comments, and the headers with `mark` on their lines."""
    table.comment(mark)
    for key, item in list(table.items()):
        if isinstance(item, Table):
            _empty(item, mark)
        else:
            del table[key]
