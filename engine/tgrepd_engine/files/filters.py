"""A request's own filters (globs, types, hidden, deny), and how they combine with ignore rules."""

from collections.abc import Iterable
from typing import Any

from tgrepd_engine.files.globs import IGNORE, INCLUDE, NO_VERDICT, Listing, Rule, Typed, judge, parse_rule
from tgrepd_engine.files.types import type_rules
from tgrepd_protocol.search import Scope

HIDDEN_INITIAL = ord(".")


def parse_rules(lines: Iterable[str], ignore_case: bool = False) -> tuple[Rule, ...]:
    if not lines:
        return ()
    return tuple(rule for line in lines if (rule := parse_rule(line, ignore_case=ignore_case)))


def admitted(by_glob: Any, by_ignore: Any, by_type: Any, visible: Any) -> Any:
    """ripgrep's precedence among verdicts. It takes numbers for one entry, or arrays for many."""
    unopposed = (by_glob == NO_VERDICT) & (by_ignore > IGNORE) & (by_type > IGNORE)
    return (by_glob == INCLUDE) | (unopposed & (visible | (by_ignore == INCLUDE) | (by_type == INCLUDE)))


class Filters:
    """The `unmatched_` verdicts fall on a file, never a directory, that no rule of that kind matches."""

    def __init__(self, scope: Scope) -> None:
        self.hidden = scope.hidden
        # A glob is an ignore rule turned round. What `include` matches is left to the other rules.
        narrowing = [r._replace(verdict=min(-r.verdict, NO_VERDICT)) for r in parse_rules(scope.include)]
        overriding = parse_rules(scope.glob, scope.glob_case_insensitive) + parse_rules(scope.iglob, True)
        self.globs = (*narrowing, *(rule._replace(verdict=-rule.verdict) for rule in overriding))
        self.types = type_rules(scope)
        self.deny = parse_rules(scope.deny)
        self.unmatched_by_glob = self._unmatched(self.globs)
        self.unmatched_by_type = self._unmatched(self.types)

    @staticmethod
    def _unmatched(rules: tuple[Rule, ...]) -> int:
        return IGNORE if rules and any(rule.verdict != IGNORE for rule in rules) else NO_VERDICT

    def admit(self, listing: Listing, typed: Typed, by_ignore: dict[int, int]) -> list[int]:
        """The positions in a listing that pass."""
        if not (self.globs or self.types or by_ignore) and (self.hidden or b"\0." not in listing.joined):
            return list(range(len(listing.names)))
        by_glob: dict[int, int] = {}
        by_type: dict[int, int] = {}
        typed.judge(self.globs, listing, by_glob)
        judge(self.types, b"", listing, by_type)
        return [
            position
            for position, is_directory in enumerate(listing.is_directory)
            if admitted(
                by_glob.get(position, NO_VERDICT if is_directory else self.unmatched_by_glob),
                by_ignore.get(position, NO_VERDICT),
                NO_VERDICT if is_directory else by_type.get(position, self.unmatched_by_type),
                self.hidden or listing.names[position][0] != HIDDEN_INITIAL,
            )
        ]

    def denies(self, relative: bytes, is_directory: bool) -> bool:
        """Whether a deny rule covers this path, relative to the root, or a directory above it."""
        prefix = b""
        names = relative.split(b"/") if self.deny and relative else []
        for depth, name in enumerate(names, 1):
            verdicts: dict[int, int] = {}
            judge(self.deny, prefix, Listing([name], [is_directory or depth < len(names)]), verdicts)
            if verdicts.get(0) == IGNORE:
                return True
            prefix += name + b"/"
        return False
