"""Generated patterns and texts, compared with ripgrep itself."""

import random
import subprocess

import pytest

from support.patterns import differences, random_pattern, random_syntax
from tgrepd_engine.pattern.engines.matcher import compile_pattern
from tgrepd_engine.pattern.syntax.ranges import merged
from tgrepd_protocol.search import SearchParams


@pytest.mark.parametrize("generate", [random_pattern, random_syntax])
def test_lines_spans_groups_and_refusals(ripgrep, tmp_path, generate):
    for seed in range(400):
        rng = random.Random(seed)
        assert differences(ripgrep, tmp_path, rng, generate(rng)) == []


def test_lines_with_pcre2(ripgrep, tmp_path):
    # Seed 46 meets a fault of PCRE2 10.45, whose `\w*` gives no combining mark back.
    for seed in range(50, 300):
        rng = random.Random(seed)
        assert differences(ripgrep, tmp_path, rng, random_pattern(rng, pcre2=True), pcre2=True) == []


def test_unicode_tables(ripgrep, tmp_path):
    points = [*range(0x80, 0xD800), *range(0xE000, 0x40000), *range(0xE0000, 0xE0200)]
    (tmp_path / "all").write_text("\n".join(map(chr, points)))
    for pattern in [r"\w", r"\d", r"\s", r"\p{Han}", r"(?i)\p{Lu}", r"(?i)[\x{100}-\x{2000}]"]:
        found = subprocess.check_output([ripgrep, "--no-config", pattern, tmp_path / "all"]).decode()
        expected = merged((ord(member), ord(member)) for member in found.replace("\n", ""))
        assert compile_pattern(SearchParams(pattern=pattern)).tree.wide == expected, pattern
