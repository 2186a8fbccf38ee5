"""Searches that other indexed tools have got wrong."""

import base64
import codecs
import random

import pytest

KIB = 1024
NOTICE = b'binary file matches (found "\\0" byte around offset %d)\n'


def filler(size):
    """Whole lines of exactly this size in all."""
    lines, rest = divmod(size - 1, 80)
    return (b"~" * 79 + b"\n") * lines + b"~" * rest + b"\n"


def test_the_indexed_ways_do_use_the_index(tree):
    ways = tree({"a.txt": b"needle\n", "b.txt": b"hay\n"})
    sources = {way: output.splitlines()[-1] for way, (_, output, _) in ways.answers("--stats needle").items()}
    assert sources["scan"] == sources["just edited"] == b"source: scan"
    assert {sources[way] for way in ("fresh index", "edited index", "socket")} == {b"source: index"}


def test_a_needle_that_ends_a_file_just_over_each_threshold(tree):
    thresholds = [4 * KIB, 8 * KIB, 64 * KIB, 192 * KIB, 256 * KIB, KIB * KIB]
    sizes = [threshold + extra for threshold in thresholds for extra in (0, 1, 3, 6, 7)]
    ways = tree({f"{size:08}": filler(size - 6) + b"needle" for size in sizes})
    ways.expect("-b needle", b"".join(b"%08d:%d:needle\n" % (size, size - 6) for size in sizes))


def test_a_needle_that_ends_a_70_mib_file(tree):
    ways = tree({"big.txt": filler(80 * 917_504) + b"needle\n"})
    ways.expect("-n needle", b"big.txt:917505:needle\n")


def test_a_needle_in_4_mb_of_base64(tree):
    noise = base64.encodebytes(random.Random(1).randbytes(3_000_000))
    middle = 77 * 26_000 + 10
    ways = tree({"blob.b64": noise[:middle] + b"needleXYZ" + noise[middle:]})
    ways.expect("-no needleXYZ", b"blob.b64:26001:needleXYZ\n")


def test_a_latin_1_byte_beside_the_needle(tree):
    ways = tree({"a.txt": b"caf\xe9needle\xe9\n"})
    ways.expect("needle", b"a.txt:caf\xe9needle\xe9\n")
    ways.expect(r"-o '(?-u)\xE9needle'", b"a.txt:\xe9needle\n")


def test_a_source_file_with_one_nul(tree):
    ways = tree({"main.c": b"int needle;\n\0\nint needle2;\n"})
    ways.expect("needle main.c", NOTICE % 12)
    ways.expect("-c needle main.c", b"2\n")
    ways.expect("needle", b"")
    ways.expect("--binary needle2", b"main.c: " + NOTICE % 12)
    ways.expect("-a needle2", b"main.c:int needle2;\n")


def test_ignoring_case_reaches_partners_outside_ascii(tree):
    ways = tree(
        {"a.txt": "\u212aelvin\n".encode(), "b.txt": "maſk\n".encode(), "c.txt": "ÉCOLE σας\n".encode()}
    )
    ways.expect("-il kelvin", b"a.txt\n")
    ways.expect("-il MASK", b"b.txt\n")
    ways.expect("-il 'école ΣΑΣ'", b"c.txt\n")


def test_an_anchor_on_line_one_after_a_byte_order_mark(tree):
    marks = {"utf-16-be": codecs.BOM_UTF16_BE, "utf-16-le": codecs.BOM_UTF16_LE, "utf-8": codecs.BOM_UTF8}
    ways = tree({codec: mark + "needle é\n".encode(codec) for codec, mark in marks.items()})
    ways.expect("-n ^needle", "".join(f"{codec}:1:needle é\n" for codec in marks).encode())


def test_content_decides_what_is_binary(tree):
    ways = tree({"data.bin": b"needle\n", "logo.png": b"needle\n", "notes.txt": b"needle\0\n"})
    ways.expect("-l needle", b"data.bin\nlogo.png\n")


def test_a_glob_brings_back_ignored_files(tree):
    files = dict.fromkeys(["a.ts", "build/b.ts", "out.log"], b"needle\n")
    ways = tree({".gitignore": b"*.log\nbuild/\n", **files})
    ways.expect("-l needle", b"a.ts\n")
    ways.expect("-l needle -g '*.log'", b"out.log\n")
    ways.expect("-l needle -g '*'", b"a.ts\nbuild/b.ts\nout.log\n")
    ways.expect("-l needle -g '*.ts'", b"a.ts\n")


