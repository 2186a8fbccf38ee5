"""The matching kernels, held to the Python matcher, which `test_against_ripgrep` holds to ripgrep."""

import random

import pytest

from support.guard_pages import in_child
from support.matching import Kernels, kernel_answer
from support.patterns import FUZZ_SCALE, our_answer, random_options, random_pattern, random_text
from tgrepd_engine.kernels.loader import compile_kernels
from tgrepd_protocol.search import SearchParams


@pytest.fixture(scope="module", autouse=True)
def compiled():
    compile_kernels()


def check_generated(engine, seeds):
    for seed in seeds:
        rng = random.Random(seed)
        pattern, options = random_pattern(rng, pcre2=engine == "pcre2"), random_options(rng)
        params = SearchParams(pattern=pattern, replace="$1|$2<$0>", engine=engine, **options)
        text = random_text(rng, line_end=rng.choice([b"\r\n", b"\r\n" if params.crlf else b"\n", b"\n"]))
        if (expected := our_answer(params, text)) is not None:
            assert kernel_answer(Kernels(params), text) == expected, (seed, params)


@pytest.mark.parametrize(("engine", "count"), [("default", 500), ("pcre2", 100)])
def test_lines_spans_and_replacements(engine, count):
    in_child(check_generated, engine, range(count * FUZZ_SCALE))
