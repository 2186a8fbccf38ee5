"""Compares `-E` with ripgrep on every short byte sequence: `python -m benchmarks.differential.encodings`."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from random import Random

from webencodings import LABELS

from benchmarks.differential.commands import Command
from benchmarks.differential.compare import Difference, ask_ripgrep, ask_trg
from tgrepd_engine.workspace.snapshot import Snapshot

BYTES, HIGH, DIGITS = range(256), range(0x80, 256), range(0x2F, 0x3B)
SHIFTS = (b"\x1b(B", b"\x1b(J", b"\x1b(I", b"\x1b$@", b"\x1b$B")
# The bytes at which some decoder changes course.
SPLINTERS = (*SHIFTS, *(bytes([byte]) for byte in b"\0\n\x0e\x1b$(09Aa~\x7f\x80\x81\x8e\x8f\xa1\xbb\xbf"))
SPLINTERS += tuple(bytes([byte]) for byte in b"\xc2\xd8\xdc\xe0\xed\xef\xf0\xf4\xfe\xff")
LONGER_SEQUENCES = {
    "euc-jp": [([0x8E, 0x8F], BYTES, BYTES)],
    "gb18030": [(HIGH, DIGITS, HIGH, DIGITS), ([0x81, 0xFE], DIGITS, BYTES, BYTES)],
    "iso-2022-jp": [(*zip(shift), BYTES, BYTES) for shift in SHIFTS] + [([0x1B], BYTES, BYTES)],
    "utf-8": [(range(0xE0, 0xF8), HIGH, BYTES), (range(0xF0, 0xF8), HIGH, [0x80, 0xBF], BYTES)],
    "utf-16be": [([0xD8, 0xDB, 0xDC], [0, 255], BYTES, BYTES)],
    "utf-16le": [([0, 255], [0xD8, 0xDB, 0xDC], BYTES, BYTES)],
}
LONGER_SEQUENCES["gbk"] = LONGER_SEQUENCES["gb18030"]


def samples(name: str) -> Iterator[bytes]:
    """Lines of every sequence, noise that is cut across many reads, and files that end in mid-character."""
    line_end = "\n".encode(name) if name.startswith("utf-16") else b"\n"
    for ranges in [(BYTES,), (BYTES, BYTES), *LONGER_SEQUENCES.get(name, [])]:
        yield line_end + line_end.join(map(bytes, product(*ranges)))
    random = Random(name)
    yield b"".join(random.choices(SPLINTERS, k=500_000))
    yield b"".join(random.choices([each for each in SPLINTERS if each not in b"\0\n"], k=50_000))
    for size in range(2000):
        yield b"".join(random.choices(SPLINTERS, k=size % 7))


def differences(ripgrep: str, folder: Path, label: str, files: list[bytes]) -> list[Difference]:
    for number, content in enumerate(files):
        (folder / str(number)).write_bytes(content)
    command = Command(folder, ["-a", "-j1", f"--encoding={label}", "", *map(str, range(len(files)))])
    expected = ask_ripgrep(ripgrep, command.argv, folder, {})
    got = ask_trg(Snapshot(bytes(folder)), command.argv, folder, {})
    return [Difference("scan", command._replace(argv=command.argv[:4]), expected, got)] * (got != expected)


def main() -> int:
    ripgrep = shutil.which("rg") or sys.exit("ripgrep is not on PATH")
    found = []
    with tempfile.TemporaryDirectory() as folder:
        for label, name in LABELS.items():
            files = list(samples(name)) if label == name else [bytes(BYTES)]
            found += differences(ripgrep, Path(folder), label, files)
    print(*found, f"{len(LABELS)} labels, {len(found)} differ", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
