"""A grep's search parameters: from the model's arguments, and the ripgrep flags that its host adds."""

from msgspec.structs import asdict, replace

from tgrepd_engine.files.types import definitions
from tgrepd_protocol.errors import InvalidInput
from tgrepd_protocol.search import Scope, SearchParams
from tgrepd_protocol.tools import GrepArguments, ToolParams, listed

# Flags may choose files and decide what matches. The answer's shape is the tool's own.
HOST_OPTIONS = {
    *Scope.__struct_fields__,
    *("case_insensitive", "smart_case", "fixed_string", "word_boundary", "line_regexp", "max_count"),
    *("multiline", "multiline_dotall", "crlf", "no_unicode", "engine", "text", "binary", "encoding"),
}
NO_OPTIONS = SearchParams()
# No line of an answer is shorter, so no page has room for more context than its bytes over this.
SHORTEST_LINE = 8
# Names of languages that are not names of ripgrep's types.
LANGUAGES = {"javascript": "js", "golang": "go", "c++": "cpp", "c#": "csharp", "shell": "sh", "bash": "sh"}


def search_params(arguments: GrepArguments, call: ToolParams) -> SearchParams:
    """All but the files, which are the target's."""
    host = _host_options(call.flags)
    before, after = (min(lines, call.budget.text_bytes // SHORTEST_LINE) for lines in arguments.lines_around)
    types, added = _types(listed(arguments.type), host)
    return replace(
        host,
        pattern=arguments.pattern,
        case_insensitive=arguments.case_insensitive or host.case_insensitive,
        fixed_string=arguments.literal or host.fixed_string,
        word_boundary=arguments.word or host.word_boundary,
        invert_match=arguments.invert,
        multiline=arguments.multiline or host.multiline,
        multiline_dotall=arguments.multiline or host.multiline_dotall,
        hidden=arguments.hidden or host.hidden,
        no_ignore=arguments.ignored or host.no_ignore,
        follow=arguments.follow or host.follow,
        encoding=arguments.encoding or host.encoding,
        max_count=arguments.max_per_file or host.max_count,
        also=tuple(listed(arguments.also)),
        without=tuple(listed(arguments.without)),
        # Enough on either side of a match for the preview, so that a huge line is never copied whole.
        max_line_bytes=2 * call.budget.line_bytes + 8,
        before_context=before,
        after_context=after,
        types=(*types, *host.types),
        type_add=(*host.type_add, *added),
    )


def _types(texts: list[str], host: SearchParams) -> tuple[list[str], list[str]]:
    """ripgrep's file types, and definitions for the names that it lacks, which are taken for extensions."""
    words = [word.lower().lstrip("*.") for text in texts for word in text.replace(",", " ").split()]
    names = [LANGUAGES.get(word, word) for word in words]
    known = definitions(host) if names else {}
    return names, [f"{name}:*.{name}" for name in names if name.isalnum() and name not in {*known, "all"}]


def _host_options(flags: tuple[str, ...]) -> SearchParams:
    if not flags:
        return NO_OPTIONS
    from tgrepd_engine.ripgrep.parse import parse

    defaults = asdict(parse(()))
    changed = {name: value for name, value in asdict(parse(flags)).items() if value != defaults[name]}
    # A count of -u, which has set its own options too.
    changed.pop("unrestricted", None)
    if refused := [name for name in changed if name == "paths" or name not in HOST_OPTIONS]:
        raise InvalidInput(f"the host's flags ({' '.join(flags)}) cannot set {refused[0]} for a tool")
    return SearchParams(**changed)
