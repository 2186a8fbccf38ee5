"""Searches of whole files in the kernels, by `-U` and `--null-data`, against the searcher."""

import random
import shlex
import subprocess
from functools import partial

import pytest

from support.guard_pages import guarded, in_child
from support.indexed import Indexed, filler, same_by_every_way
from support.patterns import FUZZ_SCALE, random_pattern, random_text
from tgrepd_engine.kernels.index.layout import LONGEST_BLOCK
from tgrepd_engine.kernels.layout import TEXT_BYTES
from tgrepd_engine.kernels.search.layout import LONG_LINE
from tgrepd_engine.runtime.job import Job, NotQuick
from tgrepd_engine.search import batch
from tgrepd_engine.search.batch import Batch
from tgrepd_engine.search.searcher import Searcher

pytestmark = pytest.mark.usefixtures("scans_use_the_searcher")

STEPS = ["a", "b", "ab", r"\n", r"\n", r"\s", r"\w", ".", "[^a]", r"[\s\S]", "(a|b\\n)", r"\r?\n", "é"]
REPEATS = ["", "", "", "", "+", "*", "?", "*?", "+?", "{2}", "{0,3}?", "{130,}"]
EDGES = ["", "", "", "^", "$", r"\b", r"\B"]
OUTPUTS = ["-n", "-nb", "-c", "--count-matches", "-l", "--json", "-o", "--vimgrep", "-r '<$0|$1>'", "-p"]
FLAGS = ["-v", "-C1", "-A2", "-B3", "-m2", "-w", "-i", "--crlf", "-P", "-a", "-Elatin1", "--include-zero"]


def random_command(rng):
    row = "".join(
        rng.choice(STEPS) + rng.choice(REPEATS) + rng.choice(EDGES) * (rng.random() < 0.15)
        for _ in range(rng.randint(1, 4))
    )
    pattern = rng.choice(EDGES) + row + rng.choice(EDGES)
    if rng.random() < 0.25:
        pattern = rng.choice([f"{pattern}|", ""]) + random_pattern(rng) + rng.choice(["", r"\n", r"\s+a"])
    flags = [flag for flag in FLAGS if rng.random() < 0.1]
    mode = rng.choices(["-U", "--null-data", "-U --null-data", "--passthru"], [14, 4, 1, 2])[0]
    return " ".join([mode, rng.choice(OUTPUTS), *flags, "-e", shlex.quote(pattern)])


@pytest.mark.parametrize("seed", range(3 * FUZZ_SCALE))
def test_generated_commands(tmp_path, seed):
    rng = random.Random(seed)
    pieces = [b"a", b"b", b" ", b"\n", b"\r\n", "é".encode(), b"\x80"]
    files = {"unicode": random_text(rng), "empty": b"", "marked": b"\xef\xbb\xbfab\na", "nul": b"ab\n\0a b\0"}
    for number in range(6):
        weights = [9, 9, 3, 5, number % 2, number > 3, number == 5]
        files[f"f{number}"] = b"".join(rng.choices(pieces, weights, k=rng.choice([9, 300, 2500])))
    same_by_every_way(Indexed(tmp_path, files), [random_command(rng) for _ in range(60)])


@pytest.mark.parametrize(
    "pattern", [r"\n\n", r"struct \w+ \{[\s\S]*?size;", r"^\s*(int|long) \w+;\n\}", r"(\w+;\s+\w+ )+size"]
)
@pytest.mark.parametrize("options", [{}, {"files_only": True}, {"after_context": 1}, {"max_results": 3}])
def test_everyday_patterns_need_no_searcher(tmp_path, monkeypatch, pattern, options):
    source = "// Größe\n\nstruct page {\n\tint flags;\n\tlong size;\n};\n"
    tree = Indexed(tmp_path, {f"{count}.c": source * count for count in range(1, 4)})
    expected = tree.scan(pattern, multiline=True, **options)
    assert len(expected.matches) >= 3
    monkeypatch.delattr(Searcher, "search_file")
    for each in (tree, tree.settle()):
        result = each.search(pattern, multiline=True, **options)
        assert (result.matches, result.total) == (expected.matches, expected.total)


