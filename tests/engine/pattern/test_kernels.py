"""The matching kernels, held to the Python matcher and to ripgrep. Their buffers border on guard pages."""

import random
import re

import pytest

from support.guard_pages import in_child
from support.matching import Kernels, kernel_answer
from support.patterns import (
    FUZZ_SCALE,
    CancelledAfter,
    our_answer,
    random_options,
    random_pattern,
    random_text,
    ripgrep_answer,
)
from tgrepd_engine.kernels.loader import compile_kernels
from tgrepd_engine.kernels.pattern.layout import MOST_STATES, ONLY_SEARCHER
from tgrepd_engine.pattern.engines.matcher import compile_pattern
from tgrepd_engine.runtime.job import Job, NotQuick
from tgrepd_protocol.errors import Cancelled
from tgrepd_protocol.search import SearchParams

SOURCE = """#ifdef CONFIG_SMP_DEBUG\t
static int größe(struct page *page, int n) { return mutex_lock(&page->lock) + 2024; } // Größe σ
\tmutex_lock_nested(a.b, foo.bar(baz)); xCONFIG_NO éCONFIG_NO

 \t
abababc aGVsbG8gd29ybGQgaGVsbG8gd29ybGQgaGVsbG8gd29ybGQgaGVsbG8gd29ybGQgaGVsbG8gd29ybGQ=
"""
CRLF, PCRE2 = {"crlf": True}, {"engine": "pcre2"}
EVERYDAY = [
    (r"\bCONFIG_\w+", {}),
    (r"\s+$", {}),
    (r"\w{70,}", {}),
    (r"\B", {}),
    (r"(\w+)\((.*?)\)", {}),
    (r"\w*lock", {}),
    ("(ab)+c", {}),
    (".{80,}", {}),
    ("größe", {"case_insensitive": True, "word_boundary": True}),
    (r"\p{Greek}|\d{4}", {}),
    ("NO$", CRLF),
    (r"^\s*$", CRLF),
    ("mutex_lock", CRLF),
    ("|".join(f"w{number}|page" for number in range(100)), {}),
    (r"ab(?!a)", PCRE2),
    (r"(?<=ifdef )\w+(?=\t)", PCRE2),
    (r"ifdef \K\w+", PCRE2),
]


@pytest.fixture(scope="module", autouse=True)
def compiled():
    compile_kernels()


def compare(params, text):
    if (expected := our_answer(params, text)) is not None:
        assert kernel_answer(Kernels(params), text) == expected, (params, text[:1000])


def any_pattern(rng, engine="default"):
    pattern, options = random_pattern(rng, pcre2=engine == "pcre2"), random_options(rng)
    params = SearchParams(pattern=pattern, replace="$1|$2<$0>", engine=engine, **options)
    return params, random_text(rng, line_end=rng.choice([b"\r\n", b"\r\n" if params.crlf else b"\n", b"\n"]))


def any_pcre2_pattern(rng):
    return any_pattern(rng, "pcre2")


def look_around(rng):
    def part(depth=0):
        if depth < 2 and rng.random() < 0.4:
            inside = "".join(part(depth + 1) for _ in range(rng.randint(1, 3)))
            return f"({rng.choice(['?=', '?!', '?:'])}{inside})"
        return rng.choice(["a", "b", ".", "a*", ".*?", "b|", "(?:ab)+", "(?<=a)", "(?<![ab]{2})", "$", r"\b"])

    pattern = part() + r"\K" * (rng.random() < 0.1) + part() + part()
    return SearchParams(pattern=pattern, replace="", **PCRE2), bytes(rng.choices(b"aabb \n", k=200))


def rows_of_steps(rng):
    """What arms say exactly, on lines that are longer than a vector."""
    steps = ["a", "ab", r"\w", r"\s", "[a-c]", "[a-z]", r"\d", ".", "[^a]", "(?:a|b )"]
    repeats = ["", "", "", "", "+", "*", "?", "{7}", "{9,}", "*?", "+?", "{0,3}?"]
    rows = [
        rng.choice(["", "", "^", r"\b"])
        + "".join(rng.choice(steps) + rng.choice(repeats) for _ in range(rng.randint(1, 3)))
        + rng.choice(["", "", "$", r"\b"])
        for _ in range(rng.choice([1, 1, 2]))
    ]
    params = SearchParams(pattern="|".join(rows), replace="", multiline=False, **random_options(rng))
    pieces = [b"a", b"b", b"1", b" ", b"-", b"\n", b"\r\n", b"\r", "é".encode()]
    return params, b"".join(
        rng.choices(pieces, [30, 30, 9, 9, 2, 2, 2, 0.5, rng.random() < 0.3], k=300)
    ) + b"a"


def long_line(rng):
    """The DFA reads it in several windows, whose edges may fall inside characters."""
    params, text = any_pattern(rng)
    pieces = [*text.replace(b"\r", b"").split(b"\n"), b"\x80", b"\xbf" * 5]
    filler = rng.choice(["a", "é", "😀"]).encode() * rng.randrange(500)
    return params, b"a" + b"".join(rng.choices([*pieces, filler], k=60)) + filler + pieces[0]


