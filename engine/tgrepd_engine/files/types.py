"""File types: named sets of globs over a file's name."""

import os
from functools import cache, lru_cache

from tgrepd_engine.files.globs import IGNORE, INCLUDE, Glob, Rule
from tgrepd_protocol.errors import InvalidInput
from tgrepd_protocol.search import Scope


@cache
def _built_in() -> dict[str, list[str]]:
    with open(os.path.join(os.path.dirname(__file__), "types.txt")) as file:
        return {name: globs for name, *globs in (line.split() for line in file if line[0] != "#")}


def _defined(scope: Scope) -> dict[str, list[str]]:
    types = dict(_built_in())
    for name in scope.type_clear:
        types.pop(name, None)
    for definition in scope.type_add:
        match definition.split(":"):
            case [name, glob] if glob:
                globs = [glob]
            case [name, "include", others] if all(other in types for other in others.split(",")):
                globs = [glob for other in others.split(",") for glob in types[other]]
            case _:
                name = ""
        if name == "all" or not name.isalnum():
            raise InvalidInput(f"invalid definition '{definition}' (format is type:glob, e.g., html:*.html)")
        types[name] = types.get(name, []) + globs
    return types


def definitions(scope: Scope) -> dict[str, list[str]]:
    """Every type that the scope knows, in order."""
    return {name: sorted(globs) for name, globs in sorted(_defined(scope).items())}


@lru_cache(maxsize=1024)
def _glob(text: str) -> Glob:
    try:
        return Glob("**/" + text)
    except ValueError as error:
        raise InvalidInput(f"error parsing glob '{text}': {error}") from None


def type_rules(scope: Scope) -> tuple[Rule, ...]:
    """The last rule that matches a file decides, and `types_not` comes last."""
    selected = scope.types + ((scope.file_type,) if scope.file_type else ())
    if not (selected or scope.types_not or scope.type_add):
        return ()
    types = _defined(scope)
    rules = []
    for usual, names in ((INCLUDE, selected), (IGNORE, scope.types_not)):
        for name in names:
            verdict, name = (IGNORE, name[1:]) if name.startswith("!") else (usual, name)
            if name != "all" and name not in types:
                raise InvalidInput(f"unrecognized file type: {name}")
            globs = [glob for each in types.values() for glob in each] if name == "all" else types[name]
            rules += [Rule(_glob(glob), verdict) for glob in globs]
    return tuple(rules)
