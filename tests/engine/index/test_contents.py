"""Every kind of file through the index, and those that it must pass over."""

import codecs
import ctypes
import hashlib
import os
import random
import resource
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.guard_pages import guarded, in_child
from support.indexed import Indexed, places
from tgrepd_engine.index import builder
from tgrepd_engine.index.identity import Key
from tgrepd_engine.index.index import UNIT
from tgrepd_engine.index.segment import BLOCK
from tgrepd_engine.kernels.files.names import Names
from tgrepd_engine.kernels.index import calls, layout
from tgrepd_engine.kernels.layout import MARGIN, TEXT_BYTES
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.text.kinds import FIRST_READ
from tgrepd_engine.text.reader import transcode
from tgrepd_engine.workspace import contents, delays
from tgrepd_engine.workspace.contents import PIECE, read_files
from tgrepd_platform.memory import address

KEY = Key(bytes(32))
MARKS = {"utf-8": codecs.BOM_UTF8, "utf-16-le": codecs.BOM_UTF16_LE, "utf-16-be": codecs.BOM_UTF16_BE}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Each file's text and id, as the kernels make them."""
    directory = tmp_path_factory.mktemp("read")

    def read(*files, key=KEY):
        for number, data in enumerate(files):
            (directory / str(number)).write_bytes(data)
        names = Names.of(os.fsencode(directory) + b"/", [b"%d" % number for number in range(len(files))])
        texts, ids = [b""] * len(files), [None] * len(files)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(contents.time, "time_ns", lambda: 1 << 62)
            for pieces, some in read_files(names, key, Job()):
                for piece, content in zip(pieces, some, strict=True):
                    texts[piece["position"]] += ctypes.string_at(int(piece["text"]), int(piece["length"]))
                    ids[piece["position"]] = content
        return texts, ids

    return read


UNITS = st.sampled_from([0x61, 0x0A, 0xE9, 0x100, 0x2192, 0xD83D, 0xDE00, 0xFEFF, 0xFFFE])


@settings(max_examples=200)
@given(st.lists(UNITS, max_size=12), st.sampled_from(["little", "big"]), st.booleans(), st.integers(0, 5))
def test_the_kernels_decode_utf16_as_the_searcher_does(read, units, order, has_odd_byte, placing):
    # Placed at the start, or across the end of the decoder's first read.
    lead_in = [0x62] * (4089 + placing if placing else 0)
    data = b"".join(unit.to_bytes(2, order) for unit in [0xFEFF, *lead_in, *units]) + b"x" * has_odd_byte
    assert read(data)[0] == [transcode(data)]


