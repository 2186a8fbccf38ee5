"""What a row of the flag table is, and the ways to make one.

Each row changes a dict of `Options` fields, in command-line order, so the last flag wins.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from tgrepd_engine.ripgrep.values import Value

Fields = dict[str, Any]


class Flag(NamedTuple):
    names: str  # separated by spaces, the short one first
    help: str
    apply: Callable[[Fields, Any], None]  # gets the parsed value, or None
    value: Value | None = None
    undo: Callable[[Fields, Any], None] | None = None

    @property
    def negation(self) -> str | None:
        if self.undo is None:
            return None
        name = next(name for name in self.names.split() if name.startswith("--"))[2:]
        return f"--{name[3:]}" if name.startswith("no-") else f"--no-{name}"

    @property
    def spellings(self) -> list[str]:
        return self.names.split() + ([self.negation] if self.negation else [])


def setter(**changes: Any) -> Callable[[Fields, Any], None]:
    return lambda fields, _: fields.update(changes)


def switch(names: str, help: str, **changes: Any) -> Flag:
    return Flag(names, help, setter(**changes))


def toggle(names: str, help: str, field: str, on: Any = True, off: Any = False) -> Flag:
    """A switch with a negation."""
    return Flag(names, help, setter(**{field: on}), undo=setter(**{field: off}))


def option(names: str, value: Value, help: str, field: str, **negated: Any) -> Flag:
    """A flag that takes a value. It has a negation if `negated` says what that sets."""

    def apply(fields: Fields, given: Any) -> None:
        fields[field] = given

    return Flag(names, help, apply, value, setter(**negated) if negated else None)


def repeated(names: str, value: Value, help: str, field: str) -> Flag:
    return Flag(names, help, lambda fields, given: fields.setdefault(field, []).append(given), value)
