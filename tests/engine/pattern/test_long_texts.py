"""On a long text the Python engines work in pieces, so that a job can stop them. The answers are the same."""

import random
import subprocess
import sys
import tracemalloc

import pytest

from support.patterns import FUZZ_SCALE, CancelledAfter, random_options, random_pattern, random_text
from tgrepd_engine.pattern.engines import backtracking, regex_matcher, tracer
from tgrepd_engine.pattern.engines.matcher import compile_pattern
from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.errors import Cancelled, InvalidPattern
from tgrepd_protocol.search import SearchParams

EVERY_TEXT_IS_LONG = [
    (regex_matcher, "_SHORT_TEXT", 0),
    (regex_matcher, "_LONG_PIECE", 0),
    (regex_matcher, "_FEW_CLASSES", -1),
    (regex_matcher, "_MOST_UNINTERRUPTED_WORK", 0),
    (tracer, "_PIECE", 5),
    (backtracking, "FIRST_TIMEOUT_SECONDS", 0),
    (backtracking, "_STRIDE", 2),
]


def answers(params, text):
    matcher, job = compile_pattern(params), Job()
    starts = [
        matcher.find(text, floor, len(text), job, floor)
        for floor in range(0, len(text), 7)
        if text[floor] < 0x80
    ]
    lines = None if matcher.multiline else list(matcher.matching_lines(text, 0, len(text), job))
    return starts, lines, matcher.replacements(text, 0, len(text), b"$1", job)


@pytest.mark.parametrize("engine", ["default", "pcre2"])
def test_pieces_give_the_same_answers(engine):
    for seed in range(80 * FUZZ_SCALE):
        rng = random.Random(seed)
        pattern = random_pattern(rng, engine == "pcre2") + rng.choice(["", ".*", ".+?a"])
        params = SearchParams(pattern=pattern, engine=engine, multiline=seed % 2, **random_options(rng))
        text = random_text(rng, invalid=engine == "default", line_end=rng.choice([b"\n", b""])) + b"a"
        try:
            expected = answers(params, text)
        except InvalidPattern:
            continue
        with pytest.MonkeyPatch.context() as patch:
            for setting in EVERY_TEXT_IS_LONG:
                patch.setattr(*setting)
            assert answers(params, text) == expected, (params, text)


@pytest.mark.parametrize("multiline", [False, True])
def test_a_pattern_without_a_small_dfa_can_be_cancelled_in_little_memory(multiline):
    line = random.Random(1).randbytes(1 << 20).translate(b"ab" * 128) * 8
    matcher = compile_pattern(SearchParams(pattern="a.*a.{90}[^ab]", multiline=multiline))
    tracemalloc.start()
    try:
        with pytest.raises(Cancelled):
            list(matcher.matching_lines(line, 0, len(line), CancelledAfter(50)))
        assert tracemalloc.get_traced_memory()[1] < len(line) / 4
    finally:
        tracemalloc.stop()


def test_plain_text_imports_no_parser_and_no_other_engine():
    program = """
import sys
from tgrepd_engine.pattern.engines.matcher import SearchParams, compile_pattern
compile_pattern(SearchParams(pattern="needle"))
print(*sys.modules)
"""
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    ours = {name.rpartition(".")[2] for name in imported if name.startswith("tgrepd_engine.pattern.")}
    assert ours == {"engines", "syntax", "matcher", "base", "template", "dialect", "measure", "tree"}
