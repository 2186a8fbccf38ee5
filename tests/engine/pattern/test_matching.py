"""Lines, spans and replacements. The expected values are ripgrep's."""

import random

import pytest

from support.patterns import CancelledAfter
from tgrepd_engine.pattern.engines.matcher import compile_pattern
from tgrepd_engine.pattern.engines.word_set import MIN_WORDS
from tgrepd_engine.runtime.job import Job, NotQuick
from tgrepd_protocol.errors import Cancelled
from tgrepd_protocol.search import SearchParams

WORD = {"word_boundary": True}
FOLD = {"case_insensitive": True}


def compiled(pattern, **options):
    return compile_pattern(SearchParams(pattern=pattern, **options))


def marked(matcher, text: bytes) -> bytes:
    for start, end in reversed(matcher.spans(text, 0, len(text), Job())):
        text = b"%s<%s>%s" % (text[:start], text[start:end], text[end:])
    return text


@pytest.mark.parametrize(
    ("pattern", "options", "expected"),
    [
        ("aa", {}, "<aa><aa>a"),
        ("a|ab", {}, "<a>b"),
        ("a*", {}, "<>b<aa>b<>"),
        ("", {}, b"<>\xc3<>\xa9<>"),
        (".*a|.*b", {}, "<ab>"),
        ("(|a)*", {}, "<>a<>"),
        (r"\w+", {}, "<naïve_٣>-<日本>😀"),
        (r"\w+", {"no_unicode": True}, "<na>ï<ve>"),
        (r"\w", {}, "<\U00010d4a>\U00010940"),
        (r"\d\s", {}, "<٣\u2003>²  "),
        (r"[\p{Greek}&&\p{Lu}]", {}, "σ<Σ>S"),
        ("[[:alpha:]]+", {}, "<caf>é"),
        ("σ", FOLD, "<σ><ς><Σ>"),
        ("sk", FOLD, "<ſ\u212a> <SK>"),
        ("i", FOLD, "<I>İı"),
        ("ß", FOLD, "<ẞ>ss"),
        ("[^k]", FOLD, "K\u212a<a>"),
        (".", {}, b"<a>\xe9\xed\xa0\x80\xc0\x80<\xc3\xa9>"),
        ("(?-u:.)", {}, b"<\xe9><\xc3><\xa9>"),
        (r"\bfoo\b", {}, "éfoo <foo>—fooé"),
        (r"\bfoo\b", {}, b"\xe9<foo>"),
        (r"é\b.", {}, "éa <é >"),
        (r"\B", {}, "é<>é"),
        (r"\<.+?\>", {}, "<ab> <c>"),
        ("foo", WORD, b"\xe9foo <foo> foo_"),
        ("-2", WORD, "a-2 <-2>"),
        ("a|ab|-", WORD, "<ab> <-> b-"),
        (".+", {"line_regexp": True, "crlf": True}, "<ab>\r\n<c>"),
        (r"a\s+b", {"multiline": True}, "<a\n\nb>"),
        ("a.b", {"multiline": True, "multiline_dotall": True}, "<a\nb>"),
        (r"\Aa|a\z", {"multiline": True}, "<a>\na\n<a>"),
        pytest.param("a{1500,1600}", {}, f"<{'a' * 1600}>{'a' * 1400}", id="a count beyond RE2's"),
        pytest.param("(?:a{40}b){40}", {}, f"a<{('a' * 40 + 'b') * 40}>", id="nested counts"),
        pytest.param(r"\w{40}", {}, f"{'é' * 39}—<{'é' * 40}>", id="too many Unicode ranges"),
    ],
)
def test_spans(pattern, options, expected):
    expected = expected.encode() if isinstance(expected, str) else expected
    assert marked(compiled(pattern, **options), expected.translate(None, b"<>")) == expected


@pytest.mark.parametrize(
    ("pattern", "options", "text", "lines"),
    [
        ("", {}, b"a\n\nb", [b"a\n", b"\n", b"b"]),
        ("^$", {}, b"a\n\nb\n", [b"\n"]),
        ("$", {}, b"a\nb", [b"a\n", b"b"]),
        (r"a\s*b", {}, b"a\nb\na b\n", [b"a b\n"]),
        (r"\Ab\z", {}, b"a\nb\nbb\n", [b"b\n"]),
        ("^$", {"crlf": True}, b"a\r\n\r\nb\r\n", [b"\r\n"]),
        ("a$", {}, b"a\r\na\n", [b"a\n"]),
        (".*", WORD, b"a\n\x8f\xab\xb1\n", [b"a\n"]),
        (None, {}, b"a\n\n", []),
    ],
)
def test_lines(pattern, options, text, lines):
    found = compiled(pattern, **options).matching_lines(text, 0, len(text), Job())
    assert [text[start:end] for start, end in found] == lines


