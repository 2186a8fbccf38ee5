import pytest

from support.indexed import Indexed
from tgrepd_engine.index.index import Index
from tgrepd_engine.kernels.loader import compile_kernels
from tgrepd_engine.pattern.arms import arms_of
from tgrepd_engine.pattern.engines.matcher import compile_pattern
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.search.query import Query
from tgrepd_protocol.search import SearchParams


def arms(pattern, **options):
    matcher = compile_pattern(SearchParams(pattern=pattern, **options))
    return arms_of(matcher.tree, multiline=matcher.multiline)


def plan_of(pattern, index=None, **options):
    compile_kernels()
    params = SearchParams(pattern=pattern, **options)
    return str(Query(compile_pattern(params), params, (index or Index()).row_weights, Job(quick=True)))


@pytest.mark.parametrize(
    ("pattern", "plan"),
    [
        ("needle", "'need' 'eedl' 'edle' 'nee' 'eed' 'edl' 'dle'"),
        ("Ab_C", "'ab_c' 'ab_' 'b_c'"),
        ("ab", "ALL"),
        ("", "ALL"),
        ("foo|bar", "'foo' OR 'bar'"),
        ("foo|b", "'foo' OR ALL"),
        ("foo.*bar", "'foo' 'bar'"),
        ("(ge|pu)t", "'get' OR 'put'"),
        ("ab[cd]e", "('abce'|'abde') ('abc'|'abd') ('bce'|'bde')"),
        ("abc+def", "'abc' 'def'"),
        ("ab?cde", "'cde'"),
        ("(ab)?cd", "ALL OR 'abcd' 'abc' 'bcd'"),
        ("(abc)*def", "'def'"),
        ("x{3}y", "'xxxy' 'xxx' 'xxy'"),
        (r"^\bfoo\w+$", "'foo'"),
        ("(?i)FOO", "'foo'"),
        ("(?i)kite", "('kite'|odd-case) ('kit'|odd-case) 'ite'"),
        (r"\p{Greek}", "non-ascii"),
    ],
)
def test_plan(pattern, plan):
    assert plan_of(pattern) == plan


@pytest.mark.parametrize(
    ("pattern", "plan"),
    [
        (r"(ab)\1", "'abab' 'aba' 'bab'"),
        (r"(^ab)c\1", "'abca' 'bcab' 'abc' 'bca' 'cab'"),
        (r"(ab)(?i)\1", "ALL"),
    ],
)
def test_a_backreference_is_planned_as_its_group(pattern, plan):
    assert plan_of(pattern, engine="pcre2") == plan


def test_under_another_encoding_only_grams_of_ascii_are_needed():
    assert plan_of("abc", encoding="gbk") == "'abc'"
    assert plan_of("abc日", encoding="gbk").endswith(" OR non-ascii 'abc'")


def test_the_rarest_grams_come_first(tmp_path):
    tree = Indexed(tmp_path, {f"f{size}": "abcde"[:size] + "\n" * 4 for size in (3, 4, 5)}).settle()
    index = tree.workspace.live.whole().index
    assert plan_of("abcde", index) == "'bcde' 'cde' 'abcd' 'bcd' 'abc'"


def test_no_trigram_holds_a_line_end():
    assert plan_of(r"ab\ncde", multiline=True) == "'cde'"


@pytest.mark.parametrize(
    "pattern", ["foo", r"goto\s+\w+;", "a.*b|c", r"\bfoo\b", r"^\s*x$", r"\d{4}", "(?i)mask"]
)
def test_common_patterns_need_no_regex_engine(pattern):
    assert all(arm.exact for arm in arms(pattern))


@pytest.mark.parametrize("pattern", ["(ab)+c", r"a\bb", "x{100}", "y" * 100, r"\Bfoo"])
def test_what_an_arm_cannot_say_is_confirmed(pattern):
    assert not any(arm.exact for arm in arms(pattern))


def test_a_multiline_pattern_is_sought_by_its_first_line():
    first_line, whole = arms(r"abc\s+de", multiline=True)
    assert (len(first_line.steps), len(whole.steps)) == (len("abc $"), len("abc de"))
