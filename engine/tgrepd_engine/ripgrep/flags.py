"""The flag table. Parsing, `--help`, the shell completions and the manual's list all come from it."""

from typing import Any

from tgrepd_engine.ripgrep.flag import Fields, Flag, option, repeated, setter, switch, toggle
from tgrepd_engine.ripgrep.hyperlinks import parse_link
from tgrepd_engine.ripgrep.options import PatternFile
from tgrepd_engine.ripgrep.values import (
    BYTE,
    COLOR_SPEC,
    COUNT,
    ENCODING,
    GLOB,
    PATH,
    PATTERN,
    SEPARATOR,
    SIZE,
    TEXT,
    TYPE,
    Value,
    choice,
    file_name,
    utf8,
)
from tgrepd_protocol.errors import InvalidInput

PATTERN_FILE = Value("PATH", lambda path: PatternFile(file_name(path)))
# One list holds -t and -T, because the last of them to match a file decides.
NEGATED_TYPE = Value("TYPE", lambda name: f"!{TYPE.parse(name)}")
PROGRAM = Value("PROGRAM", file_name)
LINK = Value("FORMAT", lambda text: parse_link(utf8(text)))
SORT_KEY = choice("KEY", "path", "modified", "accessed", "created", "none")
WHEN = choice("WHEN", "auto", "always", "ansi", "never")
ENGINE = choice("ENGINE", "default", "pcre2", "auto")
SCRIPT = choice("KIND", "complete-bash", "complete-zsh", "complete-fish")

IGNORE_SOURCES = [f"no_ignore_{source}" for source in ("dot", "exclude", "global", "parent", "vcs")]
NO_IGNORE = dict.fromkeys(IGNORE_SOURCES, True)
UNRESTRICTED_STEPS = (NO_IGNORE, {"hidden": True}, {"binary": True, "text": False})


def _case(names: str, help: str, *, insensitive: bool = False, smart: bool = False) -> Flag:
    return switch(names, help, case_insensitive=insensitive, smart_case=smart)


def _binary(names: str, help: str, *, text: bool) -> Flag:
    return Flag(names, help, setter(text=text, binary=not text), undo=setter(text=False, binary=False))


def _context(names: str, help: str, field: str) -> Flag:
    return Flag(names, help, lambda fields, count: fields.update({field: count, "passthru": False}), COUNT)


def _sort(names: str, help: str, *, reverse: bool) -> Flag:
    def apply(fields: Fields, key: str) -> None:
        fields.update(sort="path" if key == "none" else key, sort_reverse=reverse and key != "none")

    return Flag(names, help, apply, SORT_KEY)


def _passthru(fields: Fields, _: Any) -> None:
    for field in "before_context", "after_context", "context":
        fields.pop(field, None)
    fields["passthru"] = True


def _unrestricted(fields: Fields, _: Any) -> None:
    level = fields.get("unrestricted", 0)
    if level == len(UNRESTRICTED_STEPS):
        raise InvalidInput("it can be given at most three times")
    fields.update(UNRESTRICTED_STEPS[level], unrestricted=level + 1)


def _no_json(fields: Fields, _: Any) -> None:
    if fields.get("mode") == "json":
        fields["mode"] = "lines"


def _clear_type(fields: Fields, name: str) -> None:
    fields["type_add"] = [added for added in fields.get("type_add", ()) if not added.startswith(f"{name}:")]
    fields.setdefault("type_clear", []).append(name)


def _preprocessor(fields: Fields, program: str) -> None:
    fields.update(pre=program, search_zip=fields.get("search_zip", False) and not program)


def _generate(fields: Fields, kind: str) -> None:
    fields.update(mode="generate", shell=kind.removeprefix("complete-"))


