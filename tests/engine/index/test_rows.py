"""Rows that the kernels write, against those that a scan makes one by one with the regex engine."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.indexed import Indexed
from tgrepd_engine.kernels.output import layout
from tgrepd_engine.pattern.arms import arms_of
from tgrepd_engine.pattern.engines.matcher import compile_pattern
from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.search import SearchParams


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    rng = random.Random(1)
    letters = {
        "plain": "aaabbc  _1\n",
        "crlf": [*"aabc 1", "\r\n", "\r"],
        'q"\\\t\n': 'ab"\\\t\x01\x1f\x7f\n',
    }
    letters |= {"wide": "aabk é→\u212a\n", "ünï": "abc\n\n\n"}
    files = {
        f"d{copy}/{name}": "".join(rng.choices(choices, k=150))
        for copy in range(2)
        for name, choices in letters.items()
    }
    return Indexed(tmp_path_factory.mktemp("rows"), files).settle()


CHARACTERS = r"a a b c k 1 é . \w \W \s [ab] [^a] [bc] (?:a|b) (?:ab|a) (?:a|ab) (?:ab)"
characters = st.sampled_from(CHARACTERS.split())
counts = st.sampled_from(["", "", "", "", "?", "*", "+", "{2}", "{1,2}", "{2,}", "*?", "+?"])
rows = st.tuples(
    st.sampled_from(["", "", "", "^", r"\b"]),
    st.lists(st.tuples(characters, counts).map("".join), min_size=1, max_size=4).map("".join),
    st.sampled_from(["", "", "", "$", r"\b"]),
).map("".join)
options = st.fixed_dictionaries(
    {},
    optional={
        "max_results": st.integers(0, 40),
        "before_context": st.integers(0, 2),
        "after_context": st.integers(0, 2),
        "paths": st.sampled_from([("./d1",), ("d0/crlf", "d0/crlf"), ("d1/../d0/",), ("./d0/plain",)]),
    },
)
switches = st.sets(
    st.sampled_from(["case_insensitive", "word_boundary", "invert_match", "files_only"]), max_size=1
)


def essentials(result):
    return result.matches, result.total, result.truncated, result.cursor


@settings(max_examples=500)
@given(st.lists(rows, min_size=1, max_size=3).map("|".join), options, switches)
def test_rows_are_those_of_a_scan(tree, pattern, options, switches):
    options |= dict.fromkeys(switches, True)
    assert essentials(tree.search(pattern, **options)) == essentials(tree.scan(pattern, **options))


@pytest.mark.parametrize(
    ("pattern", "gives_spans"),
    [
        *[
            (each, True)
            for each in ("foo", "a|ab", "a.*b", "a.*?b", r"\bfoo\w+", r"(get|put)_\d{2}", "(?i)k", r"^\s*x")
        ],
        *[(each, False) for each in ("a.*?b.*c", r"\w*foo", "a*(b|ab)", "(ab)?c", "a*", "(ab)+")],
    ],
)
def test_which_patterns_need_no_regex_engine_for_spans(pattern, gives_spans):
    arms = arms_of(compile_pattern(SearchParams(pattern=pattern)).tree)
    assert all(arm.gives_spans for arm in arms) == gives_spans


@pytest.mark.parametrize("odd", [b"x" * layout.OUTPUT_BYTES + b"x", b"caf\xe9"])
@pytest.mark.parametrize("max_results", [1, 2, 3, None])
def test_context_goes_on_past_a_long_or_broken_line(tmp_path, odd, max_results):
    tree = Indexed(tmp_path, {"a": b"hit\nhit\n1\n%b\n2\n3\n4\nhit\n" % odd, "b": "hit\n"}).settle()
    options = {"after_context": 3, "before_context": 1, "max_results": max_results}
    assert essentials(tree.search("hit", **options)) == essentials(tree.scan("hit", **options))


def test_a_line_with_very_many_false_starts(tmp_path):
    tree = Indexed(tmp_path, {"a": "ab" + "a" * 60_000}).settle()
    assert tree.search("a.*b").matches[0].spans == [(0, 2)]


@pytest.mark.parametrize("context", [0, 2])
def test_lines_past_the_page_are_only_counted(tmp_path, context):
    lines = "".join(f"hit {number * 7919:x}\nmiss\n" for number in range(5000))
    tree = Indexed(tmp_path, {f"f{number}": lines for number in range(20)}).settle()
    for size in (1, 700, 5000, 5001):
        options = {"max_results": size, "after_context": context}
        assert essentials(tree.search("hit", **options)) == essentials(tree.scan("hit", **options))


def test_no_spans_are_sought_past_the_page(tmp_path):
    """With so many words, one of them too long for an arm, each line's spans cost a call to Python."""
    tree = Indexed(tmp_path, {f"f{number}": f"{number} hit\n" * 8 for number in range(2000)}).settle()
    words = ("z" * 70, *(f"absent{number:06}" for number in range(2000)))
    page, whole = Job(), Job()
    assert tree.search("hit", page, extra_patterns=words, max_results=1).total == 16_000
    tree.search("hit", whole, extra_patterns=words, max_results=None)
    assert page.spent < whole.spent / 10
