import pytest

from tgrepd_engine.files.globs import Listing, judge, parse_rule
from tgrepd_protocol.errors import InvalidInput


def matches(line, path, is_directory=False):
    directory, slash, name = path.encode().rpartition(b"/")
    verdicts = {}
    judge([parse_rule(line)], directory + slash, Listing([b"other", name], [False, is_directory]), verdicts)
    return 1 in verdicts


@pytest.mark.parametrize(
    ("line", "matching", "others"),
    [
        ("*.c", ["a.c", "d/a.c", ".c"], ["a.cc", "a.c/b"]),
        ("/a", ["a"], ["d/a", "ab"]),
        ("d/*.c", ["d/a.c"], ["e/d/a.c", "d/e/a.c"]),
        ("d/**", ["d/a", "d/e/a"], ["d", "e/d/a"]),
        ("a/**/b", ["a/b", "a/x/y/b"], ["a/xb", "ab"]),
        ("**/b", ["b", "a/b"], ["ab"]),
        ("a**b", ["ab", "axb"], ["a/b"]),
        ("*.{c,h{,pp}}", ["a.c", "a.hpp"], ["a.h"]),
        ("{a/b,c}", ["a/b", "c"], ["x/c"]),
        ("[a-c]?", ["bx"], ["dx", "b"]),
        ("a[!b]c", ["axc", "a/c"], ["abc"]),
        ("[]-]", ["]", "-"], ["a"]),
        (r"\*\ ", ["* "], ["a ", "*"]),
        (r"\#é", ["#é"], ["é"]),
        ("*a" * 20 + "b", ["a" * 30 + "b"], ["b" + "a" * 100 + "cb"]),
    ],
)
def test_globs(line, matching, others):
    assert [path for path in matching + others if matches(line, path)] == matching


def test_a_final_slash_matches_directories_only():
    assert (matches("d/", "x/d", is_directory=True), matches("d/", "x/d")) == (True, False)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("[a", "unclosed character class"),
        ("{a", "unclosed alternate"),
        ("a}", "unopened"),
        ("[z-a]", "invalid range"),
    ],
)
def test_a_bad_glob_names_its_fault(line, cause):
    with pytest.raises(InvalidInput, match=cause):
        parse_rule(line)
