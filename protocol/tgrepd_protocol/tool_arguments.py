"""Reads a tool's arguments as a model meant them, where that is certain.

Models are trained on other agents' tools, so they use those tools' names, quote numbers, and fill in
arguments that they do not want with blanks.
"""

import re
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from msgspec import DecodeError, Struct, inspect, json

from tgrepd_protocol.errors import InvalidInput
from tgrepd_protocol.search import parse_params

Arguments = TypeVar("Arguments", bound=Struct)

# Case, `_` and `-` do not count, but in a one-letter flag. An alias stands for the first of its names that
# the tool has, and a `!` before it turns its value round.
ALIASES = {
    "pattern": "patterns query regex regexp search search_term search_pattern substring_pattern -e",
    "path": "paths dir dirs directory directories dir_path file file_path filename folder root relative_path "
    "search_path search_directory target_directory target_file absolute_path",
    "include pattern": "glob globs glob_pattern include includes include_glob include_pattern file_glob "
    "file_pattern file_mask paths_include_glob -g",
    "exclude": "excludes exclude_glob exclude_pattern exclude_patterns exclude_dir exclude_dirs ignore "
    "paths_exclude_glob",
    "type": "types file_type -t",
    "case_insensitive": "ignore_case -i i !case_sensitive !match_case",
    "literal": "fixed_string fixed_strings -F !is_regex !is_regexp !use_regex",
    "multiline": "-U",
    "word": "word_regexp whole_word word_boundary -w",
    "invert": "invert_match -v",
    "follow": "follow_symlinks -L",
    "hidden": "include_hidden show_hidden dot",
    "ignored": "no_ignore include_ignored include_ignored_files !respect_git_ignore",
    "context": "context_lines -C C",
    "before": "before_context context_before context_lines_before lines_before -B B",
    "after": "after_context context_after context_lines_after lines_after -A A",
    "output_mode": "mode output",
    "max_results": "limit head_limit max_matches max_files total_max_matches",
    "max_per_file": "max_count max_matches_per_file -m",
    "cursor": "next_cursor page_token",
    "offset": "skip",
}
# Switches that choose an output mode.
MODE_SWITCHES = {"files": "files_only names_only files_with_matches -l", "counts": "count count_only -c"}
MODES = {
    "lines": "lines line content matches text",
    "files": "files file files_with_matches files_only paths names",
    "counts": "counts count",
}
# These ask for what the answer has anyway, or are remarks for the user.
NO_EFFECT = (
    "-n n line_number line_numbers -H -r -E -P -o match_per_line respect_gemini_ignore "
    "explanation description"
)
# Their blanks are part of them.
PATTERNS = ("pattern", "also", "without")
TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
NOTHING = ("", "null", "undefined", "None")


def _key(name: str) -> str:
    return name if len(name.lstrip("-")) == 1 else re.sub("[-_ ]", "", name).lower()


def _by_key(table: dict[str, str]) -> dict[str, str]:
    return {_key(word): meaning for meaning, words in table.items() for word in words.split()}


_SWITCHES, _MODES, _NO_EFFECT = _by_key(MODE_SWITCHES), _by_key(MODES), set(map(_key, NO_EFFECT.split()))


class _Fields:
    """The arguments of one tool: what each may hold, and every name that it answers to."""

    def __init__(self, kind: type[Struct]) -> None:
        info = inspect.type_info(kind)
        assert isinstance(info, inspect.StructType)
        self.types = {field.encode_name: _types(field.type) for field in info.fields}
        self.required = {field.encode_name for field in info.fields if field.required}
        self.listed = [
            field.encode_name
            for field in info.fields
            if "unlisted" not in (getattr(field.type, "extra_json_schema", None) or ())
        ]
        self.names: dict[str, tuple[str, bool]] = {}
        for meanings, aliases in ALIASES.items():
            if name := next((name for name in meanings.split() if name in self.types), None):
                self.names |= {_key(alias.lstrip("!")): (name, alias[0] == "!") for alias in aliases.split()}
        self.names |= {_key(name): (name, False) for name in self.types}


_fields_of = cache(_Fields)


def _types(node: inspect.Type) -> set[type]:
    if isinstance(node, inspect.Metadata):
        return _types(node.type)
    if isinstance(node, inspect.UnionType):
        return {kind for member in node.types for kind in _types(member)}
    return {type(node)}


