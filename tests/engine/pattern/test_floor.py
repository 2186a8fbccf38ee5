"""A search with a floor, which is how `-U` resumes."""

import random

import pytest

from support.patterns import random_options, random_pattern, random_text
from tgrepd_engine.pattern.engines.matcher import compile_pattern
from tgrepd_engine.pattern.engines.word_set import MIN_WORDS
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.search.multiline import MultilineScan
from tgrepd_protocol.errors import InvalidPattern
from tgrepd_protocol.search import SearchParams


@pytest.mark.parametrize("engine", ["default", "pcre2"])
def test_a_floor_acts_as_a_copy_of_the_rest(engine):
    compared = 0
    for seed in range(250):
        rng = random.Random(seed)
        pattern = random_pattern(rng, engine == "pcre2")
        params = SearchParams(pattern=pattern, multiline=True, engine=engine, **random_options(rng))
        try:
            matcher, other = compile_pattern(params), compile_pattern(params)
        except InvalidPattern:
            continue
        text = random_text(rng, invalid=engine == "default")[:60]
        for floor in range(len(text) + 1):
            found = other.find(text[floor:], 0, len(text) - floor, Job())
            expected = found and (floor + found[0], floor + found[1])
            assert matcher.find(text, floor, len(text), Job(), floor) == expected, (params, text, floor)
            compared += bool(found)
    assert compared > 3000


def test_many_fixed_strings_do_not_look_below_the_floor():
    words = tuple(f"w{number}" for number in range(MIN_WORDS))
    matcher = compile_pattern(SearchParams(pattern=None, extra_patterns=words, word_boundary=True))
    assert [matcher.find(b"aw7", 1, 3, Job(), floor) for floor in (0, 1)] == [None, (1, 3)]


@pytest.mark.parametrize("engine", ["default", "pcre2"])
@pytest.mark.parametrize("opening", ["^", r"\b", r"\A"])
def test_a_long_match_that_holds_only_where_the_last_one_ended(engine, opening):
    lines = "éab" + "~\n" * 100_000 + "z\n"
    params = SearchParams(pattern=rf"a|{opening}b[~\n]*z", multiline=True, engine=engine)
    scan = MultilineScan((lines + "-\n" * 100_000).encode(), compile_pattern(params), Job(), 9, b"\n")
    assert list(scan.matching()) == [(0, len(lines.encode()))]
