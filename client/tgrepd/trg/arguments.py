"""What a command line searches, told without ripgrep's parser, which is slow to import.

This only picks the daemon. A mistake here costs time, and changes no answer.
"""

# A test holds these to the flag table.
SHORT_WITH_VALUE = "ABCEMTdefgjmrt"
LONG_WITH_VALUE = """
    after-context before-context color colors context context-separator dfa-size-limit encoding engine
    field-context-separator field-match-separator file generate glob hostname-bin hyperlink-format iglob
    ignore-file index-path max-columns max-count max-depth maxdepth max-filesize path-separator pre pre-glob
    regex-size-limit regexp replace sort sortr threads type type-add type-clear type-not
""".split()  # noqa: SIM905
# With one of these, the first operand is a path and not the pattern.
_PATTERN_GIVEN = {"e", "regexp", "f", "file", "files"}
_NO_USE_FOR_AN_INDEX = {"h", "help", "V", "version", "pcre2-version", "type-list", "generate", "no-index"}


class Arguments:
    def __init__(self, argv: list[str]) -> None:
        # By name, without dashes.
        self.flags: dict[str, str] = {}
        operands: list[str] = []
        rest = iter(argv)
        for argument in rest:
            if argument == "--":
                operands += rest
            elif argument.startswith("--"):
                name, equals, value = argument[2:].partition("=")
                self.flags[name] = next(rest, "") if not equals and name in LONG_WITH_VALUE else value
            elif argument.startswith("-") and argument != "-":
                for end, name in enumerate(argument[1:], 2):
                    self.flags[name] = ""
                    if name in SHORT_WITH_VALUE:
                        self.flags[name] = argument[end:] or next(rest, "")
                        break
            else:
                operands.append(argument)
        has_pattern = not _PATTERN_GIVEN.isdisjoint(self.flags)
        self.paths = operands if has_pattern else operands[1:]
        self._searches = (has_pattern or bool(operands)) and _NO_USE_FOR_AN_INDEX.isdisjoint(self.flags)

    def searches_only_stdin(self) -> bool:
        """If it is readable."""
        return (
            self._searches
            and self.paths in ([], ["-"])
            and self.flags.keys().isdisjoint(("f", "file", "files"))
        )

    def first_path(self, *, stdin_readable: bool) -> str | None:
        """None if no index could help."""
        reads_stdin = "-" in self.paths or (stdin_readable and not self.paths and "files" not in self.flags)
        return next(iter(self.paths), ".") if self._searches and not reads_stdin else None