@pytest.mark.parametrize("side", ["start", "end"])
def test_generated_commands_stay_within_their_buffers(tmp_path, monkeypatch, side):
    rng = random.Random(0)
    tree = Indexed(tmp_path, {"a": b"\n", "b": b"a\n\nb", "c": random_text(rng) * 9}).settle()
    monkeypatch.setattr(Batch, "_idle", [])
    monkeypatch.setattr(batch, "allocate", partial(guarded, at=side))
    commands = [r"-U '\n'", *(random_command(rng) for _ in range(60 * FUZZ_SCALE))]
    in_child(same_by_every_way, tree, [f"-j1 {command}" for command in commands])


@pytest.mark.parametrize("mode", ["-U", "--null-data"])
@pytest.mark.parametrize("question", [r"'a\n(?!^)'", r"-v 'a\n^'"])
def test_under_pcre2_no_line_starts_after_the_last_line_end(tmp_path, ripgrep, mode, question):
    tree, command = Indexed(tmp_path, {"a": b"a\n", "b": b"a\nb"}), f"{mode} -P --sort=path -l {question}"
    (answer,) = same_by_every_way(tree, [command])
    assert answer.output == subprocess.check_output([ripgrep, *shlex.split(command), "a", "b"], cwd=tmp_path)


def test_files_of_many_pieces_and_one_too_large_to_hold(tmp_path):
    match, text = b"open(\n  close\n", filler(LONG_LINE)
    files = {
        "long": text + match + text,
        "nul": match + text + b"\0",
        "marked": b"\xef\xbb\xbf" + text + match,
    }
    files["huge"] = text * (TEXT_BYTES // LONG_LINE) + match
    listed, _ = same_by_every_way(Indexed(tmp_path, files), [r"-Unb -B1 'n\(\s+c'", r"-Uc 'open\W+close'"])
    assert listed.output.count(b"close") == len(files)


def test_a_large_file_is_not_loaded_by_a_quick_job(tmp_path):
    tree = Indexed(tmp_path, {"small": b"zqx\nend\n", "large": b"zqx\n" + filler(12 << 20)}).settle()
    assert tree.search(r"zqx\n\w", Job(quick=True), multiline=True, glob=("small",)).total == 2
    with pytest.raises(NotQuick):
        tree.search(r"zqx\n\w", Job(quick=True), multiline=True)


def test_a_multiline_search_reads_only_the_files_with_its_rarest_part(tmp_path):
    files = {f"{number}.c": b"/* a very common opening %d */\n" % number for number in range(40)}
    tree = Indexed(tmp_path, files | {"rare.c": b"/* a very common opening */\nzqx;\n"})
    tree.settle()
    job = Job()
    result = tree.search(r"very common opening[^;]*zqx", job, multiline=True)
    assert {row.file for row in result.matches} == {"rare.c"}
    assert job.candidates < 5


def test_a_multiline_match_is_found_wherever_a_block_ends(tmp_path):
    match = b"open(a,\n\n  b);\n  rarely_closed\nend\n"
    text = b"text;\n" * 3000
    files = {
        f"{lead}": text[:lead] + b"\n" + match + text
        for lead in range(LONGEST_BLOCK - 60, LONGEST_BLOCK + 9, 3)
    }
    patterns = [
        r"open[^;]*;\s*rarely_closed",
        r"open\(a,\n\n.",
        r"\s+rarely_closed\nend|zz\ny",
        r",\n\n.*\n.*\nend$",
    ]
    commands = [f"-U -c {shlex.quote(pattern)}" for pattern in patterns]
    for answer in same_by_every_way(Indexed(tmp_path, files), commands):
        assert answer.output.count(b":1\n") == len(files)
