"""What patterns mean as trees, and which are refused."""

import random
import subprocess
import sys
from contextlib import suppress

import pytest

from support.patterns import FUZZ_SCALE, random_options, random_syntax
from tgrepd_engine.pattern.engines.matcher import compile_pattern
from tgrepd_engine.pattern.syntax.charsets import bits
from tgrepd_engine.pattern.syntax.tree import Alternate, Capture, Chars, Concat, Edge, Literal, Look, Repeat
from tgrepd_engine.runtime.job import Job, NotQuick
from tgrepd_protocol.errors import InvalidPattern
from tgrepd_protocol.search import SearchParams

A, B = Literal(b"a"), Literal(b"b")


def compiled(pattern, **options):
    return compile_pattern(SearchParams(pattern=pattern, **options))


@pytest.mark.parametrize(
    ("pattern", "options", "tree"),
    [
        ("", {}, Literal(b"")),
        (None, {}, Alternate([])),
        (None, {"case_insensitive": True}, Alternate([])),
        (r"a\.b[c](?:d)\x65{1}", {}, Literal(b"a.bcde")),
        ("a.(", {"fixed_string": True}, Literal(b"a.(")),
        ("a", {"extra_patterns": ("b|a",)}, Alternate([A, B, A])),
        ("ab+?", {}, Concat([A, Repeat(B, 1, None, greedy=False)])),
        ("(?U)a{2,3}", {}, Repeat(A, 2, 3, greedy=False)),
        ("(?P<n>a)", {}, Capture(A, 1, "n")),
        ("(?x) a b # note\n", {}, Literal(b"ab")),
        ("k_1", {"case_insensitive": True}, Concat([Chars(bits("kK"), ((0x212A, 0x212A),)), Literal(b"_1")])),
        ("k", {"case_insensitive": True, "no_unicode": True}, Chars(bits("kK"))),
        ("\u212a", {"case_insensitive": True}, Chars(bits("kK"), ((0x212A, 0x212A),))),
        ("(?i)ı", {}, Literal("ı".encode())),
        ("a", {"smart_case": True}, Chars(bits("aA"))),
        ("aB", {"smart_case": True}, Literal(b"aB")),
        ("[a-e&&[^b]--d]", {}, Chars(bits("ace"))),
        (r"[a\n]", {}, A),
        (r"[a\n]", {"multiline": True}, Chars(bits("a\n"))),
        (r"[a\r]", {"crlf": True}, A),
        (r"a|\n", {}, Alternate([A])),
        (r"(?-u)\xE9", {}, Literal(b"\xe9")),
        (r"\x00", {"text": True}, Literal(b"\0")),
        ("a", {"word_boundary": True}, Concat([Look(Edge.WORD_START_HALF), A, Look(Edge.WORD_END_HALF)])),
        ("a", {"line_regexp": True, "crlf": True}, Concat([Look(Edge.CRLF_START), A, Look(Edge.CRLF_END)])),
    ],
)
def test_trees(pattern, options, tree):
    assert compiled(pattern, **options).tree == tree


@pytest.mark.parametrize(
    ("pattern", "underlined", "message"),
    [
        ("a)", ")", "unopened group"),
        ("[a", "[", "unclosed character class"),
        ("a|*", "*", "repetition operator missing expression"),
        ("(?i)+", "+", "repetition operator missing expression"),
        ("a{2,1}", "{2,1}", "the start must be <= the end"),
        ("a{,2}", ",", "expects a valid decimal"),
        ("a{2", "{2", "unclosed counted repetition"),
        ("a{99999999999}", "9999999999", "decimal literal invalid"),
        ("[z-a]", "z-a", "invalid character class range"),
        (r"[\w-z]", r"\w-z", "invalid range boundary"),
        (r"[\b]", r"\b", "invalid escape sequence found in character class"),
        (r"a\q", r"\q", "unrecognized escape sequence"),
        (r"(a)\1", r"\1", "backreferences are not supported"),
        ("a(?<=b)", "(?<=", "look-around"),
        ("(?z)", "z", "unrecognized flag"),
        ("(?ii)", "i", "duplicate flag"),
        ("(?i-)", "-", "dangling flag negation"),
        ("(?<n>a)(?<n>b)", "n", "duplicate capture group name"),
        (r"\x{D800}", r"\x{D800}", "not a Unicode scalar value"),
        (r"\p{Elvish}", r"\p{Elvish}", "Unicode property not found"),
        (r"\p{Age=6.0}", r"\p{Age=6.0}", "Age is not supported"),
        ("(?-u)[é]", "é", "Unicode not allowed here"),
        (r"\b{middle}", r"\b{middle}", "word boundary"),
    ],
)
def test_a_refusal_points_at_the_place(pattern, underlined, message):
    with pytest.raises(InvalidPattern, match=message) as refusal:
        compiled(pattern)
    _, shown, marker = str(refusal.value).split("\n")[:3]
    assert shown[marker.index("^") : len(marker)] == underlined


