"""The search kernel across the edges of its pieces, blocks and batches, against the searcher."""

import os
import random
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.differential.compare import ask_trg
from support.daemons import wait_until
from support.guard_pages import guarded, in_child
from support.indexed import Indexed, filler, same_by_every_way
from tgrepd_engine.files.problems import Problems
from tgrepd_engine.kernels.index.layout import LONGEST_BLOCK
from tgrepd_engine.kernels.search.layout import BATCH_BYTES, LARGE_FILE, LONG_LINE, PART_BYTES, PIECE_BYTES
from tgrepd_engine.output import pages
from tgrepd_engine.pattern.engines.matcher import compile_pattern
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.search import batch, pipeline
from tgrepd_engine.search.batch import Batch
from tgrepd_engine.search.hits import Wants
from tgrepd_engine.text.kinds import FIRST_READ
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_protocol.search import SearchParams

BOM = b"\xef\xbb\xbf"
EDGES = [LONGEST_BLOCK, FIRST_READ, FIRST_READ + PIECE_BYTES, BATCH_BYTES]


pytestmark = pytest.mark.usefixtures("scans_use_the_searcher")


@pytest.mark.parametrize("edge", EDGES)
def test_a_nul_a_mark_and_a_line_end_on_each_side_of_an_edge(tmp_path, edge):
    files = {}
    for shift in (-1, 0, 1):
        head = b"needle\n" + filler(edge + shift - 7)
        files[f"nul{shift}"] = head + b"\0\nneedle\n"
        files[f"late{shift}"] = head[:-8] + b"\nneedle\n" + filler(FIRST_READ // 2) + b"\0"
        files[f"end{shift}"] = head + b"needle\r\n" + filler(500)
        files[f"across{shift}"] = head[:-3] + b"needle"
        files[f"mark{shift}"] = BOM + head[:-4] + b"\n" + BOM + b"needle\n"
    commands = ["-nb -C2", "-c", "-l", "--files-without-match", "-m1 -n", "--json", "-a -c", "--binary -n"]
    expected = same_by_every_way(Indexed(tmp_path, files), [f"{command} needle" for command in commands])
    assert all(answer.output for answer in expected[:3])


def test_a_nul_after_several_batches_of_lines_have_gone_out(tmp_path):
    tree = Indexed(tmp_path, {"log": filler(5 * BATCH_BYTES) + b"\0\n" + filler(999)})
    printed, *_ = same_by_every_way(tree, ["-n ' '", "--json -m9999 ' '"])
    assert len(printed.output) > 4 * BATCH_BYTES and b"stopped searching binary file" in printed.output


@pytest.fixture(scope="module", params=["pending", "cached", "uncached"])
def sparse(request, tmp_path_factory):
    rng = random.Random(3)
    runs = [
        filler(rng.choice([20, 200, 5000, 70_000]), seed) + b"a needle\n" * rng.randint(1, 3)
        for seed in range(16)
    ]
    files = {"a": b"".join(runs), "b": b"".join(runs[:5]) + filler(9000)[:-1], "c": filler(99)}
    tree = Indexed(
        tmp_path_factory.mktemp("sparse"), files, max_memory=1 if request.param == "uncached" else 1 << 30
    )
    return tree if request.param == "pending" else tree.settle()


counts = st.sampled_from([0, 0, 1, 3, 40, 900])
context = st.fixed_dictionaries(
    {"before_context": counts, "after_context": counts},
    optional={"max_count": st.integers(1, 9), "max_results": st.integers(0, 9), "passthru": st.booleans()},
)


@settings(max_examples=25)
@given(context, st.booleans())
def test_context_runs_across_blocks_and_pieces(sparse, options, inverted):
    pattern = "[~0-9]" if inverted else "needle"
    got, expected = (each(pattern, invert_match=inverted, **options) for each in (sparse.search, sparse.scan))
    assert (got.matches, got.total, got.cursor) == (expected.matches, expected.total, expected.cursor)


class Watching:
    """A consumer that keeps only the sizes of its batches."""

    def __init__(self, most=None):
        self.sizes, self.total, self.most = [], 0, most

    def wants(self):
        return Wants(spans=True)

    def take(self, hits):
        self.sizes.append(sum(map(len, hits[:-1])))
        self.total += hits.total
        return len(self.sizes) != self.most

    def search(self, snapshot, pattern, job=None):
        params = SearchParams(pattern=pattern)
        pipeline.search(params, compile_pattern(params), snapshot, self, Problems(), job or Job())
        return self


def test_batches_are_bounded_whatever_a_file_holds(tmp_path):
    long_lines = {f"long{number}": b"x" * (LONG_LINE + 1) + b" hit\n" for number in range(9)}
    tree = Indexed(tmp_path, {"log": b"hit and so on and so on\n" * 40_000, **long_lines})
    for snapshot in (
        Snapshot(bytes(tmp_path)),
        tree.workspace.view(Job()),
        tree.settle().workspace.view(Job()),
    ):
        seen = Watching().search(snapshot, "hit")
        assert seen.total == 40_009
        assert max(seen.sizes) < BATCH_BYTES + LONG_LINE + 9999


@pytest.mark.linux
def test_a_search_that_is_ended_in_mid_file_closes_it(tmp_path):
    tree = Indexed(tmp_path, {f"log{number}": b"hit\n" * 100_000 for number in range(3)})
    Watching(most=1).search(tree.workspace.view(Job()), "hit")

    def open_logs():
        links = (os.path.realpath(f"/proc/self/fd/{name}") for name in os.listdir("/proc/self/fd"))
        return [link for link in links if link.startswith(f"{tmp_path}/log")]

    wait_until(lambda: not open_logs(), "the logs to be closed", seconds=10)


@pytest.mark.parametrize(
    "rooms", [{"FILE_ROOM": 1}, {"LINE_ROOM": 3}, {"SPAN_ROOM": 3}, {"TEXT_ROOM": 50}, {"TEXT_ROOM": 200}]
)
def test_the_kernel_stays_within_its_rooms(tmp_path, monkeypatch, rooms):
    tree = Indexed(tmp_path, {f"f{count}": b"x\nhit, hit\ny\n" * count for count in range(9)}).settle()
    options = {"before_context": 1, "after_context": 1, "replace": "<$0>"}
    expected = tree.scan("hit", **options).matches
    for name, room in rooms.items():
        monkeypatch.setattr(Batch, name, room)
    monkeypatch.setattr(Batch, "_idle", [])
    monkeypatch.setattr(batch, "allocate", guarded)

    def check():
        job = Job()
        job.threads = 1
        assert tree.search("hit", job, **options).matches == expected

    in_child(check)


def test_a_large_file_is_searched_from_just_before_its_first_match(tmp_path):
    part = filler(PART_BYTES)
    text = part * (LARGE_FILE // PART_BYTES + 1)

    def holding(word, at):
        return text[:at] + word + text[at + len(word) :]

    files = {
        "absent": text,
        "first_of_a_part": holding(b"needle", 3 * PART_BYTES),
        "across_parts": holding(b"needle", 5 * PART_BYTES - 3),
        "marked": BOM + holding(b"\nneedle", 4 * PART_BYTES - 4),
        "only_if_cut": holding(b"~needle", 2 * PART_BYTES - 1),
        "last": text + b"needle",
        "after_a_nul": holding(b"\0\nneedle", 6 * PART_BYTES),
        "after_a_long_line": part * 2 + b"~" * 2 * PART_BYTES + b"\n" + b"needle\n" + text,
    }
    tree, scan = Indexed(tmp_path, files), Snapshot(bytes(tmp_path))
    for command in ("-nb -B3 -M80 needle", "-c ^needle", "--files-without-match needle"):
        expected = ask_trg(scan, shlex.split(command), tree.root, {}).comparable()
        assert (
            ask_trg(tree.workspace.view(Job()), shlex.split(command), tree.root, {}).comparable() == expected
        )
        assert expected.output


def test_stopping_at_a_nonmatch_across_blocks_and_pieces(tmp_path):
    run = b"".join(b"needle %d\n" % number for number in range(PIECE_BYTES // 4))
    files = {
        "long": filler(900) + run + b"gap\n" + run,
        "far": b"needle\n" + filler(PIECE_BYTES) + run,
        "all": run,
    }
    commands = [
        f"--stop-on-nonmatch {flags} needle"
        for flags in ("-n", "-c", "-m3 -b", "--count-matches", "-A1", "-C3", "-B2")
    ]
    expected = same_by_every_way(Indexed(tmp_path, files), commands)
    assert b"far:1\n" in expected[1].output


def test_a_scan_loads_the_kernels_sooner_for_a_pattern_that_python_is_slow_with(tmp_path, monkeypatch):
    monkeypatch.undo()
    tree = Indexed(tmp_path, {"bits": b"0110\n" * 200_000})
    for pattern, loads in (("0[01]{2}1", False), (r"0[01]{900}1[01]{900}[^01\s]", True)):
        pages.search(SearchParams(pattern=pattern, count=True), Snapshot(bytes(tree.root)), job := Job())
        assert job.has_kernels == loads
