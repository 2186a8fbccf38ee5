"""The order in which a grep's results are paged. Any order will do that is the same for the same files."""

from collections.abc import Iterator

from tgrepd_engine.agent.find import Found, Match
from tgrepd_protocol.tools import GrepArguments


def matches_in_order(found: Found, arguments: GrepArguments) -> Iterator[Match]:
    """Each match, once."""
    return ((file, nth) for file, count in found.counts.items() for nth in range(count))


def files_in_order(found: Found, arguments: GrepArguments) -> list[str]:
    return list(found.counts)
