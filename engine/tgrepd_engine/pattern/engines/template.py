"""The replacement text of `-r`."""

import re

# Group n starts at slot 2n and ends at slot 2n + 1.
Slots = dict[int, int]

_REFERENCE = rb"\$(?:\$|(\w+)|\{(\w+)\})"
_MAX_DIGITS = 10


def parse_template(template: bytes, names: dict[str, int]) -> list[bytes | int]:
    """Fixed text and group numbers, in order. A group that does not exist stands for nothing."""
    parts: list[bytes | int] = []
    done = 0
    for reference in re.finditer(_REFERENCE, template):
        parts.append(template[done : reference.start()])
        done = reference.end()
        name = reference[1] or reference[2]
        if not name:
            parts.append(b"$")
        elif name.isdigit() and len(name) <= _MAX_DIGITS:
            parts.append(int(name))
        else:
            parts.append(names.get(name.decode(), b""))
    return [*parts, template[done:]]


def expand(parts: list[bytes | int], text: bytes, slots: Slots) -> bytes:
    return b"".join(
        part if isinstance(part, bytes) else text[slots.get(2 * part, 0) : slots.get(2 * part + 1, 0)]
        for part in parts
    )