@pytest.mark.parametrize(
    ("generate", "count"),
    [(any_pattern, 200), (any_pcre2_pattern, 60), (look_around, 80), (rows_of_steps, 120), (long_line, 25)],
)
def test_lines_spans_and_replacements(generate, count):
    in_child(
        lambda: [compare(*generate(random.Random(seed))) for seed in range(count * FUZZ_SCALE)], seconds=0
    )


@pytest.mark.parametrize(("pattern", "options"), EVERYDAY, ids=lambda value: str(value)[:30])
def test_everyday_patterns_are_ripgreps_with_no_python_for_a_line(ripgrep, tmp_path, pattern, options):
    params = SearchParams(pattern=pattern, replace="<$0$1>" if "engine" in options else "$2|$1", **options)
    text = SOURCE.replace("\n", "\r\n" if params.crlf else "\n").encode(
        "ascii" if "engine" in options else "utf-8", "replace"
    )
    (tmp_path / "text").write_bytes(text)
    kernels = Kernels(params)
    for method in ("find", "matching_lines", "spans"):
        setattr(kernels.query.pattern.matcher, method, None)
    assert kernel_answer(kernels, text) == ripgrep_answer(ripgrep, params, tmp_path / "text") != {}


@pytest.mark.parametrize(
    "pattern", ["mutex_lock", r"\bCONFIG_[A-Z_]+", "page.*lock|ifdef", r"\b\w+_\w*\b", r"\w+\(.*?\)"]
)
def test_simple_patterns_build_no_dfa(pattern):
    kernels = Kernels(SearchParams(pattern=pattern, replace="<$0>"))
    kernels.query.pattern.nfa = None
    assert kernel_answer(kernels, SOURCE.encode("ascii", "replace"))


@pytest.mark.parametrize("pattern", [".{20}a", "(.{12})a(.*?)ba", "é.{15}a"])
def test_a_dfa_with_more_states_than_its_cache_holds(pattern):
    line = "".join(random.Random(1).choices("abé", [9, 9, 1], k=20_000)).encode()
    params = SearchParams(pattern=f"(?:{pattern})+?", replace="$2")
    assert Kernels(params).edits(line) == compile_pattern(params).replacements(
        line, 0, len(line), b"$2", Job()
    )


@pytest.mark.parametrize("length", [MOST_STATES - 10, MOST_STATES - 5, MOST_STATES])
def test_patterns_on_either_side_of_the_largest_nfa(length):
    word = bytes(random.Random(1).choices(b"cdefgh", k=length))
    kernels = Kernels(SearchParams(pattern=f"{word.decode()}(a|b)+", replace="$1"))
    assert kernel_answer(kernels, b"-%bab\n%b\n" % (word, word)) == {0: [(1, length + 3, b"b")]}


def test_more_kinds_of_byte_than_the_dfa_has_columns():
    words = [f"{chr(byte)}{chr(byte + 1)}" for byte in range(32, 126)]
    params = SearchParams(
        pattern=f"(?:{'|'.join(map(re.escape, words))})+\\B".replace("\\ ", " "), replace=""
    )
    compare(params, bytes(range(32, 127)) + b"\n" + bytes(range(126, 31, -1)))


def test_the_spans_of_a_hopeless_arm_take_linear_work():
    line = b"foo " * 50_000 + b"bar"
    job = Job()
    assert Kernels(SearchParams(pattern="foo.*needle|bar"), job).spans(line) == [(len(line) - 3, len(line))]
    assert job.spent < 2000 * len(line)


@pytest.mark.parametrize("pattern", ["a.*a.{90}[^ab]", "[^ab].{90}a.*a", r"(\w)\1.*-"])
def test_work_on_one_long_line_can_be_cancelled_and_is_not_quick(pattern):
    line = random.Random(1).randbytes(1 << 20).translate(b"ab" * 128) * 7
    for job, error in [(CancelledAfter(2), Cancelled), (Job(quick=True), NotQuick)]:
        with pytest.raises(error):
            Kernels(SearchParams(pattern=pattern, engine="auto"), job).spans(line)


@pytest.mark.parametrize(
    ("pattern", "options", "text", "expected"),
    [
        (r"a\nb", {"multiline": True}, b"a\nb\n", ONLY_SEARCHER),
        (r"ab\nc", {"multiline": True}, b"a\nc\n", []),
        (r"ab\nc", {"multiline": True, "invert_match": True}, b"a\nc\n", ONLY_SEARCHER),
        ("a", {"encoding": "latin1"}, b"\xe9\n", ONLY_SEARCHER),
        ("a", {"encoding": "latin1"}, b"b\na\n", [3]),
        (r"ab\sc", {"null_data": True}, b"ab\nc\n", ONLY_SEARCHER),
        ("a", {"word_boundary": True}, b"a\n\x80a\n", ONLY_SEARCHER),
    ],
)
def test_what_is_left_to_the_searcher(pattern, options, text, expected):
    assert Kernels(SearchParams(pattern=pattern, **options)).line_ends(text) == expected
