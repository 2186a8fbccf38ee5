"""The rules of one ignore file. Plain names and paths are looked up, so any number of them is cheap."""

import re
from functools import lru_cache

from tgrepd_engine.files.globs import IGNORE, INCLUDE, Listing, Rule, judge, parse_rule
from tgrepd_protocol.errors import InvalidInput

# A plain line, as a negation, an anchor, a path that holds nothing special and a final slash; or any other.
_LINE = re.compile(
    rb"^(?:(?!#)(!?+)(/?+)([^*?\[{}\\/\n]++(?>(?:/[^*?\[{}\\/\n]++)*))(?<=[!-~])(/?)|(.*))$", re.MULTILINE
)
_SLASH = ord("/")


class IgnoreFile:
    """`messages` has one for each bad line. Rules keep their line numbers, since the last match decides."""

    def __init__(self, data: bytes, ignore_case: bool) -> None:
        self.messages: list[str] = []
        # Each has its number in place of a verdict.
        self._globs: list[Rule] = []
        # The number of each plain name and path: first those for any entry, then those for directories only.
        self._names: tuple[dict[bytes, int], ...] = ({}, {})
        self._paths: tuple[dict[bytes, int], ...] = ({}, {})
        self._negated: set[int] = set()
        self._ignores_case = ignore_case
        data = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").removesuffix(b"\r")
        try:
            data.decode()
        except UnicodeDecodeError as error:
            self._read(data[: data.rfind(b"\n", 0, error.start) + 1])
            number = data.count(b"\n", 0, error.start) + 1
            self.messages.append(f"line {number}: stream did not contain valid UTF-8")
        else:
            self._read(data)
        self._directories = {path[: path.rfind(b"/") + 1] for paths in self._paths for path in paths}
        self.is_empty = not (self._globs or self._directories or any(self._names))
        # Whether it is all the same from which directory the rules see a path.
        self.names_only = not self._directories and all(rule.glob.name_only for rule in self._globs)

    def judge(self, prefix: bytes, listing: Listing, verdicts: dict[int, int]) -> None:
        """Set the verdict, by position, of each name that a rule matches as `prefix + name`."""
        deciding: dict[int, int] = {}
        judge(self._globs, prefix, listing, deciding)
        if self._ignores_case:
            prefix, listing = prefix.lower(), listing.lowered
        lookups = [(self._names, listing.names)]
        if prefix in self._directories:
            lookups.append((self._paths, [prefix + name for name in listing.names]))
        for tables, keys in lookups:
            for directories_only, numbers in enumerate(tables):
                if numbers and not numbers.keys().isdisjoint(keys):
                    for position, key in enumerate(keys):
                        if key in numbers and (listing.is_directory[position] or not directories_only):
                            deciding[position] = max(numbers[key], deciding.get(position, 0))
        for position, number in deciding.items():
            verdicts[position] = INCLUDE if number in self._negated else IGNORE

    def _read(self, data: bytes) -> None:
        for number, (negated, anchor, path, slash, other) in enumerate(_LINE.findall(data), 1):
            if path:
                key = path.lower() if self._ignores_case else path
                (self._paths if anchor or _SLASH in path else self._names)[len(slash)][key] = number
            else:
                negated = self._add_glob(number, other)
            if negated:
                self._negated.add(number)

    def _add_glob(self, number: int, line: bytes) -> bool:
        """Whether it is a negation."""
        try:
            rule = parse_rule(line.decode(), ignore_case=self._ignores_case, lenient=True)
        except InvalidInput as error:
            self.messages.append(f"line {number}: {error}")
            return False
        if rule:
            self._globs.append(rule._replace(verdict=number))
        return rule is not None and rule.verdict == INCLUDE


parse_ignore_file = lru_cache(maxsize=4096)(IgnoreFile)