def parse_arguments(values: object, kind: type[Arguments]) -> Arguments:
    return parse_params(as_meant(values, kind), kind)


def as_given(values: object, kind: type[Struct]) -> dict[str, Any]:
    """For a tool that is not tgrepd's, to which a blank may mean something."""
    arguments, fields = _object(values), _fields_of(kind)
    if unknown := [name for name in arguments if name not in fields.types]:
        raise _unknown(str(unknown[0]), fields)
    return arguments


def as_meant(values: object, kind: type[Struct]) -> dict[str, Any]:
    """The arguments under the tool's own names and in its own types, less those that are blank."""
    fields = _fields_of(kind)
    meant: dict[str, Any] = {}
    for given, sent in _object(_decoded(values, dict)).items():
        name, value = _argument(str(given), sent, fields)
        if value is None or meant.setdefault(name, value) == value:
            continue
        if inspect.ListType not in fields.types[name]:
            raise InvalidInput(f"{given!r} is another name for {name}, which was given another value")
        meant[name] = _as_list(meant[name]) + _as_list(value)
    return meant


def _object(values: object) -> dict[str, Any]:
    if not isinstance(values, dict):
        raise InvalidInput("the arguments must be an object")
    try:
        json.encode(values)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"the arguments are not valid JSON: {error}") from None
    return values


def _argument(given: str, sent: Any, fields: _Fields) -> tuple[str, Any]:
    key = "isregex" if given in ("regex", "regexp") and isinstance(sent, bool) else _key(given)
    if key in fields.names:
        name, is_opposite = fields.names[key]
        value = _value(name, sent, fields)
        # For some tools this one is a regular expression for lines.
        if key == "excludepattern" and isinstance(value, str) and not re.search(r"(?<![.\])])\*|/", value):
            raise InvalidInput(f"{given!r} is ambiguous; exclude takes globs of files to leave out")
        return name, (not value if is_opposite and isinstance(value, bool) else value)
    truth = TRUTH.get(str(sent).lower())
    if key in _SWITCHES and "output_mode" in fields.types and truth is not None:
        return "output_mode", _SWITCHES[key] if truth else None
    if key in _NO_EFFECT or sent in (None, "", []) or (key == "recursive" and truth):
        return given, None
    raise _unknown(given, fields)


def _unknown(name: str, fields: _Fields) -> InvalidInput:
    return InvalidInput(f"unknown argument {name[:100]!r}; this tool takes {', '.join(fields.listed)}")


def _value(name: str, sent: Any, fields: _Fields) -> Any:
    """None for a blank. What cannot be made sense of is left as it is, for validation to name."""
    types = fields.types[name]
    if inspect.ListType in types and inspect.StrType in types:
        sent = _decoded(sent, list[str])
    if isinstance(sent, list) and inspect.StrType in types:
        items = [item for item in (_text(name, item) for item in sent) if item is not None]
        if name == "pattern" and inspect.ListType not in types and all(isinstance(i, str) for i in items):
            return "|".join(items)
        return items[0] if len(items) == 1 else items or None
    if inspect.StrType in types:
        return sent if name in fields.required and isinstance(sent, str) else _text(name, sent)
    word = str(sent).strip()
    if word in NOTHING:
        return None
    if inspect.BoolType in types:
        return TRUTH.get(word.lower(), sent)
    if inspect.IntType in types and re.fullmatch(r"[-+]?\d{1,18}(\.0*)?", word):
        number = int(word.partition(".")[0])
        # Other tools say "no limit" so.
        return None if number <= 0 and name.startswith("max_") else number
    if name == "output_mode":
        if _key(word) not in _MODES:
            raise InvalidInput(f"output_mode cannot be {word[:100]!r}; it is one of {', '.join(MODES)}")
        return _MODES[_key(word)]
    return sent


def _text(name: str, sent: Any) -> Any:
    if type(sent) in (int, float):
        return str(sent)
    if isinstance(sent, str) and (not sent.strip() or (name not in PATTERNS and sent in NOTHING[:3])):
        return None
    return sent


def _decoded(sent: Any, kind: Any) -> Any:
    """A list or an object may come as its JSON text."""
    if isinstance(sent, str) and sent.lstrip().startswith(("[", "{")):
        with suppress(DecodeError, UnicodeError, RecursionError):
            return json.decode(sent, type=kind)
    return sent


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
