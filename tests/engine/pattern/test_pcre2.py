"""`-P` and `--engine auto`. The expected values are PCRE2's."""

import random

import pytest

from tgrepd_engine.pattern.engines import backtracking
from tgrepd_engine.pattern.engines.matcher import compile_pattern
from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.errors import InvalidPattern, TimedOut
from tgrepd_protocol.search import SearchParams

EXPLOSIVE = r"^(a|aa)+\1(?=c)"


def compiled(pattern, engine="pcre2", **options):
    return compile_pattern(SearchParams(pattern=pattern, engine=engine, **options))


@pytest.mark.parametrize(
    ("pattern", "options", "text", "found"),
    [
        (r"\w+(?=\()", {}, "é f(x) gé(", ["f", "gé"]),
        (r"(?<!é)a\d", {}, "éa1 a2", ["a2"]),
        (r"(\w)\1", {}, "abéécc", ["éé", "cc"]),
        (r"(?<q>.)\k<q>\g{-1}(?P=q)", {"case_insensitive": True}, "xéÉéÉ", ["éÉéÉ"]),
        (r"key=\K\w+", {}, "é key=vé", ["vé"]),
        (r"(?>a+)a|b++b|c", {}, "aabbc", ["c"]),
        (r"\Qa.b\E+", {}, "axb a.bb", ["a.bb"]),
        (r"\h+", {}, "a \t\xa0b", [" \t\xa0"]),
        (r"a\Rb", {"multiline": True}, "a\r\nb", ["a\r\nb"]),
        (r"a\Z", {"multiline": True}, "a\na\n", ["a"]),
        (r"a{,2}b{x}(?#note)\<", {}, "aaab{x}<", ["aab{x}<"]),
        (r"[[:alpha:]&&]+", {}, "é&1", ["é&"]),
        (r"\101\cI\e", {}, "A\t\x1b", ["A\t\x1b"]),
        (".*a|.*b", {}, "ab", ["a", "b"]),
        ("x", {"word_boundary": True}, "x² x", ["x"]),
        ("é+", {"no_unicode": True}, "éé", ["é", "é"]),
        ("a(?=b)", {"engine": "auto"}, "ac ab", ["a"]),
        (r"\<a", {"engine": "auto"}, "<a", ["a"]),
    ],
)
def test_matches(pattern, options, text, found):
    data = text.encode()
    spans = compiled(pattern, **options).spans(data, 0, len(data), Job())
    assert [data[start:end].decode() for start, end in spans] == found


@pytest.mark.parametrize(
    ("pattern", "lines"),
    [(r"a(?!\s)", [(0, 2)]), (r"a\nb", []), (r"(?<!\s)b", [(2, 4)]), (r"(?<=a) ", [(4, 8)])],
)
def test_look_around_stays_within_a_line(pattern, lines):
    assert list(compiled(pattern).matching_lines(b"a\nb\n\xe9a \n", 0, 8, Job())) == lines


@pytest.mark.parametrize(
    "pattern", [r"\b(\w+) \1\b", r"(\w)\s\1\z", r"\A(a)(?!\s*b)\1?", r"(?<!\s)(b)[^a]\1", r"^(a?)\1$"]
)
def test_many_false_leads_are_passed_in_few_calls(pattern, monkeypatch):
    lines = random.Random(1).choices(
        [b"a b\n", b"b a\n", b"a a\n", b"b b\n", b"\n"], [99, 99, 1, 1, 1], k=3000
    )
    matcher, text = compiled(pattern), b"".join(lines)
    expected = [line for line in lines if matcher.find(line[:-1], 0, len(line) - 1, Job())]
    calls, find = [], matcher.find
    monkeypatch.setattr(matcher, "find", lambda *arguments: calls.append(1) or find(*arguments))
    assert [text[start:end] for start, end in matcher.matching_lines(text, 0, len(text), Job())] == expected
    assert 0 < len(calls) < 3 * len(expected) + 9


def test_groups_in_a_replacement():
    text = "é=1 b=2".encode()
    replaced = compiled(r"(?<name>\w)=\K(\d)").replacements(text, 0, len(text), b"$2$name", Job())
    assert replaced == [(3, 4, "1é".encode()), (7, 8, b"2b")]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("a(*SKIP)", "verbs"),
        ("(a)(?(1)b)", "conditional"),
        (r"\((?R)?\)", "recursion"),
        ("(?|a)", "branch reset"),
        (r"\X", r"\\X"),
        (r"\G", r"\\G"),
        ("(?<=a+)b", "lookbehind"),
        (r"(?=a\K)", "look-around"),
        (r"\2(a)(b)", "backreference"),
        ("a**", "repetition"),
    ],
)
def test_refusals_name_the_feature(pattern, message):
    with pytest.raises(InvalidPattern, match=message):
        compiled(pattern)


def test_runaway_backtracking_ends_at_the_deadline():
    with pytest.raises(TimedOut, match="deadline"):
        compiled(EXPLOSIVE).find(b"a" * 200, 0, 200, Job(200))


def test_runaway_backtracking_ends_without_a_deadline(monkeypatch):
    monkeypatch.setattr(backtracking, "MAX_OVERRUN_SECONDS", 0.2)
    with pytest.raises(TimedOut, match="backtracks too much"):
        compiled(EXPLOSIVE).find(b"a" * 200, 0, 200, Job())
