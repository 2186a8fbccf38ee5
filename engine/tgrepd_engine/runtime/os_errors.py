"""How the system's errors read in a message."""


def describe(error: OSError) -> str:
    """An operating system's error, worded as ripgrep words it."""
    return f"{error.strerror} (os error {error.errno})"
