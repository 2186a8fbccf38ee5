"""Where trouble with single files goes, so that the search can go on without them."""


class Problems:
    """Paths are spelled as ripgrep would print them. This one lets everything pass."""

    def failed(self, path: bytes, message: str) -> None:
        """A file or directory could not be read."""

    def warned(self, path: bytes, message: str) -> None:
        """An ignore file has a bad line. Unlike a failure, this leaves the exit code alone."""
