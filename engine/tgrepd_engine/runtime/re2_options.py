"""How patterns and globs alike set up RE2."""

from typing import Any


def byte_options(max_memory: int) -> Any:
    """Each byte is a character, and a program that is refused writes nothing to standard error."""
    import re2

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.log_errors = False
    options.max_mem = max_memory
    return options
