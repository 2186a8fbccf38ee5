"""The benchmark runs, notices a wrong answer, and leaves its tree alone."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from benchmarks.matrix.queries import Query
from benchmarks.matrix.reference import Answer, Reference, in_path_order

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
        ([("a/b", 2)], 3, False),
        ([], 3, False),
    ],
)
def test_the_check_of_the_grep_tool(places, total, agrees):
    assert Reference.of(1.0, LINES, Query(("e",))).starts_with(places, total) is agrees


def run(*arguments):
    return subprocess.check_output([sys.executable, "-m", *arguments], cwd=REPOSITORY, text=True)


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads /proc")
def test_the_first_search_after_installing_waits_for_no_compilation(ripgrep, needles):
    (needles / "words.txt").write_text("some_identifier and another_identifier\n")
    printed = run("benchmarks", needles, "--samples", "1", "--sections", "installed")
    assert "| compilations that ended before that search did | 0 |" in printed
    assert "0 differed" in printed
    assert not (needles / ".tgrepd").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads /proc")
def test_a_run_on_a_grown_tree(ripgrep, tmp_path):
    tree, results, chart = tmp_path / "tree", tmp_path / "results.json", tmp_path / "chart.svg"
    run("benchmarks.grow", REPOSITORY / "protocol", tree, "--copies", "2")
    before = sorted(tree.rglob("*"))
    printed = run("benchmarks", tree, "--samples", "1", "--sections", "socket", "edits", "--json", results)
    assert sorted(tree.rglob("*")) == before
    assert "0 differed" in printed
    assert {"agent mix", "-U", "file listing"} < {
        cell["queries"] for cell in json.loads(results.read_text())["cells"]
    }
    assert run("benchmarks.report", results, "--chart", chart) == printed
    assert "agent mix" in "".join(ElementTree.parse(chart).getroot().itertext())
