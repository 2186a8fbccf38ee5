"""What `deny` covers: each path that a rule matches, and all beneath it, in any spelling that opens it."""

import os
from contextlib import suppress
from functools import lru_cache

from tgrepd_engine.files.aliases import folded, has_aliases
from tgrepd_engine.files.globs import IGNORE, Listing, Rule, judge, parse_rules
from tgrepd_protocol.errors import InvalidInput


class Deny:
    """Rules see a path from `base` on. One that lies elsewhere, they see whole."""

    def __init__(self, lines: tuple[str, ...]) -> None:
        self.rules = parse_rules(lines)
        # For folded paths.
        self.folded_rules: tuple[Rule, ...] = ()
        for line in lines:
            with suppress(InvalidInput):  # Folding can turn a range such as `[Z-a]` round.
                self.folded_rules += parse_rules([os.fsdecode(folded(os.fsencode(line)))])

    def among(self, base: bytes, directory: bytes, listing: Listing) -> set[int]:
        """The positions of the entries that are denied in a directory that is not."""
        base = base if directory.startswith(base) else b"/"
        prefix = directory[len(base) :]
        denied = _ignored(self.rules, prefix, listing)
        alike = Listing(folded(listing.joined).split(b"\0")[1 : len(listing.names) + 1], listing.is_directory)
        in_doubt = _ignored(self.folded_rules, folded(prefix), alike) - denied
        return denied | {at for at in in_doubt if has_aliases(base, prefix + listing.names[at])}

    def covers(self, base: bytes, real: bytes, is_directory: bool) -> bool:
        directory = base if (real + b"/").startswith(base) else b"/"
        names = [name for name in real[len(directory) :].split(b"/") if name]
        for depth, name in enumerate(names, 1):
            if self.among(base, directory, Listing([name], [is_directory or depth < len(names)])):
                return True
            directory += name + b"/"
        return False


@lru_cache(maxsize=64)
def parse_deny(lines: tuple[str, ...]) -> Deny | None:
    return Deny(lines) if lines else None


def _ignored(rules: tuple[Rule, ...], prefix: bytes, listing: Listing) -> set[int]:
    verdicts: dict[int, int] = {}
    judge(rules, prefix, listing, verdicts)
    return {position for position, verdict in verdicts.items() if verdict == IGNORE}
