"""`-z` and `--pre`: files that are searched as a library decompresses them, or as a program prints them."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from shutil import which

from tgrepd_engine.files.filters import Filters
from tgrepd_engine.files.globs import Listing, Typed
from tgrepd_engine.ripgrep.options import Caller, Options
from tgrepd_engine.runtime.os_errors import describe
from tgrepd_engine.search.narrowing import Files, ending_in, numbered
from tgrepd_engine.search.searcher import Unpack, Unsifted
from tgrepd_engine.text.reader import Read, ReadFailed
from tgrepd_protocol.search import Scope

# By a name's ending: the module whose `open` reads such a file, or the command that prints it.
DECOMPRESSORS: dict[bytes, str | tuple[str, ...]] = {
    **dict.fromkeys((b".gz", b".tgz"), "gzip"),
    **dict.fromkeys((b".bz2", b".tbz2"), "bz2"),
    **dict.fromkeys((b".xz", b".txz", b".lzma"), "lzma"),
    b".lz4": "lz4.frame",
    b".br": ("brotli", "-d", "-c"),
    **dict.fromkeys((b".zst", b".zstd"), ("zstd", "-q", "-d", "-c")),
    b".Z": ("uncompress", "-c"),
}
MOST_COMPLAINT_BYTES = 1 << 16


def find_packed(options: Options, caller: Caller, files: Files) -> list[Unsifted]:
    """Programs run only in the caller's process. The daemon raises `OutsideRoot` where one is needed."""
    if options.pre:
        caller.require_here("running a program")
        unpack: Unpack = partial(_printed_by, (options.pre,), caller.cwd, takes_path=True)
        ways = [(position, path, unpack) for position, path in numbered(files) if _is_chosen(options, path)]
    else:
        ways = [
            (position, path, way)
            for position, path in ending_in(files, tuple(DECOMPRESSORS))
            if (way := _decompressor(path, caller))
        ]
    return [Unsifted(path, position, files.explicit, unpack=way) for position, path, way in ways]


def _is_chosen(options: Options, path: bytes) -> bool:
    directory, slash, name = path.removeprefix(b"./").rpartition(b"/")
    filters = Filters(Scope(glob=options.pre_glob, hidden=True))
    return bool(filters.admit(Listing([name], [False]), Typed(directory + slash), {}))


def _decompressor(path: bytes, caller: Caller) -> Unpack | None:
    """As in ripgrep, a file whose program is not installed is searched as it is."""
    way = DECOMPRESSORS[path[path.rindex(b".") :]]
    if isinstance(way, str):
        return partial(_decompressed_by, way)
    caller.require_here("running a program")
    return partial(_printed_by, way, caller.cwd, takes_path=False) if which(way[0]) else None


@contextmanager
def _decompressed_by(module: str, path: bytes, descriptor: int) -> Iterator[Read]:
    with open(descriptor, "rb", closefd=False) as packed, import_module(module).open(packed, "rb") as file:

        def read(size: int) -> bytes:
            try:
                data: bytes = file.read(size)
            except Exception as error:  # Each library has errors of its own.
                raise ReadFailed(f"cannot decompress: {error}") from None
            return data

        yield read


@contextmanager
def _printed_by(
    command: tuple[str, ...], cwd: str, path: bytes, descriptor: int, *, takes_path: bool
) -> Iterator[Read]:
    """The program has the file as its input. Its failure is an error unless we stopped reading first."""
    with tempfile.TemporaryFile() as complaints:
        try:
            process = subprocess.Popen(
                [*command, *[path] * takes_path],
                cwd=cwd,
                stdin=descriptor,
                stdout=subprocess.PIPE,
                stderr=complaints,
            )
        except OSError as error:
            raise ReadFailed(f"{command[0]} could not start: {describe(error)}") from None

        def read(size: int) -> bytes:
            assert process.stdout
            data = os.read(process.stdout.fileno(), size)
            if not data and process.wait():
                complaint = (
                    os.pread(complaints.fileno(), MOST_COMPLAINT_BYTES, 0).decode(errors="replace").strip()
                )
                raise ReadFailed(f"{command[0]} failed with exit code {process.returncode}: {complaint}")
            return data

        with process:
            yield read
