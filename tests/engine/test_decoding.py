"""`-E`. The expected values are ripgrep's."""

import os
import sys
from functools import partial
from random import Random

import pytest

from benchmarks.differential.encodings import SPLINTERS, differences
from tgrepd_engine.text.decoding import find_decoder
from tgrepd_engine.text.reader import TextReader
from tgrepd_protocol.errors import InvalidInput

CASES = [
    ("koi8-u", b"\xae\xbe", "ўЎ"),
    ("windows-1255", b"\xca\x81", "\u05ba\x81"),
    ("latin1", b"\x80\x81", "€\x81"),
    ("sjis", b'\x81\x60\x87\x40\xa0\x81"\x85\x80a', '～①\ufffd\ufffd"\ufffda'),
    ("euc-jp", b"\xad\xa1\xa1\xc1\x8f\xb0\xa1\x8f\xa1a", "①～丂\ufffda"),
    ("iso-2022-jp", b"\x1b$B-!\n-!\x1b(I1\0\x1b(J\\\n\\\x1b(B\x1b(B\\", "①\ufffd①ｱ\ufffd¥\n¥\ufffd\\"),
    ("gbk", b"\x80\xa8\xbc\xa6\xd9\x90\x30\x81\x30\x810a", "€ḿ︐\U00010000\ufffd0a"),
    ("big5", b"\x88\x62\xa3\xe1\x87\x7a\x81a", "Ê\u0304€㡵\ufffda"),
    ("euc-kr", b"\x81\x41\xc9\xa1\xc9a", "갂\ufffd\ufffda"),
    ("utf-8", b"\xf0\x9f\x98a\xed\xa0\x80", "\ufffda\ufffd\ufffd\ufffd"),
    ("utf-16le", b"\x00\xd8a\x00\x00\xd8b", "\ufffda\ufffd"),
]


@pytest.mark.parametrize(("label", "raw", "expected"), CASES)
def test_rare_characters_and_errors_however_the_reads_fall(label, raw, expected):
    for size in range(1, len(raw) + 1):
        decoder = find_decoder(label)()
        pieces = [decoder.decode(raw[at : at + size]) for at in range(0, len(raw), size)]
        assert "".join(pieces) + decoder.decode(b"", True) == expected


@pytest.mark.parametrize(
    ("label", "raw", "expected"),
    [
        ("sjis", b"last\x81", "last"),
        ("sjis", b"end\x81", "end\ufffd"),
        ("sjis", b"last\xff", "last\ufffd"),
        ("euc-jp", b"last\xa1", "last\ufffd"),
        ("utf-16be", b"\0a\0", "a\ufffd"),
    ],
)
def test_a_file_that_ends_in_the_middle_of_a_character(tmp_path, label, raw, expected):
    (tmp_path / "file").write_bytes(raw)
    with open(tmp_path / "file") as file:
        reader = TextReader(partial(os.read, file.fileno()), find_decoder(label), use_mark=True)
        assert b"".join(reader.read(100) for _ in range(9)).decode() == expected


def test_a_line_from_a_pipe_does_not_wait_for_the_next():
    source, sink = os.pipe()
    with open(source), open(sink, "wb", buffering=0) as pipe:
        pipe.write(b"\x93\xfa\n\x96")
        assert (
            TextReader(partial(os.read, source), find_decoder("sjis"), use_mark=True).read(100)
            == "日\n".encode()
        )


@pytest.mark.parametrize(("label", "raw"), [case[:2] for case in CASES])
def test_noise_agrees_with_ripgrep(ripgrep, tmp_path, label, raw):
    random = Random(label)
    noise = [b"".join(random.choices(SPLINTERS, k=size)) for size in [20_000, *range(30)]]
    assert [str(difference) for difference in differences(ripgrep, tmp_path, label, [raw, *noise])] == []


@pytest.mark.parametrize(("label", "data"), [("ms932", b"\x82\xa0"), ("ucs-2", b"\x42\x30")])
def test_labels_that_the_standard_added_late(label, data):
    assert find_decoder(label)().decode(data, final=True) == "あ"


def test_without_endec_only_legacy_encodings_are_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "endec", None)
    assert find_decoder("utf-16le")
    with pytest.raises(InvalidInput, match="pip install endec"):
        find_decoder("sjis")
