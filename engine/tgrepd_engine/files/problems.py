"""Where trouble with single files goes, so that the search can go on without them."""


class Problems:
    """Paths are spelled as ripgrep would print them. This one lets everything pass."""

    def failed(self, path: bytes, message: str) -> None:
        """A file or directory could not be read."""

    def warned(self, path: bytes, message: str) -> None:
        """An ignore file has a bad line. Unlike a failure, this leaves the exit code alone."""


class ProblemLog(Problems):
    """Keeps problems, to tell them later or more than once."""

    def __init__(self) -> None:
        self.failures: list[tuple[bytes, str]] = []
        self.warnings: list[tuple[bytes, str]] = []

    def failed(self, path: bytes, message: str) -> None:
        self.failures.append((path, message))

    def warned(self, path: bytes, message: str) -> None:
        self.warnings.append((path, message))

    def tell(self, problems: Problems) -> None:
        for path, message in self.failures:
            problems.failed(path, message)
        for path, message in self.warnings:
            problems.warned(path, message)
