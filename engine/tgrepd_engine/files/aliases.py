"""Names on volumes that ignore case or Unicode normalisation, as a Mac's do.

There an entry also opens under spellings that no listing shows: its aliases. One tree can span both kinds of
volume, so the volume is asked about each name in doubt.
"""

import os
from collections.abc import Callable, Container


def folded(path: bytes) -> bytes:
    """The same for all spellings that any volume takes for one."""
    if path.isascii():
        return path.lower()
    from unicodedata import normalize

    return os.fsencode(normalize("NFD", normalize("NFD", os.fsdecode(path)).casefold()))


def _other_spellings(directory: bytes, name: bytes) -> set[bytes]:
    """Of a few, those under which something opens."""
    spellings = {name.swapcase()}
    if not name.isascii():
        from unicodedata import normalize

        text = os.fsdecode(name)
        spellings.update(map(os.fsencode, (text.swapcase(), normalize("NFC", text), normalize("NFD", text))))
    return {other for other in spellings - {name} if os.path.lexists(directory + other)}


def names_in(directory: bytes) -> frozenset[bytes]:
    try:
        return frozenset(os.listdir(directory))
    except OSError:
        return frozenset()


def is_alias(directory: bytes, name: bytes, listed: Callable[[bytes], Container[bytes]] = names_in) -> bool:
    """Whether a name that opens is not its entry's own."""
    return bool(_other_spellings(directory, name)) and name not in listed(directory)


def has_aliases(directory: bytes, relative: bytes) -> bool:
    """Whether any name on the way down from `directory` opens under a spelling that is not its own."""
    for name in relative.split(b"/"):
        if (others := _other_spellings(directory, name)) and not {name, *others} <= names_in(directory):
            return True
        directory += name + b"/"
    return False
