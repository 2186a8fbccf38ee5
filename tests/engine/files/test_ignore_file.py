"""Plain rules are looked up, and must say what the glob matcher would."""

from itertools import product

import pytest

from tgrepd_engine.files import globs
from tgrepd_engine.files.globs import IGNORE, Listing, judge, parse_rule
from tgrepd_engine.files.ignore_file import IgnoreFile

NAMES = [b"!", b"!a", b"#a", b"a", b"a ", b"a]", b"b", "\u00e9".encode()]


@pytest.mark.parametrize("is_directory", [False, True])
def test_plain_rules_agree_with_globs(is_directory):
    listing = Listing(NAMES, [is_directory] * len(NAMES))
    bodies = ["a", "b/a", "b//a", "#a", "!a", "a]", "\u00e9", "", "./a", "b/c/a"]
    for parts in product(["", "!"], ["", "/"], bodies, ["", "/", "//", " ", "/ ", "\t"]):
        lines = ["*", "a", "".join(parts)][len(parts[2]) % 3 :]
        rules = list(filter(None, (parse_rule(line, lenient=True) for line in lines)))
        for prefix in (b"", b"b/", b"b/c/"):
            expected, got = {}, {}
            judge(rules, prefix, listing, expected)
            IgnoreFile("\n".join(lines).encode(), False).judge(prefix, listing, got)
            assert got == expected, (lines, prefix)


def test_line_ends_and_bad_lines():
    rules, verdicts = IgnoreFile(b"\xef\xbb\xbfa\r\n{\r\n!b\r\nc\xff\nd", False), {}
    rules.judge(b"", Listing([b"a", b"b", b"d"], [False] * 3), verdicts)
    assert verdicts == {0: IGNORE, 1: globs.INCLUDE}
    assert [message[:15] for message in rules.messages] == ["line 2: error p", "line 4: stream "]


def test_many_plain_rules_make_no_glob(monkeypatch):
    monkeypatch.setattr(globs, "Glob", None)
    rules = IgnoreFile("".join(f"name{n}\n/dir/path{n}/\n" for n in range(25_000)).encode(), False)
    verdicts = {}
    rules.judge(
        b"dir/", Listing([b"name7", b"other", b"path8", b"path9"], [False, False, False, True]), verdicts
    )
    assert verdicts == {0: IGNORE, 3: IGNORE}
