"""A request's own filters (globs, types, hidden, deny), and how they combine with ignore rules."""

from functools import lru_cache, partial
from typing import Any

from tgrepd_engine.files.deny import parse_deny
from tgrepd_engine.files.globs import IGNORE, INCLUDE, NO_VERDICT, Listing, Rule, Typed, judge, parse_rules
from tgrepd_engine.files.types import type_rules
from tgrepd_protocol.search import Scope

HIDDEN_INITIAL = ord(".")


@lru_cache(maxsize=256)
def _glob_rules(
    include: tuple[str, ...], globs: tuple[str, ...], iglobs: tuple[str, ...], ignore_case: bool
) -> tuple[Rule, ...]:
    """A glob is an ignore rule turned round. What `include` matches is left to the other rules."""
    lines = [(line, ignore_case) for line in globs] + [(line, True) for line in iglobs]
    # `!X/**` leaves nothing in X unless a later glob brings it back, so X need not be entered.
    for line, folds in lines[::-1]:
        if not line.startswith("!"):
            break
        if line.endswith("/**") and (directory := line[1:-3].removeprefix("/")) and directory[-1] != "\\":
            lines.append((f"!/{directory}/", folds))
    narrowing = (
        rule._replace(verdict=min(-rule.verdict, NO_VERDICT)) for rule in parse_rules(include, ignore_case)
    )
    overriding = (rule for line, folds in lines for rule in parse_rules([line], folds))
    return (*narrowing, *(rule._replace(verdict=-rule.verdict) for rule in overriding))


def admitted(by_glob: Any, by_ignore: Any, by_type: Any, visible: Any) -> Any:
    """ripgrep's precedence among verdicts. It takes numbers for one entry, or arrays for many."""
    unopposed = (by_glob == NO_VERDICT) & (by_ignore > IGNORE) & (by_type > IGNORE)
    return (by_glob == INCLUDE) | (unopposed & (visible | (by_ignore == INCLUDE) | (by_type == INCLUDE)))


class Filters:
    """The `unmatched_` verdicts fall on a file, never a directory, that no rule of that kind matches."""

    def __init__(self, scope: Scope) -> None:
        self.hidden = scope.hidden
        self.globs = _glob_rules(scope.include, scope.glob, scope.iglob, scope.glob_case_insensitive)
        self.types = type_rules(scope)
        self.deny = parse_deny(scope.deny)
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
        typed.judge(partial(judge, self.globs), listing, by_glob)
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
