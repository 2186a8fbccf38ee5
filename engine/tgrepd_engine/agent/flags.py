"""The ripgrep flags that a host adds to every grep."""

from msgspec.structs import asdict

from tgrepd_protocol.errors import InvalidInput
from tgrepd_protocol.search import Scope, SearchParams

# Flags may choose files and decide what matches. The answer's shape is the tool's own.
HOST_OPTIONS = {
    *Scope.__struct_fields__,
    *("case_insensitive", "smart_case", "fixed_string", "word_boundary", "line_regexp", "max_count"),
    *("multiline", "multiline_dotall", "crlf", "no_unicode", "engine", "text", "binary", "encoding"),
}
NO_OPTIONS = SearchParams()


def host_options(flags: tuple[str, ...]) -> SearchParams:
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