def test_an_ignored_directory_named_as_the_path(tree):
    ways = tree({".gitignore": b"build/\n", "build/deep/a.txt": b"needle\n"})
    ways.expect("needle", b"", code=2)
    ways.expect("needle build", b"build/deep/a.txt:needle\n")
    ways.expect("needle", b"deep/a.txt:needle\n", cwd="build")


def test_each_caller_has_its_own_ignore_file(tree):
    ways = tree({"a.txt": b"needle\n", "b.txt": b"needle\n", "no-a": b"a.txt\n", "no-b": b"b.txt\n"})
    ways.expect("-l needle --ignore-file no-a", b"b.txt\n")
    ways.expect("-l needle --ignore-file no-b", b"a.txt\n")
    ways.expect("-l needle", b"a.txt\nb.txt\n")


def test_nested_repositories_submodules_and_worktrees(tree, tmp_path):
    (tmp_path / "info").mkdir()
    (tmp_path / "info/exclude").write_text("*.tmp\n")
    (tmp_path / "worktrees/w").mkdir(parents=True)
    (tmp_path / "worktrees/w/commondir").write_text("../..\n")
    places = ["nested", "plain", "submodule", "worktree"]
    ways = tree(
        {
            ".gitignore": b"*.log\n",
            ".ignore": b"*.bak\n",
            "nested/.git/HEAD": b"",
            "submodule/.git": b"gitdir: ../.git/modules/submodule\n",
            "worktree/.git": b"gitdir: %s/worktrees/w\n" % bytes(tmp_path),
            **{f"{place}/a.{kind}": b"needle\n" for place in places for kind in ("bak", "log", "tmp")},
        }
    )
    found = b"nested/a.log nested/a.tmp plain/a.tmp submodule/a.log submodule/a.tmp worktree/a.log "
    ways.expect("-l needle", found.replace(b" ", b"\n"))


def test_colons_and_crlf_come_through_intact(tree):
    ways = tree({"a:1:b.txt": b"a:24:b\r\nneedle\r\n--\r\n"})
    ways.expect("-nC1 needle", b"a:1:b.txt-1-a:24:b\r\na:1:b.txt:2:needle\r\na:1:b.txt-3---\r\n")


def test_several_patterns_and_inversion(tree):
    ways = tree({"a.txt": b"alpha\n", "b.txt": b"beta\nx\n", "c.txt": b"gamma\n"})
    ways.expect("-e alpha -e x", b"a.txt:alpha\nb.txt:x\n")
    ways.expect("-v -e alpha -e beta", b"b.txt:x\nc.txt:gamma\n")


def test_a_multiline_match_across_a_block_boundary(tree):
    sizes = range(4 * KIB - 14, 4 * KIB + 3)
    ways = tree({str(size): filler(size) + b"first\nsecond\n" + filler(5 * KIB) for size in sizes})
    ways.expect(r"-U 'first\nsecond'", b"".join(b"%d:first\n%d:second\n" % (size, size) for size in sizes))


@pytest.mark.parametrize("page_size", [1, 7, 100])
def test_pages_join_up_to_the_whole_answer(tree, page_size):
    ways = tree({name: (b"needle\n" + filler(800)) * 12 for name in ("a/b.txt", "a.txt", "z.txt")})
    expected = [(name, 1 + 11 * number) for name in ("a/b.txt", "a.txt", "z.txt") for number in range(12)]
    for way, search in ways.searches().items():
        rows, cursor = [], None
        while not rows or cursor:
            page = search(pattern="needle", max_results=page_size, cursor=cursor)
            assert 0 < len(page["matches"]) <= page_size, way
            rows += [(row["file"], row["line"]) for row in page["matches"]]
            cursor = page["cursor"]
        assert rows == expected, way


@pytest.mark.parametrize("size", [KIB, 300 * KIB])
def test_a_multiline_search_resumes_as_if_the_text_began_there(tree, size):
    ways = tree({"a.txt": b"ab\nc\n" + filler(size)})
    ways.expect(r"-Un '^a|^b\nc' a.txt", b"1:ab\n2:c\n")
