"""Generated patterns and texts, compared with ripgrep itself."""

import random
import subprocess

import pytest

from support.patterns import FUZZ_SCALE, differences, random_pattern, random_syntax, random_text
from tgrepd_engine.pattern.engines.matcher import compile_pattern
from tgrepd_engine.pattern.syntax.ranges import merged
from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.errors import InvalidPattern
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


@pytest.mark.parametrize("engine", ["default", "pcre2"])
def test_lines_that_end_in_nul(ripgrep, tmp_path, engine):
    refused = [r"a\x00", r"[\x00]", r"a|\x00", r"a\nb", r"a\s+b", r"(?s)a.b"]
    for seed in range(50, 50 + 120 * FUZZ_SCALE):
        rng = random.Random(seed)
        pattern = refused.pop() if refused else random_pattern(rng, pcre2=engine == "pcre2")
        # With these, what ripgrep finds depends on which literals its regex library picks out.
        if engine == "default" and any(anchor in pattern for anchor in (r"\A", r"\z", "(?-m:^)")):
            continue
        records = [random_text(rng, invalid=engine == "default")[: rng.randrange(12)] for _ in range(30)]
        if engine == "pcre2":
            records = [record.decode(errors="ignore").encode() for record in records]
        (tmp_path / "text").write_bytes(text := b"\0".join(records))
        flags = ["--no-config", "--null-data", "-b", "-Enone", f"--engine={engine}", f"--regexp={pattern}"]
        theirs = subprocess.run([ripgrep, *flags, tmp_path / "text"], capture_output=True)
        try:
            matcher = compile_pattern(SearchParams(pattern=pattern, null_data=True, engine=engine))
        except InvalidPattern:
            assert theirs.returncode == 2 or r"\1" in pattern, pattern
            continue
        starts = [start for start, _ in matcher.matching_lines(text, 0, len(text), Job())]
        assert theirs.returncode != 2, pattern
        assert starts == [int(line.partition(b":")[0]) for line in theirs.stdout.split(b"\0")[:-1]], pattern
