"""The languages that have symbols. A new one is a row here and a file in `queries/`."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from tgrepd_engine.symbols import long_strings, rewrites


class Language(NamedTuple):
    """`grammar` is a module and its function. Of `queries`, an earlier pattern wins a name."""

    suffixes: str
    grammar: str
    queries: str
    # What ends a block: a closing brace, the word `end`, or less indentation.
    blocks: Literal["braces", "end", "indentation"] = "braces"
    strings: long_strings.Finder = long_strings.none
    # What an excerpt needs before it to be parsed.
    preamble: bytes = b""
    # Whether a function may hold symbols of its own.
    nests: bool = True
    has_preprocessor: bool = False
    # What is done to a text before it is parsed.
    rewrite: Callable[[bytes], bytes] = bytes


# Its headings are found without a grammar.
MARKDOWN = Language("md markdown mdx", "", "")
LANGUAGES = (
    Language(
        "c",
        "tree_sitter_c.language",
        "c",
        nests=False,
        has_preprocessor=True,
        rewrite=rewrites.without_c_macros,
    ),
    # A header may be either language, and this grammar reads both.
    Language(
        "h cc cpp cxx c++ hh hpp hxx h++ ipp inl cu cuh",
        "tree_sitter_cpp.language",
        "cpp c",
        nests=False,
        has_preprocessor=True,
        rewrite=rewrites.without_c_macros,
    ),
    Language("cs", "tree_sitter_c_sharp.language", "c_sharp", strings=long_strings.RAW_TRIPLE_QUOTES),
    Language("go", "tree_sitter_go.language", "go", strings=long_strings.RAW_BACKTICKS, nests=False),
    Language(
        "java",
        "tree_sitter_java.language",
        "java",
        strings=long_strings.TRIPLE_QUOTES,
        rewrite=rewrites.with_java_enums_whole,
    ),
    Language(
        "js jsx mjs cjs",
        "tree_sitter_javascript.language",
        "ecmascript javascript",
        strings=long_strings.BACKTICKS,
    ),
    Language(
        "ts mts cts",
        "tree_sitter_typescript.language_typescript",
        "ecmascript typescript",
        strings=long_strings.BACKTICKS,
    ),
    Language(
        "tsx", "tree_sitter_typescript.language_tsx", "ecmascript typescript", strings=long_strings.BACKTICKS
    ),
    Language(
        "py pyi pyw", "tree_sitter_python.language", "python", "indentation", long_strings.TRIPLE_QUOTES
    ),
    Language("rs", "tree_sitter_rust.language", "rust", rewrite=rewrites.without_rust_macros),
    Language("rb rake gemspec", "tree_sitter_ruby.language", "ruby", "end", long_strings.RUBY),
    Language("php", "tree_sitter_php.language_php", "php", strings=long_strings.PHP, preamble=b"<?php "),
    Language("kt kts", "tree_sitter_kotlin.language", "kotlin", strings=long_strings.RAW_TRIPLE_QUOTES),
    Language("swift", "tree_sitter_swift.language", "swift", strings=long_strings.TRIPLE_QUOTES),
    Language("scala sc", "tree_sitter_scala.language", "scala", strings=long_strings.RAW_TRIPLE_QUOTES),
    Language("lua", "tree_sitter_lua.language", "lua", "end", long_strings.LUA),
    Language("sh bash", "tree_sitter_bash.language", "bash", strings=long_strings.SHELL),
    MARKDOWN,
)
_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes.split()}


def language_of(path: str) -> Language | None:
    _, dot, suffix = path.rpartition(".")
    return _BY_SUFFIX.get(suffix.lower()) if dot else None