def test_ids_are_equal_only_for_equal_contents(read):
    chunk, long = layout.DIGEST_CHUNK, b"line\n" * (layout.PIECE_BYTES // 4)
    files = [b"", b"a", b"a\0", codecs.BOM_UTF8 + b"a", "a".encode("utf-16"), "\ufeffa".encode("utf-16")]
    files += [
        b"a" * chunk + b"b" * chunk,
        b"b" * chunk + b"a" * chunk,
        long,
        b"L" + long[1:],
        long[:-1] + b".",
    ]
    files += [b"a" * at + b"b" + b"a" * (2 * chunk - at) for at in (*range(17), chunk - 1, chunk, 2 * chunk)]
    ids = read(*files)[1]
    assert len(set(ids)) == len(files)
    assert read(*reversed(files))[1] == ids[::-1]
    assert set(ids) & set(read(*files, key=Key(b"\1" * 32))[1]) == {ids[files.index(b"")]}


def test_an_id_is_sha256_of_four_nh_sums_a_chunk(read):
    text = bytes(random.Random(1).choices(range(1, 256), k=layout.DIGEST_CHUNK + 13))
    low, high = KEY.words.reshape(2, -1).tolist()
    words = [0, 0, len(text)]
    for at in range(0, len(text), layout.DIGEST_CHUNK):
        chunk = text[at : at + layout.DIGEST_CHUNK]
        pairs = np.frombuffer(chunk + bytes(-len(chunk) % 8), "<u4").reshape(-1, 2).tolist()
        for shift in range(4):
            products = (
                (a + low[n]) % 2**32 * ((b + high[n]) % 2**32) for n, (a, b) in enumerate(pairs, shift)
            )
            words.append(sum(products) % 2**64)
    digest = hashlib.sha256(b"".join(word.to_bytes(8, "little") for word in words)).digest()
    assert read(text)[1] == [digest[:16].rstrip(b"\0")]


@pytest.mark.parametrize("max_memory", [1, 1 << 30], ids=["uncached", "cached"])
def test_marked_minified_and_long_files_are_served_by_the_kernels(tmp_path, monkeypatch, max_memory):
    monkeypatch.setattr(builder, "PART_BLOCKS", 64)
    text = "needle first\r\n" + "".join(f"é→😀 line {number}\r\n" for number in range(3000)) + "needle 😀"
    files = {name: mark + text.encode(name) for name, mark in MARKS.items()}
    files |= {"long": (text * 40).encode("utf-16"), "minified": "x=1;" * layout.PIECE_BYTES + "needle 😀"}
    tree = Indexed(tmp_path, files, max_memory=max_memory).settle()
    assert (tree.workspace.status()["cache_size"] > 0) == (max_memory > 1)
    questions = [("^needle", {"after_context": 1}), ("needle 😀", {"count": True}), ("line 1234", {})]
    expected = [tree.scan(pattern, **options) for pattern, options in questions]
    monkeypatch.setattr("tgrepd_engine.text.reader.TextReader.__init__", None)
    for (pattern, options), scanned in zip(questions, expected, strict=True):
        result = tree.search(pattern, **options)
        assert (result.matches, result.counts, result.source) == (scanned.matches, scanned.counts, "index")
        assert result.total > 0


@pytest.fixture(scope="module")
def late_nuls(tmp_path_factory):
    edges = FIRST_READ, 128 << 10, 140_007, layout.PIECE_BYTES
    files = {
        f"{edge + step}": (b"needle\n" + b"~\n" * edge)[: edge + step] + b"\0\nneedle\n"
        for edge in edges
        for step in (-1, 0, 1)
    }
    return Indexed(tmp_path_factory.mktemp("nuls"), files).settle()


@pytest.mark.parametrize(
    "options", [{}, {"count": True}, {"files_only": True}, {"binary": True}, {"text": True}]
)
def test_a_late_nul_answers_as_a_scan_does(late_nuls, options):
    result, expected = late_nuls.search("needle", **options), late_nuls.scan("needle", **options)
    assert (result.matches, result.counts, result.errors) == (
        expected.matches,
        expected.counts,
        expected.errors,
    )
    assert result.errors or options


def reasons(tree):
    return [(entry["files"], entry["reason"]) for entry in tree.log.entries if "files" in entry]


def counts(tree):
    status = tree.workspace.status()
    return status["index_progress"], status["unindexed_files"], status["num_files"]


def test_a_file_that_met_too_many_open_files_is_counted_logged_and_retried(tmp_path, monkeypatch):
    monkeypatch.setattr(delays, "FIRST_RETRY_SECONDS", 0.05)
    tree = Indexed(tmp_path, {"a": "needle\n"}).settle()
    tree.edit("b", "needle b\n")
    time.sleep(0.05)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
    try:
        tree.settle()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert (counts(tree), reasons(tree)) == ((1, 1, 2), [(["b"], "Too many open files")])
    assert tree.search("needle").total == 2
    tree.workspace.changed.clear()
    while not tree.workspace.changed.wait(0.02):
        tree.workspace.tend()
    assert (counts(tree.settle()), tree.search("needle").source) == ((2, 0, 2), "index")


def test_a_line_too_long_for_the_kernels_is_counted_and_logged(tmp_path):
    tree = Indexed(tmp_path, {"a": b"x" * TEXT_BYTES + b"needle\n"}).settle()
    assert (counts(tree), reasons(tree)) == ((0, 1, 1), [(["a"], "a line is longer than 32 MiB")])
    assert tree.search("needle", count=True).total == 1


def test_a_large_file_that_keeps_changing_waits_and_is_never_stale(tmp_path, monkeypatch):
    monkeypatch.setattr(delays, "BYTES_A_SECOND", 1)
    body, indexed = b"line\n" * (layout.PIECE_BYTES // 4), []
    tree = Indexed(tmp_path, {"log": body}).settle()
    for turn in range(1, 5):
        # It grows, but its old bytes change too.
        tree.edit("log", b"turn %d\n" % turn + body + b"more\n" * turn)
        indexed.append(counts(tree.settle())[0])
        assert [row.content for row in tree.search("turn").matches] == [f"turn {turn}"]
    assert (indexed, reasons(tree)) == ([1, 0, 0, 0], [(["log"], "the file is large and keeps changing")])
    monkeypatch.setattr(delays, "LONGEST_STILL_SECONDS", 0)
    tree.workspace._upkeep._delays.retry_at = 0
    assert (places(tree.settle().search("turn 4")), counts(tree)) == ([("log", 1)], (1, 0, 1))


@pytest.mark.linux
def test_indexing_leaves_access_times_alone(tmp_path):
    tree = Indexed(tmp_path, {"plain": "needle\n", "wide": "needle\n".encode("utf-16")})
    for name in ("plain", "wide"):
        os.utime(tmp_path / name, (1000, 2000))
    tree.workspace.refresh([b"plain", b"wide"], Job())
    assert tree.settle().workspace.status()["cache_size"] > 0
    assert [(tmp_path / name).stat().st_atime for name in ("plain", "wide")] == [1000, 1000]


def test_reading_and_signing_stay_within_their_buffers(tmp_path):
    """The worst case: the text buffer is all but due, and then comes the longest line."""
    (tmp_path / "a").write_bytes(b"a" * (layout.PIECE_BYTES - layout.PIECE_PADDING - 1))
    (tmp_path / "b").write_bytes(b"line\n" * 20_000 + b"b" * (TEXT_BYTES - 100_000))
    names = Names.of(os.fsencode(tmp_path) + b"/", [b"a", b"b"])

    def check():
        sizes = MARGIN + layout.PIECES_TEXT_ROOM, layout.PIECES_DIGEST_ROOM, 2 * PIECE.itemsize, 1 << 14
        text, digests, pieces, path = buffers = [guarded(size) for size in sizes]
        key = guarded(KEY.words.tobytes())
        places = address(key), address(path), address(text) + MARGIN, address(digests), address(pieces)
        assert calls.read_pieces(layout.Reader(names.record, layout.Piece(), 2, 1 << 62, -1, *places)) == 2
        assert pieces.view(PIECE)["length"][1] == TEXT_BYTES
        buffers = [guarded(size) for size in (8 * layout.ROWS, 3 * BLOCK.itemsize, layout.ROWS, 8192)]
        signatures, blocks, seen, hashes = map(address, buffers)
        build = layout.Build(signatures, blocks, block_room=3, seen=seen, hashes=hashes)
        assert (calls.sign_pieces(build, address(pieces), 0, 2), build.block_count) == (1, 3)

    calls.sort_units(0, 0, 0)
    in_child(check)


def test_units_are_sorted_within_their_buffers():
    def check():
        rng = random.Random(1)
        for count in range(40):
            units = np.zeros(count, UNIT)
            units["position"], units["block"] = rng.choices(range(9), k=count), range(count)
            given, spare = guarded(units.tobytes()), guarded(units.nbytes)
            assert calls.sort_units(address(given), count, address(spare)) == count
            assert given.tobytes() == units[units["position"].argsort(kind="stable")].tobytes()

    calls.sort_units(0, 0, 0)
    in_child(check)
