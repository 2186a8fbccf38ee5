"""Rewrites what would hide symbols from a grammar. Every line keeps its number."""

import re

# Macros that no grammar can tell from names: `class EXPORTED Name {`, `int __init name(`,
# `f() GUARDED_BY(lock);`, and `__releases(lock)` under a signature.
_MACRO_NOISE = re.compile(
    rb" (?:(?:(?<=class )|(?<=struct ))[A-Z_][A-Z\d_]++(?:\([^()\n]*+\))?(?= \w++(?: final)?\s*+(?::[^:]|\{))"
    rb"|(?<=[\w*] )__[a-z_]++(?:\([\w, ]*+\))?(?=\s[\s*]*+[a-zA-Z_]\w*+\s*+[(*\w])"
    rb"|(?<=\) )[A-Z]++_[A-Z_]++(?=;| \{)"
    rb"|(?:(?<=\) )|(?<=_ )|(?<=  ))[A-Z]++_[A-Z_]++\([\w&>.*-]*+\)(?=;| \{))"
    rb"|(?<=\)\n)[ \t]*+__[a-z_]++\([^\n;{]*\)(?=\n)"
)
# The grammar would end a macro at its first comment.
_CONTINUED_LINE = re.compile(rb"/[*/][^\n]{0,400}\\\r?\n")
# A macro that wraps items, as `cfg_unix! {` and `pin_project! {` do. To the grammar they are only tokens.
_ITEM_MACRO = re.compile(
    rb"(?m)^[ \t]*+[\w:]++![ \t]*+\{(?=[ \t\r]*+\n\s*+(?:#!?\[|//[/!]|\w++! \{"
    rb"|(?:pub|use|mod|fn|async|unsafe|struct|enum|impl|trait|type|const|macro_rules)\b))"
)
# In an excerpt, an enum's methods have lost the list of constants that must end before them.
_ENUM_WITHOUT_CONSTANTS = re.compile(rb"enum\s[^{;]{1,300}+\{(?=\s*+(?:@\w++\s++)?[\w<>\[\]]++ [\w<])")


def without_c_macros(text: bytes) -> bytes:
    text = _MACRO_NOISE.sub(lambda noise: b" " * len(noise[0]), text)
    return _CONTINUED_LINE.sub(lambda line: line[0].replace(b"/", b" "), text)


def without_rust_macros(text: bytes) -> bytes:
    """An `extern` block holds any items, and is no symbol itself."""
    return _ITEM_MACRO.sub(b"extern {", text)


def with_java_enums_whole(text: bytes) -> bytes:
    return _ENUM_WITHOUT_CONSTANTS.sub(rb"\g<0>;", text)