@pytest.mark.parametrize("pattern", [r"\bneedle$", "needle", r"(?:^|\s)needle\b", r"\b\w{6}\b"])
def test_lines_of_a_long_text_that_is_partly_ascii(pattern):
    lines = [
        b"needle\n" if at % 997 == 0 else "é\n".encode() if at == 5 else b"hay\n" for at in range(200_000)
    ]
    text = b"".join(lines)
    found = list(compiled(pattern).matching_lines(text, 7, len(text), Job()))
    assert [text[start:end] for start, end in found] == [b"needle\n"] * 200


def test_what_precedes_start_is_context_and_end_ends_the_text():
    assert compiled(r"\bb").find(b"ab", 1, 2, Job()) is None
    assert compiled(r"\bb").find("éb".encode(), 2, 3, Job()) is None
    assert compiled(r"a\b$").find(b"ab", 0, 1, Job()) == (0, 1)


@pytest.mark.parametrize(("pattern", "size"), [("needle", 1 << 19), ("n[a-e]{4000}|needle", 256)])
def test_a_match_across_the_edge_of_a_window(pattern, size):
    matcher = compiled(pattern)
    for at in range(size - 12, size + 3):
        text = b"-" * at + b"needle" + b"-" * 9000
        assert matcher.find(text, 0, len(text), Job()) == (at, at + 6)


@pytest.mark.parametrize(
    ("pattern", "template", "expected"),
    [
        (r"(\w+) (?<last>\w+)", b"${last}, $1", "wörld, hello"),
        ("(h)|(x)", b"[$2$0$$${1}a$1a$9$]", "[h$ha$]"),
        ("(l)+", b"${1", "${1"),
    ],
)
def test_replacements(pattern, template, expected):
    text = "hello wörld".encode()
    assert compiled(pattern).replacements(text, 0, len(text), template, Job())[0][2] == expected.encode()


@pytest.mark.parametrize("options", [{}, WORD, {"line_regexp": True}])
def test_many_fixed_strings_match_as_a_choice_does(options):
    rng = random.Random(5)
    words = ["".join(rng.choices("abé-", k=rng.randint(4, 7))) for _ in range(MIN_WORDS)]
    text = ("." * 250 + "".join(rng.choices("abé- \n", [4, 4, 4, 4, 1, 2], k=4000))).encode()
    expected = marked(compiled(f"({'|'.join(words)})", **options), text)
    assert marked(compiled(None, extra_patterns=tuple(words), fixed_string=True, **options), text) == expected
    assert expected.count(b"<") > 10


@pytest.mark.parametrize(
    ("pattern", "letter"), [("(a+)+b", "a"), (r"(é+\B)+\b-\b-", "é"), (r"(\w*)*\<-", "a")]
)
def test_nested_repeats_do_not_explode(pattern, letter):
    text = (letter * 3000 + "--").encode()
    assert compiled(pattern).find(text, 0, len(text), Job(60_000)) is None


@pytest.mark.parametrize(("pattern", "count"), [(r".*ab|\<(\b)+?", 601), (r".*#|(\b).", 1202)])
def test_a_hopeless_arm_is_not_followed_again_for_each_match(pattern, count):
    text = ("é " + "~~~~~~~~~~~word " * 600 + "~" * 9000).encode()
    spans = compiled(pattern).spans(text, 0, len(text), CancelledAfter(20_000))
    assert len(spans) == count


@pytest.mark.parametrize("pattern", [r"\>|.*aé|\W", r"(.*)*\bq|\W", r"(?s).*\Bq|~"])
def test_the_work_for_all_matches_grows_with_the_text(pattern):
    text = ("é" + "~" * 30_000).encode()
    spans = compiled(pattern, multiline=True).spans(text, 0, len(text), CancelledAfter(400))
    assert len(spans) == 30_000


@pytest.mark.parametrize("pattern", [".{0,90}(a|b).{0,90}", ".{0,90}(a|b).{0,90}c", r"é.*\b.*\bé\b\B"])
def test_work_on_one_long_line_can_be_cancelled_and_is_not_quick(pattern):
    text = "".join(random.Random(1).choices("abé ", k=300_000)).encode()
    with pytest.raises(Cancelled):
        compiled(pattern).spans(text, 0, len(text), CancelledAfter(5))
    with pytest.raises(NotQuick):
        compiled(pattern).spans(text, 0, len(text), Job(quick=True))
