"""The rules of one ignore file. Plain names and paths are looked up, so any number of them is cheap."""

import re
from functools import lru_cache

from tgrepd_engine.files.globs import IGNORE, INCLUDE, Listing, Rule, judge, parse_rule
from tgrepd_protocol.errors import InvalidInput

# A negation, an anchor, directories, a name and a final slash, with nothing that a glob treats specially.
_PLAIN = re.compile(r"(?!#)(!?+)(/?)((?:[^*?\[{}\\/]++/(?!$))*+)([^*?\[{}\\/]+)(?<!\s)(/?)")
# In place of a directory, for the names that are matched anywhere.
_ANYWHERE = None

# For each name, the number of the last line that has it.
Lines = dict[bytes, int]


class IgnoreFile:
    """`messages` has one for each bad line."""

    def __init__(self, data: bytes, ignore_case: bool) -> None:
        self.messages: list[str] = []
        # Each has the number of its line in place of a verdict, since the last line that matches decides.
        self._globs: list[Rule] = []
        # By directory, and by whether they are for directories only.
        self._plain: dict[tuple[bytes | None, bool], Lines] = {}
        self._negated: set[int] = set()
        for number, line in enumerate(data.removeprefix(b"\xef\xbb\xbf").split(b"\n"), 1):
            try:
                self._add(number, line.removesuffix(b"\r").decode(), ignore_case)
            except InvalidInput as error:
                self.messages.append(f"line {number}: {error}")
            except UnicodeDecodeError:
                self.messages.append(f"line {number}: stream did not contain valid UTF-8")
                break
        self.is_empty = not (self._globs or self._plain)
        # Whether it is all the same from which directory the rules see a path.
        self.names_only = all(rule.glob.name_only for rule in self._globs) and all(
            directory is _ANYWHERE for directory, _ in self._plain
        )

    def judge(self, prefix: bytes, listing: Listing, verdicts: dict[int, int]) -> None:
        """Set the verdict, by position, of each name that a rule matches as `prefix + name`."""
        deciding: dict[int, int] = {}
        judge(self._globs, prefix, listing, deciding)
        for key in ((_ANYWHERE, False), (_ANYWHERE, True), (prefix, False), (prefix, True)):
            if (lines := self._plain.get(key)) and not lines.keys().isdisjoint(listing.names):
                for position, name in enumerate(listing.names):
                    if name in lines and (listing.is_directory[position] or not key[1]):
                        deciding[position] = max(lines[name], deciding.get(position, 0))
        for position, number in deciding.items():
            verdicts[position] = INCLUDE if number in self._negated else IGNORE

    def _add(self, number: int, line: str, ignore_case: bool) -> None:
        if not ignore_case and (plain := _PLAIN.fullmatch(line)):
            negated, anchor, directory, name, slash = plain.groups()
            key = directory.encode() if anchor or directory else _ANYWHERE, bool(slash)
            self._plain.setdefault(key, {})[name.encode()] = number
        elif rule := parse_rule(line, ignore_case=ignore_case, lenient=True):
            negated = rule.verdict == INCLUDE
            self._globs.append(rule._replace(verdict=number))
        else:
            return
        if negated:
            self._negated.add(number)


parse_ignore_file = lru_cache(maxsize=4096)(IgnoreFile)
