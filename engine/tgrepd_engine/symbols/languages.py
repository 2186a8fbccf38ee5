"""The languages that have symbols. A new one is a row here and a file in `queries/`."""

from typing import Literal, NamedTuple


class Language(NamedTuple):
    """`grammar` is a module and its function. Of `queries`, an earlier pattern wins a name."""

    suffixes: str
    grammar: str
    queries: str
    # What ends a block: a closing brace, the word `end`, or less indentation.
    blocks: Literal["braces", "end", "indentation"] = "braces"
    # What opens and closes a string that may run over lines.
    long_quote: bytes = b""
    # What an excerpt needs before it to be parsed.
    preamble: bytes = b""
    # Whether a function may hold symbols of its own.
    nests: bool = True
    has_macros: bool = False


TRIPLE, BACKTICK = b'"""', b"`"
# Its headings are found without a grammar.
MARKDOWN = Language("md markdown mdx", "", "")
LANGUAGES = (
    Language("c", "tree_sitter_c.language", "c", nests=False, has_macros=True),
    # A header may be either language, and this grammar reads both.
    Language(
        "h cc cpp cxx c++ hh hpp hxx h++ ipp inl cu cuh",
        "tree_sitter_cpp.language",
        "cpp c",
        nests=False,
        has_macros=True,
    ),
    Language("cs", "tree_sitter_c_sharp.language", "c_sharp", long_quote=TRIPLE),
    Language("go", "tree_sitter_go.language", "go", long_quote=BACKTICK, nests=False),
    Language("java", "tree_sitter_java.language", "java", long_quote=TRIPLE),
    Language(
        "js jsx mjs cjs", "tree_sitter_javascript.language", "ecmascript javascript", long_quote=BACKTICK
    ),
    Language(
        "ts mts cts",
        "tree_sitter_typescript.language_typescript",
        "ecmascript typescript",
        long_quote=BACKTICK,
    ),
    Language("tsx", "tree_sitter_typescript.language_tsx", "ecmascript typescript", long_quote=BACKTICK),
    Language("py pyi pyw", "tree_sitter_python.language", "python", "indentation", TRIPLE),
    Language("rs", "tree_sitter_rust.language", "rust"),
    Language("rb rake gemspec", "tree_sitter_ruby.language", "ruby", "end"),
    Language("php", "tree_sitter_php.language_php", "php", preamble=b"<?php "),
    Language("kt kts", "tree_sitter_kotlin.language", "kotlin", long_quote=TRIPLE),
    Language("swift", "tree_sitter_swift.language", "swift", long_quote=TRIPLE),
    Language("scala sc", "tree_sitter_scala.language", "scala", long_quote=TRIPLE),
    Language("lua", "tree_sitter_lua.language", "lua", "end"),
    Language("sh bash", "tree_sitter_bash.language", "bash"),
    MARKDOWN,
)
_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes.split()}


def language_of(path: str) -> Language | None:
    _, dot, suffix = path.rpartition(".")
    return _BY_SUFFIX.get(suffix.lower()) if dot else None
