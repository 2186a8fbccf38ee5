import pytest

from tgrepd_engine.pattern.arms import arms_of
from tgrepd_engine.pattern.matcher import compile_pattern
from tgrepd_engine.pattern.plan import Plan
from tgrepd_protocol.search import SearchParams


def arms(pattern, **options):
    matcher = compile_pattern(SearchParams(pattern=pattern, **options))
    return arms_of(matcher.tree, multiline=matcher.multiline)


@pytest.mark.parametrize(
    ("pattern", "plan"),
    [
        ("needle", "'nee' 'eed' 'edl' 'dle'"),
        ("Ab_C", "'ab_' 'b_c'"),
        ("ab", "ALL"),
        ("", "ALL"),
        ("foo|barn", "'foo' OR 'bar' 'arn'"),
        ("foo|b", "'foo' OR ALL"),
        ("foo.*bar", "'foo' 'bar'"),
        ("(get|put)x", "'get' 'etx' OR 'put' 'utx'"),
        ("ab[cd]e", "('abc'|'abd') ('bce'|'bde')"),
        ("abc+def", "'abc' 'def'"),
        ("ab?cde", "'cde'"),
        ("(abc)?def", "'def' OR 'abc' 'bcd' 'cde' 'def'"),
        ("(abc)*def", "'def'"),
        ("x{3}y", "'xxx' 'xxy'"),
        (r"^\bfoo\w+$", "'foo'"),
        ("(?i)FOO", "'foo'"),
        ("(?i)rake", "('rak'|odd-case) ('ake'|odd-case)"),
        (r"\p{Greek}", "non-ascii"),
    ],
)
def test_plan(pattern, plan):
    assert str(Plan(arms(pattern))) == plan


def test_no_trigram_holds_a_line_end():
    assert str(Plan(arms(r"ab\ncdef", multiline=True))) == "'cde' 'def'"


@pytest.mark.parametrize(
    "pattern", ["foo", r"goto\s+\w+;", "a.*b|c", r"\bfoo\b", r"^\s*x$", r"\d{4}", "(?i)mask"]
)
def test_common_patterns_need_no_regex_engine(pattern):
    assert all(arm.exact for arm in arms(pattern))


@pytest.mark.parametrize("pattern", ["(ab)+c", r"a\bb", "x{100}", "y" * 100, r"\Bfoo"])
def test_what_an_arm_cannot_say_is_confirmed(pattern):
    assert not any(arm.exact for arm in arms(pattern))