@pytest.mark.parametrize(
    ("pattern", "options", "message"),
    [
        (r"a\nb", {}, "-U"),
        ("a\nb", {"fixed_string": True}, "-U"),
        (r"[\r\n]", {"crlf": True}, "-U"),
        (r"a\r", {"crlf": True}, "-U"),
        (r"a\x00", {}, "--text"),
        (r"(?=a)", {}, "--pcre2"),
        ("(", {"engine": "auto"}, "neither engine"),
        ("\udcff", {}, "invalid UTF-8"),
        ("a{1000}{1000}", {}, "size limit"),
        pytest.param("a." * 250_001, {}, "500,000 characters", id="long"),
        pytest.param("a" * 16_000_001, {}, "16,000,000 characters", id="long fixed"),
        pytest.param(r"\pN" * 2001, {}, "2,000 Unicode classes", id="tables"),
        pytest.param("(" * 9999, {}, "nested", id="groups"),
        pytest.param("[" * 9999, {}, "nested", id="classes"),
        pytest.param("a" + "*" * 9999, {}, "nested", id="repeats"),
    ],
)
def test_other_refusals(pattern, options, message):
    with pytest.raises(InvalidPattern, match=message):
        compiled(pattern, **options)


@pytest.mark.parametrize(
    "pattern",
    ["(" * 248 + r"\bé" + ")" * 248, "(?:a|" * 120 + r"\bé" + ")" * 120, "[a" * 240 + r"\w" + "]" * 240],
    ids=["groups", "choices", "classes"],
)
def test_the_deepest_patterns_match(pattern):
    assert compiled(pattern).replacements("-é".encode(), 0, 3, b"$999", Job()) == [(1, 3, b"")]


@pytest.mark.parametrize(
    ("pattern", "is_multiline"),
    [("ab", False), ("a.b", False), (r"a\sb", True), (r"a\nb", True), ("^a", True), ("(?s).", True)],
)
def test_whole_files_are_needed_only_where_a_line_end_is_touched(pattern, is_multiline):
    assert compiled(pattern, multiline=True).multiline is is_multiline
    assert not compiled(pattern.replace(r"\n", "")).multiline


def test_everyday_patterns_load_no_engine_and_no_table():
    program = r"""
import sys
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.pattern.engines.matcher import SearchParams, compile_pattern
matchers = [
    compile_pattern(SearchParams(pattern=pattern, case_insensitive=True, word_boundary=True), Job(quick=True))
    for pattern in ["a.*b", "ask|bar", r"goto\s+[\w-]+;"]
]
print(sorted({"re2", "regex", "ahocorasick"} & set(sys.modules)))
print(matchers[2].find(b"goto out;", 0, 9, Job()), "regex" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program]) == b"[]\n(0, 9) False\n"


@pytest.mark.parametrize("pattern", [r"\p{Greek}", "(?i)é", "a|" * 2000], ids=["table", "folding", "long"])
def test_a_quick_job_does_not_read_a_slow_pattern(pattern):
    with pytest.raises(NotQuick):
        compile_pattern(SearchParams(pattern=pattern), Job(quick=True))


@pytest.mark.parametrize("engine", ["default", "pcre2"])
def test_any_text_is_refused_or_can_be_matched(engine):
    rng, text, accepted = random.Random(3), "a1 é\n".encode() + b"\xff", 0
    for _ in range(4000 * FUZZ_SCALE):
        with suppress(InvalidPattern):
            matcher = compiled(random_syntax(rng), engine=engine, **random_options(rng))
            assert all(0 <= start <= end <= len(text) for start, end in matcher.spans(text, 0, 7, Job()))
            accepted += 1
    assert 1000 < accepted / FUZZ_SCALE < 3500
