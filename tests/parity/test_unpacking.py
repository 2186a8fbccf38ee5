"""Files that are not searched as lines of their own bytes: `-z`, `--pre` and `--null-data`."""

import bz2
import gzip
import lzma
import subprocess

from support.programs import program

TEXT = b"hay\nneedle\n"


def test_compressed_files_are_searched_in_their_places(tree):
    for name in ("gzip", "bzip2", "xz"):
        program(name)
    files = {
        "a.gz": gzip.compress(TEXT),
        "b.txt": TEXT,
        "c.bz2": bz2.compress(TEXT),
        "d/e.xz": lzma.compress(TEXT),
    }
    ways = tree(files | {"f.lzma": lzma.compress(TEXT, lzma.FORMAT_ALONE), "g": TEXT})
    ways.expect("-zn needle", b"".join(b"%b:2:needle\n" % name.encode() for name in [*files, "f.lzma", "g"]))
    ways.expect("-zc needle a.gz", b"1\n")
    ways.expect("-z --files-without-match needle", b"")
    ways.expect("-z --no-search-zip -l needle -g '!*z*'", b"b.txt\ng\n")


def test_a_damaged_archive_is_an_error_and_the_rest_is_searched(tree):
    ways = tree({"a.gz": b"needle, but no archive\n", "b": TEXT})
    ways.expect("-z needle", b"b:needle\n", code=2)


def test_a_format_without_a_library_is_left_to_the_caller(tree):
    packed = subprocess.run([program("zstd"), "-c"], input=TEXT, capture_output=True, check=True).stdout
    ways = tree({"a": TEXT, "b.zst": packed})
    ways.expect("-z needle", b"a:needle\nb.zst:needle\n", by_caller=True)


def test_a_preprocessor_runs_only_in_the_caller(tree):
    script = b'#!/bin/sh\necho "needle of $1"; tr a-z A-Z; case $1 in *bad*) echo no >&2; exit 1;; esac\n'
    ways = tree({".pre": script, "a b.pdf": TEXT, "c.txt": TEXT, "d.bad": b""}, modes={".pre": 0o755})
    both = b"a b.pdf:needle of a b.pdf\na b.pdf:NEEDLE\nc.txt:needle\n"
    ways.expect("--pre ./.pre --pre-glob '*.pdf' -i needle", both, by_caller=True)
    ways.expect("--pre ./.pre -c NEEDLE d.bad", b"", code=2, by_caller=True)
    ways.expect("--pre ./absent needle c.txt", b"", code=2, by_caller=True)
    ways.expect("--pre ./.pre --no-pre needle c.txt", b"needle\n")


def test_null_data(tree):
    ways = tree({"a": b"hay\0one\nneedle\0needle", "b": b"needle\nhay\n"})
    ways.expect("--null-data -n needle", b"a:2:one\nneedle\0a:3:needle\0b:1:needle\nhay\n\0")
    ways.expect(r"--null-data -c 'one\sneedle'", b"a:1\0")


def test_stop_on_nonmatch(tree):
    ways = tree({"a": b"hay\nneedle 1\nneedle 2\nhay\nneedle 3\n"})
    ways.expect("--stop-on-nonmatch needle", b"a:needle 1\na:needle 2\n")
    ways.expect("--stop-on-nonmatch -A2 needle", b"a:needle 1\na:needle 2\na-hay\n")
    ways.expect("--stop-on-nonmatch -v -n -A1 needle", b"a:1:hay\na-3-needle 2\n")


def test_hyperlinks(tree):
    ways = tree({"a b": TEXT})
    plain = " ".join(f"--colors={part}:none" for part in ("path", "line", "match"))
    url = f"x://{ways.root}/a%20b".encode()
    linked = b"\x1b]8;;%b#2\x1b\\\x1b[0ma b\x1b[0m:\x1b[0m2\x1b[0m\x1b]8;;\x1b\\:needle\n" % url
    ways.expect(f"-n --color=always {plain} --hyperlink-format 'x://{{path}}#{{line}}' needle", linked)
    ways.expect("--hyperlink-format=default needle", b"a b:needle\n")
    ways.expect("--hyperlink-format=x:{line} needle", b"", code=2)


def test_flags_that_cannot_change_an_answer(tree):
    ways = tree({"a": TEXT})
    ways.expect("--dfa-size-limit=9M --regex-size-limit 1G needle", b"a:needle\n")
