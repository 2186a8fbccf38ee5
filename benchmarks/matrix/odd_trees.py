"""`trg` on trees that are made from part of the real one: as other editors save it, and among large files."""

import codecs
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.matrix.bench import Bench
from benchmarks.matrix.processes import index_folder, serving

_INTERFACE = "other trees"
_FILES = 14_000
_LONGEST_FILE = 64 << 10
_IGNORE_RULES = 50_000
_LARGEST_LOG = 2 << 30
_LOG_LINE = b"2020-01-01 12:00:00 INFO a request was served in good time\n"


def _crlf(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")


# How each file is saved, and what to ask.
_SAVED: dict[str, tuple[Callable[[bytes], bytes], list[str]]] = {
    "CRLF": (_crlf, ["--crlf", "-n", ";$"]),
    "CRLF with a BOM": (lambda text: codecs.BOM_UTF8 + _crlf(text), ["-c", "return"]),
    "UTF-16": (lambda text: _crlf(text).decode(errors="replace").encode("utf-16"), ["-c", "return"]),
}


@contextmanager
def _copy(bench: Bench, convert: Callable[[bytes], bytes] = bytes) -> Iterator[Path]:
    """A checkout of files from all over the tree, on the disk that holds the index."""
    paths = [path for path, size in bench.sampler.sizes.items() if size <= _LONGEST_FILE]
    with tempfile.TemporaryDirectory(dir=index_folder().parent) as scratch:
        root = Path(scratch).resolve()
        subprocess.run(["git", "init", "-q", root], check=True)
        for path in paths[:: max(len(paths) // _FILES, 1)][:_FILES]:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(convert((bench.root / path).read_bytes()))
        yield root


def saved(bench: Bench) -> None:
    for name, (convert, argv) in _SAVED.items():
        with _copy(bench, convert) as root, serving(root):
            bench.race(_INTERFACE, f"{name}, {' '.join(argv)}", [argv] * bench.samples, root)


def logs(bench: Bench) -> None:
    """The log is as large as the whole tree, up to 2 GiB."""
    words = bench.sampler.rare_words(bench.samples)
    with _copy(bench) as root:
        folder = next(
            (path.name for path in sorted(root.iterdir()) if path.is_dir() and path.name[0] != "."), "."
        )
        (root / ".gitignore").write_text("/ignored.log\n")
        (root / "ignored.log").write_bytes(_LOG_LINE)
        with open(root / "growing.log", "wb", buffering=0) as log:
            size = min(sum(bench.sampler.sizes.values()), _LARGEST_LOG)
            while log.tell() < size:
                log.write(_LOG_LINE * 10_000)

            def after_an_append() -> Iterator[list[str]]:
                for word in words:
                    log.write(_LOG_LINE)
                    yield [word]

            with serving(root):
                bench.race(_INTERFACE, "beside a growing log", after_an_append(), root)
                bench.race(
                    _INTERFACE,
                    "an ignored file first",
                    [[word, "ignored.log", folder] for word in words],
                    root,
                )
        os.remove(log.name)
        (root / ".gitignore").write_text(
            "".join(f"/generated/file_{number}.c\n" for number in range(_IGNORE_RULES))
        )
        bench.race(_INTERFACE, "50,000 ignore rules, with no daemon", [[word] for word in words], root)
