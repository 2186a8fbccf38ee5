"""Files as people save them."""

import os

import pytest

from support.ways import FIFO, Link
from tgrepd_platform.ripgrep import RIPGREP_MAPS_FILES


def test_utf_16_with_crlf_and_a_broken_pair(tree):
    text = "\ufeffhay\r\nneedle 😀 \ud800\r\n".encode("utf-16-le", "surrogatepass")
    ways = tree({"a.txt": text})
    ways.expect("-nb needle", "a.txt:2:5:needle 😀 \ufffd\r\n".encode())
    ways.expect("-E none needle", b"")


def test_doubled_and_cut_off_marks(tree):
    twice = "\ufeff\ufeffa\n"
    ways = tree({"cut": b"\xff\xfea", "twice-16": twice.encode("utf-16-le"), "twice-8": twice.encode()})
    ways.expect("''", "cut:\ufffd\ntwice-16:a\ntwice-8:\ufeffa\n".encode())


def test_a_named_encoding(tree):
    ways = tree({"latin": b"caf\xe9 \x80\x81\n", "sjis": "日本語\n".encode("shift_jis")})
    ways.expect("café", b"")
    ways.expect("-E latin1 café", "latin:café €\x81\n".encode())
    ways.expect("-E shift_jis 日本", "sjis:日本語\n".encode())
    ways.expect("-E rot13 x", b"", code=2)


def test_a_named_encoding_moves_offsets_and_hides_bytes_far_from_a_match(tree):
    far = b"".join(b"%x\n" % (number * 7919) for number in range(9000))
    ways = tree(
        {"gb": "日本\n".encode("gb18030") + far + b"needle\n" + far + " \u212aite 表A\n".encode("gb18030")}
    )
    ways.expect("-E gb18030 -bo needle", b"gb:%d:needle\n" % (7 + len(far)))
    ways.expect("-E gb18030 -ic kite", b"gb:1\n")
    ways.expect("-E gb18030 -c 'ite 表A'", b"gb:1\n")
    ways.expect("-E gb18030 -c ^日本", b"gb:1\n")


def test_encodings_in_which_ascii_reads_differently(tree):
    shifted = b"plain\n" + b"text\n" * 4000 + "日本\n".encode("iso2022_jp")
    ways = tree({"ascii": b"needle", "shifted": shifted, "wide": "a needle\n".encode("utf-16-le")})
    ways.expect("-E utf-16le needle", b"wide:a needle\n")
    ways.expect("-E utf-16le -l 敮摥敬", b"ascii\n")
    ways.expect("-E iso-2022-jp -o 日本|plain", "shifted:plain\nshifted:日本\n".encode())
    ways.expect("-E iso-2022-jp -cF $B", b"")


def test_crlf(tree):
    ways = tree({"a.txt": b"needle\r\nneedle"})
    ways.expect("-n 'needle$'", b"a.txt:2:needle\n")
    ways.expect("-n --crlf 'needle$'", b"a.txt:1:needle\r\na.txt:2:needle\r\n")
    ways.expect("-cx --crlf needle", b"a.txt:2\r\n")


def test_a_lone_carriage_return_ends_no_line(tree):
    ways = tree({"a.txt": b"one\rtwo\x0cthree\nneedle\n"})
    ways.expect("-nB1 needle", b"a.txt-1-one\rtwo\x0cthree\na.txt:2:needle\n")


def test_no_final_newline(tree):
    ways = tree({"a.txt": b"needle\nhay", "b.txt": b"needle"})
    ways.expect("-A1 needle", b"a.txt:needle\na.txt-hay\n--\nb.txt:needle\n")


def test_empty_files(tree):
    ways = tree({"blank": b"\n", "empty": b"", "mark": b"\xef\xbb\xbf"})
    ways.expect("-n ''", b"blank:1:\n")
    ways.expect("-c --include-zero '^$'", b"blank:1\nempty:0\nmark:0\n")
    ways.expect("--files-without-match '^'", b"empty\nmark\n")


def test_a_late_nul(tree):
    ways = tree({"a.txt": b"needle one\n" + b"~\n" * 35_000 + b"\0\nneedle two\n"})
    offset = b'(found "\\0" byte around offset 70011)\n'
    ways.expect(
        "needle", b"a.txt:needle one\na.txt: WARNING: stopped searching binary file after match " + offset
    )
    ways.expect("-l needle", b"a.txt\n")
    ways.expect("-c needle", b"")
    ways.expect("-Plv needle", b"a.txt\n")
    ways.expect("two", b"")
    ways.expect("--binary needle", b"a.txt:needle one\na.txt: binary file matches " + offset)
    ways.expect(r"-U 'two\n'", b"a.txt:needle two\n")


def test_a_first_line_of_three_bytes_is_searched_ahead_of_a_nul(tree):
    ways = tree({"a.txt": b"ab\nab\n\0", "b.txt": b"abc\n\0"})
    ways.expect("-l ab", b"a.txt\n")


