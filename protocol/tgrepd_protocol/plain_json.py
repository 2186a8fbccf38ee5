"""The little JSON that `trg` needs. Importing `json` would take longer than a search."""

_ESCAPES = {code: f"\\u{code:04x}" for code in range(0x20)} | {ord('"'): '\\"', ord("\\"): "\\\\"}


def quote(text: str) -> bytes:
    """A JSON string. A byte that is not UTF-8 goes as its lone surrogate."""
    return b'"%b"' % text.translate(_ESCAPES).encode(errors="backslashreplace")


def field(message: bytes, name: str) -> str:
    """The text of a number, flag or plain word in a daemon's message, or "" if it has no such field.

    No string can be mistaken for the field, since the quotes inside one are escaped.
    """
    rest = message.partition(b'"%b":' % name.encode())[2]
    return rest.partition(b",")[0].partition(b"}")[0].strip().decode()
