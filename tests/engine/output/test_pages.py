import base64
import os

import msgspec
import pytest

from support.indexed import Indexed, places
from tgrepd_engine.output import pages
from tgrepd_engine.output.paging import Tally
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.snapshot import Snapshot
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


def test_without_the_total_a_search_stops_at_a_full_page(tmp_path):
    tree = Indexed(tmp_path, {f"{number:04}": "hit\nhit\n" for number in range(3000)}).settle()
    job, whole = Job(), tree.search("hit", max_results=5)
    first = tree.search("hit", job, max_results=5, count_total=False)
    assert (first.matches, first.cursor, first.truncated, first.total) == (
        whole.matches,
        whole.cursor,
        True,
        None,
    )
    assert job.candidates < 1500
    last = tree.search("hit", paths=("2999",), max_results=5, count_total=False)
    assert (last.total, last.truncated) == (2, False)
    assert tree.search("hit", count_total=False).matches == tree.search("hit").matches


@pytest.mark.parametrize(
    ("line", "content", "spans", "clipped"),
    [
        ("a hit, hit", "a hit, hit", [(2, 5), (7, 10)], None),
        ("a hit ~~ hit hit", "a hit ~~ h", [(2, 5), (9, 10)], (0, 6)),
        ("~" * 50 + "hit" + "=" * 50, "~~~hit====", [(3, 6)], (47, 46)),
        ("~" * 50 + "hit", "~~~~~~~hit", [(7, 10)], (43, 0)),
        ("→→→→→éhit→→→", "→éhit", [(5, 8)], (12, 9)),
    ],
)
def test_a_long_line_is_clipped_round_its_first_match(tmp_path, line, content, spans, clipped):
    tree = Indexed(tmp_path, {"a": line + "\r\n"}).settle()
    for search in tree.search, tree.scan:
        assert search("hit", max_line_bytes=10).matches == [
            Row("match", "a", 1, content, spans, clipped=clipped)
        ]


def test_a_tally_counts_every_file_and_can_narrow_a_later_search(tree):
    for snapshot in tree.workspace.view(Job()), Snapshot(bytes(tree.root)):
        tally, params = Tally(), SearchParams(pattern="hit", max_results=1)
        pages.search(params, snapshot, Job(), tally=tally)
        assert (tally.paths, tally.counts) == ([b"a/x", b"a.txt", b"b/y"], [7, 7, 7])
        result = pages.search(params, snapshot, Job(), only={b"b/y", b"gone"})
        assert (places(result), result.total) == ([("b/y", 2)], 7)