# fmt: off
SECTIONS: dict[str, list[Flag]] = {
    "Patterns": [
        repeated("-e --regexp", PATTERN, "Search for this; repeat for several", "pattern_sources"),
        repeated("-f --file", PATTERN_FILE, "Read patterns, one a line; - is stdin", "pattern_sources"),
        toggle("-F --fixed-strings", "Take patterns as plain text", "fixed_string"),
        _case("-i --ignore-case", "Ignore case", insensitive=True),
        _case("-s --case-sensitive", "Mind case (the default)"),
        _case("-S --smart-case", "Ignore case unless the pattern has a capital", smart=True),
        switch("-w --word-regexp", "Match whole words", word_boundary=True, line_regexp=False),
        switch("-x --line-regexp", "Match whole lines", word_boundary=False, line_regexp=True),
        toggle("-v --invert-match", "Select the lines that do not match", "invert_match"),
        Flag("-U --multiline", "Let a match span lines", setter(multiline=True, stop_on_nonmatch=False),
             undo=setter(multiline=False)),
        toggle("--multiline-dotall", "With -U, let a dot match a line end", "multiline_dotall"),
        Flag("--crlf", "Take CRLF as a line end", setter(crlf=True, null_data=False),
             undo=setter(crlf=False)),
        switch("--null-data", "Take NUL as the line end, in files and output", null_data=True, crlf=False),
        toggle("--no-unicode", "Make classes and case folding ASCII", "no_unicode"),
        toggle("--no-pcre2-unicode", "An older name for --no-unicode", "no_unicode"),
        toggle("-P --pcre2", "Allow look-around and backreferences", "engine", "pcre2", "default"),
        option("--engine", ENGINE, "auto uses pcre2 only for patterns that need it", "engine"),
        toggle("--auto-hybrid-regex", "An older name for --engine auto", "engine", "auto", "default"),
        option("-m --max-count", COUNT, "Stop each file after this many matching lines", "max_count"),
        switch("--stop-on-nonmatch", "Stop each file at its first other line after a match",
               stop_on_nonmatch=True, multiline=False),
    ],
    "Files": [
        repeated("-g --glob", GLOB, "Search only these files, or with a leading ! skip them", "glob"),
        repeated("--iglob", GLOB, "Like --glob, ignoring case", "iglob"),
        toggle("--glob-case-insensitive", "Take every --glob as --iglob", "glob_case_insensitive"),
        repeated("-t --type", TYPE, "Search only files of this type", "types"),
        repeated("-T --type-not", NEGATED_TYPE, "Skip files of this type", "types"),
        repeated("--type-add", Value("NAME:GLOB", utf8), "Define or extend a type", "type_add"),
        Flag("--type-clear", "Forget the globs of a type", _clear_type, Value("TYPE", utf8)),
        toggle("-. --hidden", "Search hidden files and directories", "hidden"),
        Flag("-u --unrestricted", "Once --no-ignore, twice also --hidden, thrice also --binary",
             _unrestricted),
        Flag("--no-ignore", "Obey no ignore file but those of --ignore-file", setter(**NO_IGNORE),
             undo=setter(**dict.fromkeys(IGNORE_SOURCES, False))),
        toggle("--no-ignore-dot", "Do not obey .ignore and .rgignore", "no_ignore_dot"),
        toggle("--no-ignore-exclude", "Do not obey .git/info/exclude", "no_ignore_exclude"),
        toggle("--no-ignore-files", "Do not obey --ignore-file", "no_ignore_files"),
        toggle("--no-ignore-global", "Do not obey the global ignore file of git", "no_ignore_global"),
        toggle("--no-ignore-parent", "Do not obey ignore files in parent directories", "no_ignore_parent"),
        toggle("--no-ignore-vcs", "Do not obey any ignore file of git", "no_ignore_vcs"),
        toggle("--no-require-git", "Obey .gitignore outside a repository too", "no_require_git"),
        repeated("--ignore-file", PATH, "Obey this ignore file, below all others", "ignore_file"),
        toggle("--ignore-file-case-insensitive", "Ignore case in ignore files",
               "ignore_file_case_insensitive"),
        option("-d --max-depth --maxdepth", COUNT, "Descend at most this many directories", "max_depth"),
        option("--max-filesize", SIZE, "Skip larger files, such as 50K or 2M", "max_filesize",
               max_filesize=None),
        toggle("-L --follow", "Follow symbolic links", "follow"),
        toggle("--one-file-system", "Stay on the file system of each path", "one_file_system"),
        _binary("-a --text", "Search binary files as text", text=True),
        _binary("--binary", "Say which binary files match", text=False),
        toggle("--mmap", "Look for a NUL only near a file's start and in the lines shown", "mmap"),
        option("-E --encoding", ENCODING, "Decode files as this; none keeps even a BOM", "encoding",
               encoding="auto"),
        Flag("-z --search-zip", "Search inside compressed files", setter(search_zip=True, pre=""),
             undo=setter(search_zip=False)),
        Flag("--pre", "Search what this program prints of each file", _preprocessor, PROGRAM, setter(pre="")),
        repeated("--pre-glob", GLOB, "Run --pre only on these files", "pre_glob"),
    ],
    "What to print": [
        _context("-A --after-context", "Show this many lines after each match", "after_context"),
        _context("-B --before-context", "Show this many lines before each match", "before_context"),
        _context("-C --context", "Show this many lines on both sides", "context"),
        Flag("--passthru --passthrough", "Show every line", _passthru),
        switch("-o --only-matching", "Show only the matching parts", only_matching=True),
        option("-r --replace", TEXT, "Show this in place of each match; $1 is a group", "replace"),
        switch("-c --count", "Count the matching lines of each file", mode="count"),
        switch("--count-matches", "Count the matches of each file", mode="count-matches"),
        toggle("--include-zero", "Show counts of zero too", "include_zero"),
        switch("-l --files-with-matches", "List the files that match", mode="with-matches"),
        switch("--files-without-match", "List the files that do not match", mode="without-match"),
        switch("-q --quiet", "Print nothing, and stop at the first match", quiet=True),
        Flag("--json", "Print JSON Lines", setter(mode="json"), undo=_no_json),
        toggle("--stats", "Add totals, the plan, the candidates and the source", "stats"),
        _sort("--sort", "Order files by this; the default is path", reverse=False),
        _sort("--sortr", "Like --sort, in reverse", reverse=True),
        Flag("--sort-files", "An older name for --sort path", setter(sort="path", sort_reverse=False),
             undo=setter(sort="path", sort_reverse=False)),
        toggle("--no-messages", "Do not report unreadable files", "no_messages"),
        toggle("--no-ignore-messages", "Do not report bad lines in ignore files", "no_ignore_messages"),
    ],
    "How to print it": [
        switch("-n --line-number", "Show line numbers (the default on a terminal)", line_number=True),
        switch("-N --no-line-number", "Hide line numbers", line_number=False),
        switch("-H --with-filename", "Show paths, even for one file", with_filename=True),
        switch("-I --no-filename", "Hide paths", with_filename=False),
        toggle("-b --byte-offset", "Show the offset of each line in its file", "byte_offset"),
        toggle("--column", "Show the column of the first match, in bytes", "column"),
        switch("--vimgrep", "One path:line:column:text line for each match", vimgrep=True),
        toggle("--heading", "Group lines under their path (the default on a terminal)", "heading"),
        switch("-p --pretty", "Color, headings and line numbers, even in a pipe",
               color="always", heading=True, line_number=True),
        option("--color", WHEN, "When to use color", "color"),
        repeated("--colors", COLOR_SPEC, "Change a color, such as match:fg:blue or path:none", "colors"),
        option("--hyperlink-format", LINK, "In color, link paths: default, vscode, or a URL with {path}",
               "hyperlink"),
        option("--hostname-bin", PROGRAM, "A program that prints the {host} of a link", "hostname_bin"),
        toggle("--trim", "Drop the white space that starts a line", "trim"),
        switch("-0 --null", "End each path with a NUL byte", null=True),
        option("-M --max-columns", COUNT, "Omit lines longer than this many bytes", "max_columns"),
        toggle("--max-columns-preview", "Show the start of such lines", "max_columns_preview"),
        option("--context-separator", SEPARATOR, "The line between groups of context", "context_separator",
               context_separator=None),
        option("--field-context-separator", SEPARATOR, "What follows each field of a context line",
               "field_context_separator"),
        option("--field-match-separator", SEPARATOR, "What follows each field of a matching line",
               "field_match_separator"),
        option("--path-separator", BYTE, "Print this in place of the slashes of a path", "path_separator"),
        toggle("--line-buffered", "Write each line at once", "buffering", "line", None),
        toggle("--block-buffered", "Write in large pieces, even to a terminal", "buffering", "block", None),
    ],
    "Running": [
        switch("--no-index", "Walk and read the files in this process", no_index=True),
        option("--index-path", PATH, "Keep the index and log here, not in the cache directory", "index_path"),
        option("-j --threads", COUNT, "Use at most this many threads", "threads"),
        switch("--no-config", "Do not read the file that RIPGREP_CONFIG_PATH names", no_config=True),
        switch("--files", "List the files that would be searched", mode="files"),
        switch("--type-list", "List the file types and their globs", mode="types"),
        Flag("--generate", "Print a completion script", _generate, SCRIPT),
        switch("-h --help", "Print this help", about="help"),
        switch("-V --version", "Print the version", about="version"),
        switch("--pcre2-version", "Say what -P is built on", about="pcre2-version"),
    ],
    "Accepted for ripgrep's sake": [
        Flag("--dfa-size-limit", "No effect", setter(), SIZE),
        Flag("--regex-size-limit", "No effect: the limit on patterns is fixed", setter(), SIZE),
        Flag("--debug", "No effect: see --stats", setter()),
        Flag("--trace", "No effect", setter()),
    ],
}
# fmt: on

FLAGS = [flag for section in SECTIONS.values() for flag in section]
