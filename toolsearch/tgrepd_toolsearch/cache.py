"""Vectors on disk, so that a tool is embedded once. A row is a SHA-256 hash and a vector, nothing else.

The cache only saves calls: one that cannot be read or written acts as an empty one.
"""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from tgrepd_platform.directories import cache_directory
from tgrepd_protocol.toolsearch import MAX_TOOLS

MAX_ROWS = 2 * MAX_TOOLS


def default_path() -> Path:
    return Path(cache_directory(), "tool-vectors.sqlite")


class VectorCache:
    """Safe to share between threads and processes. The oldest rows make room for new ones."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def read(self, hashes: Sequence[bytes], size: int) -> dict[bytes, bytes]:
        """The stored vectors that are `size` bytes long."""
        marks = ",".join("?" * len(hashes))
        select = f"SELECT hash, vector FROM vectors WHERE length(vector) = ? AND hash IN ({marks})"
        with suppress(OSError, sqlite3.Error), self._open() as database:
            return dict(database.execute(select, [size, *hashes]))
        return {}

    def write(self, vectors: Mapping[bytes, bytes]) -> None:
        with suppress(OSError, sqlite3.Error), self._open() as database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", vectors.items())
            database.execute(
                "DELETE FROM vectors WHERE rowid <= (SELECT max(rowid) FROM vectors) - ?", [MAX_ROWS]
            )

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(self._path)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS vectors (hash BLOB PRIMARY KEY, vector BLOB)")
            yield database
