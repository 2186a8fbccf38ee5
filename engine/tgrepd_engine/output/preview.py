"""Where `--max-columns-preview` cuts a line that is not ASCII."""

import codecs
from itertools import islice

import regex

_BY_LENGTH, _SURROGATE = "tgrepd-by-length", 0xD800


def graphemes_size(line: bytes, count: int) -> int:
    """The bytes that the first `count` user-perceived characters take."""
    pieces = regex.splititer("([\ud800-\udfff])", line.decode(errors=_BY_LENGTH))
    graphemes = (found[0] for piece in pieces for found in regex.finditer(r"\X", piece))
    return sum(
        ord(text) - _SURROGATE if "\ud800" <= text < "\ue000" else len(text.encode())
        for text in islice(graphemes, count)
    )


def _by_length(error: UnicodeError) -> tuple[str, int]:
    """A broken sequence counts as one character. It becomes a surrogate that tells its length."""
    assert isinstance(error, UnicodeDecodeError)
    return chr(_SURROGATE + error.end - error.start), error.end


codecs.register_error(_BY_LENGTH, _by_length)
