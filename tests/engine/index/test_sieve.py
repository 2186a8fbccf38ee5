"""The kernels against `Searcher`, which shares neither plan nor automaton with them."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.indexed import Indexed, places
from tgrepd_engine.kernels import layout as shared_layout
from tgrepd_engine.kernels.index import layout
from tgrepd_engine.runtime.job import Job, NotQuick
from tgrepd_engine.text.kinds import FIRST_READ
from tgrepd_protocol.errors import InvalidPattern

WORDS = [
    "ab",
    "abc",
    "Kab",
    "\u212aab",
    "ma\u017fk",
    "mask",
    "foo_bar",
    "é",
    "Éa",
    "привет",
    "x",
    "42",
    "٤",
    "a→b",
]
GAPS = [" ", " ", " ", "", "\t", "\n", "\n", "\n\n", "\r\n", "(", ";", "\udce9"]


def text(seed, words):
    rng = random.Random(seed)
    # Each stretch draws on a few words only, so that most blocks lack most trigrams.
    parts = []
    for _ in range(words // 200 + 1):
        few, gaps = rng.sample(WORDS, 2), rng.sample(GAPS[:-1] if rng.random() < 0.7 else GAPS, 5)
        parts += [rng.choice(few) + rng.choice(gaps) for _ in range(min(words, 200))]
    return "".join(parts).encode(errors="surrogateescape")


@pytest.fixture(scope="module", params=["cached", "uncached", "pending"])
def tree(request, tmp_path_factory):
    files = {f"d{seed % 3}/f{seed}": text(seed, 1 + seed % 7) for seed in range(30)}
    files |= {
        "long": text(99, 2500),
        "empty": b"",
        "binary": b"abc\nmask\0abc\n",
        "bom": b"\xef\xbb\xbfabc x\n",
    }
    files["utf16"] = "abc é\nmask\n".encode("utf-16")
    tree = Indexed(
        tmp_path_factory.mktemp("tree"), files, max_memory=1 if request.param == "uncached" else 1 << 30
    )
    return tree if request.param == "pending" else tree.settle()


SYNTAX = (
    r"a b k s . \w \W \s \d \b \B ^ $ \< \> [a-c] [^a] [é→] [k→] \p{Cyrillic} (?-u:\xe9) (?-u:\b) \( ; \n"
)
atoms = st.sampled_from([*WORDS, *SYNTAX.split(), " "])
patterns = st.recursive(
    atoms,
    lambda inner: st.one_of(
        st.lists(inner, min_size=2, max_size=4).map("".join),
        st.lists(inner, min_size=2, max_size=3).map(lambda arms: f"({'|'.join(arms)})"),
        st.tuples(inner, st.sampled_from(["?", "*", "+", "{2}", "{1,3}", "{2,}"])).map(
            lambda each: "(?:{}){}".format(*each)
        ),
    ),
    max_leaves=6,
)
options = st.lists(
    st.sampled_from(
        [
            *[
                (name, True)
                for name in ("case_insensitive", "word_boundary", "line_regexp", "invert_match", "count")
            ],
            *[(name, True) for name in ("multiline", "crlf", "text", "files_only", "files_without_match")],
            ("encoding", "latin1"),
            ("max_count", 2),
            ("before_context", 2),
            ("after_context", 3),
            ("max_results", 5),
        ]
    ),
    max_size=3,
).map(dict)


@settings(max_examples=200)
@given(patterns, options)
def test_the_index_answers_as_a_scan_does(tree, pattern, options):
    try:
        expected = tree.scan(pattern, **options)
    except InvalidPattern:
        return
    result = tree.search(pattern, **options)
    assert (result.matches, result.counts, result.total) == (
        expected.matches,
        expected.counts,
        expected.total,
    )


@pytest.fixture(scope="module")
def one_block_files(tmp_path_factory):
    return Indexed(
        tmp_path_factory.mktemp("blocks"), {f"f{seed}": text(seed, 4) for seed in range(60)}
    ).settle()


@settings(max_examples=300)
@given(patterns.filter(lambda pattern: r"\n" not in pattern), st.booleans())
def test_a_block_that_holds_a_match_is_a_candidate(one_block_files, pattern, ignore_case):
    for count in one_block_files.scan(
        pattern, case_insensitive=ignore_case, count=True, max_results=4
    ).counts:
        job = Job()
        one_block_files.search(pattern, job, case_insensitive=ignore_case, glob=(count.file,))
        assert (job.origin, job.candidates) == ("index", 1)


def test_the_index_narrows_a_search(tmp_path):
    files = {f"f{number}.txt": f"line {number}\n" * 2000 for number in range(20)}
    files["f7.txt"] += "a rare needle\n"
    job = Job()
    result = Indexed(tmp_path, files).settle().search("rare needle", job)
    assert (places(result), result.source, job.candidates) == ([("f7.txt", 2001)], "index", 1)


@pytest.mark.parametrize(
    "size", [layout.BLOCK_STEP, layout.LONGEST_BLOCK, FIRST_READ, 128 << 10, shared_layout.TEXT_BYTES]
)
def test_a_needle_at_the_end_of_a_file_just_over_a_threshold(tmp_path, size):
    lines = size // 64
    tree = Indexed(
        tmp_path, {"lines": (b"x" * 63 + b"\n") * lines + b"needle", "one": b"x" * size + b"needle"}
    )
    for _ in ("pending", "indexed"):
        assert [(each.file, each.count) for each in tree.search("needle", count=True).counts] == [
            ("lines", 1),
            ("one", 1),
        ]
        assert places(tree.search("needle", paths=("lines",))) == [("lines", lines + 1)]
        tree.settle()


def test_more_matching_lines_than_the_kernels_hold(tmp_path):
    tree = Indexed(tmp_path, {"many": b"abab\n" * 600_000}).settle()
    assert tree.search("(ab)+$", count=True).total == 600_000


@pytest.mark.parametrize(
    "pattern", [".{70,}", "^.{70}$", r"\b\w{64}\b", r"\w{40}x*$", r"^\s*\w{33}|y", "y?x{62}"]
)
def test_patterns_wider_than_most_lines(tmp_path, pattern):
    rng = random.Random(2)
    lines = [rng.choice(["", " ", "é "]) + "x" * width + rng.choice(["", "", ";"]) for width in range(80)] * 3
    rng.shuffle(lines)
    tree = Indexed(tmp_path, {"a": "\n".join(lines)}).settle()
    assert tree.search(pattern).matches == tree.scan(pattern).matches != []


def test_thousands_of_fixed_strings(tmp_path):
    tree = Indexed(
        tmp_path, {f"f{number}": f"a word{number}x here\nword\n" for number in range(0, 3000, 100)}
    ).settle()
    result = tree.search(
        "absent", extra_patterns=tuple(f"word{number}x" for number in range(2000)), fixed_string=True
    )
    assert (result.total, result.source) == (20, "index")


def test_a_file_that_changed_unannounced_is_not_read_by_block(tmp_path):
    tree = Indexed(tmp_path, {"a": "one\nneedle\n"}, max_memory=1).settle()
    tree.write("a", "zero\none\nneedle\n")
    assert places(tree.search("needle")) == [("a", 3)]


def test_a_quick_job_refuses_a_broad_search(tmp_path):
    tree = Indexed(tmp_path, {"big": "common\n" * 400_000, "small": "rare\n"}).settle()
    assert tree.search("rare", Job(quick=True)).total == 1
    with pytest.raises(NotQuick):
        tree.search("common", Job(quick=True))


def test_runs_of_confirmed_lines_end_where_they_should(tmp_path):
    tree = Indexed(tmp_path, {"a": ("ababc\n" * 9 + "abxc\n") * 3 + "ababc"}).settle()
    expected = [("a", line) for line in range(1, 32) if line % 10]
    assert places(tree.search("(ab)+c")) == places(tree.scan("(ab)+c")) == expected


def test_unindexed_binary_files_are_judged_as_ripgrep_would(tmp_path):
    tree = Indexed(tmp_path, {"early": b"x\nz\0", "later": b"x yz\n\0"})
    assert places(tree.search("x")) == [("early", 1)]
    assert places(tree.search("x", binary=True)) == [("early", 1), ("later", 1)]
