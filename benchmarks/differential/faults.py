"""The faults of ripgrep 15.2 that trg does not copy, and how to know each. docs/trg.md describes them."""

from collections.abc import Callable
from typing import NamedTuple

RIPGREP_CRASHED = 101
TRAILING_CONTEXT = ("-A", "-C")


class Fault(NamedTuple):
    """It needs one flag out of each group in `flags`, and none of `unless`.

    A `cure` is a further flag that should change nothing, and with which ripgrep must give trg's very answer.
    """

    name: str
    flags: tuple[str | tuple[str, ...], ...]
    unless: tuple[str, ...] = ()
    cure: str | None = None
    code: int | None = None


SUMMARIES = ("-c", "--count-matches", "-l", "--files-without-match", "-q")
FAULTS = (
    # A pattern that matches nothing has no suffix to search for, which turns the faulty shortcut off.
    Fault("a match that starts too late", (), ("-F", "-P"), cure=r"--regexp=(?-u:\b\B)"),
    Fault("-v drops a file for a late NUL", ("-v", ("-l", "-q")), cure="-m1"),
    Fault("-q --sort misses a missing path", ("-q",), cure="--sort=none"),
    Fault("-q stops short of a loop of links", ("-q", "-L"), ("--stats", "--json")),
    # From a pipe, ripgrep fills a buffer of another size.
    Fault("-U cuts the last U+FFFD short", ("-U", ("-E", "--encoding")), cure="--pre=cat"),
    Fault("-U crashes", ("-U", ("-m", "--json")), code=RIPGREP_CRASHED),
    Fault("-U -m -r prints too much", ("-U", "-m", "-r"), (*SUMMARIES, "--json")),
    Fault("-U --vimgrep -M adds a row", ("-U", "--vimgrep", "-M"), (*SUMMARIES, "--json")),
    Fault("-P -m misreads trailing context", ("-P", "-m", TRAILING_CONTEXT)),
)


def recognise(argv: list[str], codes: tuple[int, int], agrees_with: Callable[[str], bool]) -> str | None:
    """The fault behind a difference. `codes` are ripgrep's and trg's; `agrees_with` asks ripgrep again."""
    given = argv[: argv.index("--")]

    def has(flags: str | tuple[str, ...]) -> bool:
        return any(argument.startswith(flags) for argument in given)

    for fault in FAULTS:
        if not all(map(has, fault.flags)) or has(fault.unless):
            continue
        if agrees_with(fault.cure) if fault.cure else codes[0] == (fault.code or codes[1]):
            return fault.name
    return None