def test_a_10_mb_line(tree):
    ways = tree({"a.js": b"hay\n" + b"~" * 10_000_000 + b"needle\nhay\n"})
    ways.expect("-o --column needle", b"a.js:2:10000001:needle\n")
    ways.expect("-nM80 -A1 needle", b"a.js:2:[Omitted long matching line]\na.js-3-hay\n")


def test_odd_names(tree):
    names = ["-dash", "a b", "a:b", "line\nbreak", "é"]
    ways = tree(dict.fromkeys(names, b"needle\n"))
    ways.expect("-l0 needle", "".join(f"{name}\0" for name in names).encode())
    ways.expect("-H needle -- -dash", b"-dash:needle\n")


@pytest.mark.skipif(os.uname().sysname == "Darwin", reason="APFS takes only UTF-8 names")
def test_a_name_that_is_not_utf_8(tree):
    name = os.fsdecode(b"caf\xe9/\xff.txt")
    ways = tree({name: b"needle\n"})
    ways.expect("needle", b"caf\xe9/\xff.txt:needle\n")
    ways.expect(f"-H needle {name}", b"caf\xe9/\xff.txt:needle\n")


def test_symbolic_links(tree):
    ways = tree({"real/a.txt": b"needle\n", "to-directory": Link("real"), "to-file": Link("real/a.txt")})
    ways.expect("-l needle", b"real/a.txt\n")
    ways.expect("-lL needle", b"real/a.txt\nto-directory/a.txt\nto-file\n")
    ways.expect("-l needle to-directory to-file", b"to-directory/a.txt\nto-file\n")


def test_loops_and_broken_links_are_errors_only_when_followed(tree):
    ways = tree({"a/a.txt": b"needle\n", "a/loop": Link(".."), "broken": Link("missing")})
    ways.expect("-l needle", b"a/a.txt\n")
    ways.expect("-lL needle", b"a/a.txt\n", code=2)


def test_a_link_that_leaves_the_workspace(tree, tmp_path):
    (tmp_path / "far.txt").write_text("needle\n")
    ways = tree({"a.txt": b"needle\n", "out": Link(str(tmp_path))})
    ways.expect("-lL needle", b"a.txt\nout/far.txt\n", by_caller=True)


def test_a_fifo_in_the_tree_is_passed_over(tree):
    ways = tree({"a.txt": b"needle\n", "pipe": FIFO})
    ways.expect("needle", b"a.txt:needle\n")
    ways.expect("--files", b"a.txt\n")


def test_an_unreadable_file_is_an_error_and_the_rest_is_searched(tree):
    ways = tree({"a.txt": b"needle\n", "b.txt": b"hay\n"}, modes={"b.txt": 0})
    if os.access(ways.root / "b.txt", os.R_OK):
        pytest.skip("root reads everything")
    ways.expect("needle", b"a.txt:needle\n", code=2)
    ways.expect("-q needle", b"", code=0)


def test_a_line_that_starts_with_stray_continuation_bytes(tree):
    ways = tree({"first": b"\xa8\xa6ab\n", "later": b"1\n1\n1\n\xa8\xa6ab\n", "mark": b"1\n1\n1\n\xa8\n"})
    ways.expect("-ow '[a-z]+'", b"later:ab\n")
    ways.expect(r"--column '\B' mark", b"4:2:\xa8\n")
    ways.expect(r"--passthru -n '\B' mark", b"1-1\n2-1\n3-1\n4-\xa8\n", code=1)
    for search in ways.searches().values():
        (row,) = search(pattern="[a-z]+", word_boundary=True)["matches"]
        assert (row["file"], *row["spans"][0]) == ("later", 2, 4)


def test_a_preview_counts_a_broken_sequence_as_one_character(tree):
    ways = tree({"a": b"\xf2\xa5\xe1\xcc\x81\xffab 42\n"})
    ways.expect(
        "-I -M5 --max-columns-preview 42", b"\xf2\xa5\xe1\xcc\x81\xffa [... omitted end of long line]\n"
    )


def test_a_nul_long_after_the_last_match(tree):
    ways = tree({"a.txt": b"needle\n" + b"~\n" * 70_000 + b"\0\nneedle\n"})
    warning = b'WARNING: stopped searching binary file after match (found "\\0" byte around offset 140007)\n'
    ways.expect("needle", b"a.txt:needle\na.txt: " + warning)
    ways.expect("--no-mmap -c needle", b"")
    if RIPGREP_MAPS_FILES:
        ways.expect("--mmap -n needle", b"a.txt:1:needle\na.txt:70003:needle\n")
    for way, search in ways.searches().items():
        (error,) = search(pattern="needle")["errors"]
        assert error["message"].endswith("NUL byte at offset 140007"), way
