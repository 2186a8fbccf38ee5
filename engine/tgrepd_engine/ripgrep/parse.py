"""Reads a command line with ripgrep's syntax: `-inA3`, `-A=3`, `--glob=X`, `--glob X`, and `--`."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tgrepd_engine.ripgrep.flag import Fields
from tgrepd_engine.ripgrep.flags import FLAGS
from tgrepd_engine.ripgrep.options import Options
from tgrepd_engine.ripgrep.values import Value
from tgrepd_protocol.errors import InvalidInput

ACTIONS: dict[str, tuple[Callable[[Fields, Any], None], Value | None]] = {
    **{name: (flag.apply, flag.value) for flag in FLAGS for name in flag.names.split()},
    **{flag.negation: (flag.undo, None) for flag in FLAGS if flag.negation and flag.undo},
}
LONGEST_NAME = max(map(len, ACTIONS))


def parse(argv: Iterable[str]) -> Options:
    """`paths` gets every argument that is not a flag, the pattern too."""
    fields: Fields = {}
    positional: list[str] = []
    arguments = iter(argv)
    for argument in arguments:
        if argument[:1] != "-" or argument == "-":
            positional.append(argument)
        elif argument == "--":
            positional.extend(arguments)
        elif argument[1] == "-":
            name, equals, attached = argument.partition("=")
            _apply(fields, name, attached if equals else None, arguments)
        else:
            _apply_cluster(fields, argument, arguments)
    # -A and -B beat -C, whichever comes first.
    if both := fields.pop("context", 0):
        fields = {"before_context": both, "after_context": both, **fields}
    fields |= {name: tuple(value) for name, value in fields.items() if type(value) is list}
    return Options(**fields, paths=tuple(positional))


def _apply_cluster(fields: Fields, cluster: str, arguments: Iterator[str]) -> None:
    for end in range(2, len(cluster) + 1):
        name = "-" + cluster[end - 1]
        takes_value = name in ACTIONS and ACTIONS[name][1] is not None
        if end < len(cluster) and (takes_value or cluster[end] == "="):
            _apply(fields, name, cluster[end:].removeprefix("="), arguments)
            return
        _apply(fields, name, None, arguments)


def _apply(fields: Fields, name: str, text: str | None, arguments: Iterator[str]) -> None:
    if name not in ACTIONS:
        raise InvalidInput(_refusal(name))
    apply, value = ACTIONS[name]
    try:
        if value is None:
            if text is not None:
                raise InvalidInput(f"it takes no value, and got '{text}'")
            apply(fields, None)
            return
        if text is None and (text := next(arguments, None)) is None:
            raise InvalidInput(f"its {value.name} is missing")
        apply(fields, value.parse(text))
    except InvalidInput as error:
        raise InvalidInput(f"error parsing flag {name}: {error}") from None


def _refusal(name: str) -> str:
    import difflib

    similar = difflib.get_close_matches(name[: 2 * LONGEST_NAME], ACTIONS, cutoff=0.75)
    return f"unrecognized flag {name}" + (f"\n\nsimilar flags: {', '.join(similar)}" if similar else "")
