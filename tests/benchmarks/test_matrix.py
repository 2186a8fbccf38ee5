"""The benchmark runs, notices a wrong answer, and leaves its tree alone."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from benchmarks.matrix.queries import Query
from benchmarks.matrix.race import digest
from benchmarks.matrix.reference import Answer, Reference, in_path_order
from benchmarks.matrix.results import Cell, Results
from benchmarks.report import markdown, merged

REPOSITORY = Path(__file__).parents[2]
LINES = [b"a/b\x001:one", b"a/b\x002:two", b"a.c\x001:three"]


@pytest.mark.parametrize(
    ("lines", "total", "agrees"),
    [
        (LINES, None, True),
        (LINES, 3, True),
        (LINES[:2], None, False),
        (LINES[:2], 3, False),
        (LINES, 4, False),
        (LINES[::-1], None, False),
        ([*LINES[:2], b"a.c\x002:three"], 3, False),
    ],
)
def test_the_check(lines, total, agrees):
    reference = Reference.of(1.0, in_path_order([LINES[2], *LINES[:2]]), Query(("e",)))
    assert reference.agrees_with(Answer(1.0, lines, total)) is agrees


@pytest.mark.parametrize(
    ("places", "total", "agrees"),
    [
        ([("a/b", 1), ("a/b", 2), ("a.c", 1)], 3, True),
        ([("a/b", 1)], 3, True),
        ([("a/b", 1)], 1, False),
        ([("a.c", 1), ("a/b", 2)], 3, True),
        ([("a/b", 3)], 3, False),
        ([("a/b", 1), ("a/b", 1)], 3, False),
        ([], 3, False),
    ],
)
def test_the_check_of_the_grep_tool(places, total, agrees):
    assert Reference.of(1.0, LINES, Query(("e",))).includes(places, total) is agrees


@pytest.mark.parametrize(
    ("pieces", "agrees"),
    [
        ([b'b\na:1\n{"elapsed":{"nanos":2},"n":1}\n'], True),
        ([b"a:", b"1", b'\nb\n{"elapsed":{"nanos":1},', b'"n":1}\n'], True),
        ([b'a:1\nb\n{"elapsed":{"nanos":1},"n":2}\n'], False),
        ([b'a:1\nb\nb\n{"elapsed":{"nanos":1},"n":1}\n'], False),
        ([b'a:1\nb\n{"elapsed":{"nanos":1},"n":1}'], False),
    ],
)
def test_the_check_of_a_command_line(pieces, agrees):
    assert (digest(pieces) == digest([b'a:1\nb\n{"elapsed":{"nanos":1},"n":1}\n'])) is agrees


def test_the_report_has_a_summary_and_the_cells_that_fall_short():
    def results(*cells):
        return Results("linux", 80_000, 1, 1, "a machine", [Cell(*cell, []) for cell in cells])

    first = results(
        ("callers", "fzf", [0.1], [1]), ("callers", "consult", [0.06], [1]), ("trg", "-v", [1], [1])
    )
    second = results(("callers", "fzf", [0.04], [1]), ("trg", "one file", [0.015], [0.003]))
    assert "| callers: fzf (median of 1) | linux | 1,000 | 100 | 10.0 | >= 20 |" in markdown([first])
    report = markdown(merged([first, second]))
    assert "| callers | linux | 16.7 to 25.0 x | >= 20 | met |" in report
    assert "| trg: `-v` (median of 1) | linux | 1,000 | 1,000 | 1.00 | >= 1.5 |" in report
    assert "1 more lose where ripgrep takes under 50 ms, none by over 12.0 ms." in report
    assert "fzf" not in report


def run(*arguments):
    return subprocess.check_output([sys.executable, "-m", *arguments], cwd=REPOSITORY, text=True)


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads /proc")
def test_the_first_search_after_installing_waits_for_no_compilation(ripgrep, needles):
    (needles / "words.txt").write_text("some_identifier and another_identifier\n")
    printed = run("benchmarks", needles, "--samples", "1", "--sections", "installed")
    assert f"| compilations that ended before that search did | {needles.name} | 0 |" in printed
    assert "0 differed" in printed
    assert not (needles / ".tgrepd").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads /proc")
def test_a_run_on_a_grown_tree(ripgrep, tmp_path):
    tree, results, chart = tmp_path / "tree", tmp_path / "results.json", tmp_path / "chart.svg"
    run("benchmarks.grow", REPOSITORY / "protocol", tree, "--copies", "2")
    sections = "socket", "first_page", "edits", "callers", "others"
    before = sorted(tree.rglob("*"))
    printed = run("benchmarks", tree, "--samples", "1", "--json", results, "--sections", *sections)
    assert sorted(tree.rglob("*")) == before
    assert "0 differed" in printed
    assert {"agent mix", "-U", "file listing", "VS Code"} < {
        cell["queries"] for cell in json.loads(results.read_text())["cells"]
    }
    assert run("benchmarks.report", results, "--chart", chart) == printed
    assert "agent mix" in "".join(ElementTree.parse(chart).getroot().itertext())
    assert "Of 4 command lines" in run("benchmarks.cliffs", tree, "--count", "4")
