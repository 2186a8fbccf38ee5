import base64
import os

import msgspec
import pytest

from support.indexed import Indexed, places
from tgrepd_engine.output import pages
from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.errors import InvalidInput, NotFound, OutsideRoot
from tgrepd_protocol.search import Row, SearchParams


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    lines = "".join("hit hit\n" if number % 5 in (1, 2) or number == 9 else "miss\n" for number in range(14))
    files = {"a/x": lines, "a.txt": lines, "b/none": "miss\n", "b/y": lines, "crlf": "two\r\nlines\r\n"}
    files[os.fsdecode(b"odd\xff")] = b"caf\xe9 latin\n"
    return Indexed(tmp_path_factory.mktemp("pages"), files).settle()


@pytest.mark.parametrize("size", [1, 2, 5])
@pytest.mark.parametrize("order", [{}, {"paths": ("b", "a")}, {"sort_reverse": True}])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"after_context": 1, "before_context": 1},
        {"before_context": 3},
        {"after_context": 4},
        {"passthru": True},
        {"files_only": True},
        {"only_matching": True},
        {"count": True},
    ],
)
def test_pages_joined_are_the_whole_answer(tree, size, order, options):
    whole = tree.search("hit", **order, **options)
    pages = [tree.search("hit", max_results=size, **order, **options)]
    while pages[-1].truncated:
        pages.append(tree.search("hit", max_results=size, cursor=pages[-1].cursor, **order, **options))
    assert [each for one in pages for each in one.matches + one.counts] == whole.matches + whole.counts
    assert {one.total for one in pages} == {14 if "paths" in order else 21}


def test_rows_keep_their_bytes(tree):
    exact = [base64.b64encode(each).decode() for each in (b"odd\xff", b"caf\xe9 latin")]
    assert tree.search("latin").matches == [
        Row("match", "odd\ufffd", 1, "caf\ufffd latin", [(5, 10)], *exact)
    ]


def test_a_multiline_match_has_a_row_a_line(tree):
    rows = tree.search(r"wo\s+li", multiline=True).matches
    assert [(row.line, row.content, row.spans) for row in rows] == [
        (1, "two", [(1, 3)]),
        (2, "lines", [(0, 2)]),
    ]


def test_replacement(tree):
    row = tree.search("(l)at", replace="<$1>").matches[0]
    assert (row.content, row.spans) == ("caf\ufffd <l>in", [(5, 8)])


def test_files_are_named_from_the_root(tree):
    for cwd, paths in (("b", ("../a",)), (str(tree.root / "a"), ()), (None, (str(tree.root / "a/x"),))):
        assert places(tree.search("hit", cwd=cwd, paths=paths, max_results=1)) == [("a/x", 2)]


def test_refusals(tree):
    with pytest.raises(NotFound, match="nowhere"):
        tree.search("hit", paths=("nowhere",))
    with pytest.raises(OutsideRoot):
        tree.search("hit", paths=("..",))
    with pytest.raises(InvalidInput, match="cursor"):
        tree.search("hit", cursor="zz")
    assert [error.file for error in tree.search("hit", paths=("a", "nowhere")).errors] == ["nowhere"]


def test_a_passed_deadline_is_not_an_empty_answer(tree):
    result = tree.search("hit", timeout_ms=0)
    assert (result.timed_out, result.truncated, result.total) == (True, True, None)


@pytest.mark.parametrize(("width", "lines"), [(56, 30_000), (600_000, 5), (5_000_000, 2)])
def test_a_large_answer_is_emitted_in_batches(tmp_path, width, lines):
    tree, batches = Indexed(tmp_path, {"big": ("hit".ljust(width) + "\n") * lines}).settle(), []

    def emit(json, ends_a_row):
        batches.append(json)
        if ends_a_row:
            msgspec.json.decode(b"[%b]" % b"".join(batches)[1:])

    result = pages.search(SearchParams(pattern="hit"), tree.workspace.view(Job()), Job(), emit)
    batches += [b"," + bytes(rows) for rows in result.matches]
    assert len(batches) > 2
    assert max(map(len, batches)) < 2 << 20
    rows = msgspec.json.decode(b"[%b]" % b"".join(batches)[1:])
    assert [row["line"] for row in rows] == [*range(1, lines + 1)]
    assert result.num_matches == result.total == lines
