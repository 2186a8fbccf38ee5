"""One command line, given to ripgrep and then to `trg`."""

import os
import re
import shlex
import subprocess
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.matrix.processes import TRG, ripgrep

_READ_BYTES = 1 << 20
# In JSON: times, and the bytes that an index had no need to read.
_UNCOMPARABLE = re.compile(rb'"elapsed(_total)?":\{[^}]*\}|"bytes_searched":\d+')


class Outcome(NamedTuple):
    """`digest` is of the exit code and the lines in any order, since ripgrep's files come in any order."""

    seconds: float
    size: int
    digest: tuple[int, int]


class Limits(NamedTuple):
    seconds: float = 600
    size: int = 4 << 30


class Race(NamedTuple):
    command: str
    ours: float
    ripgrep: float
    agrees: bool


def run(command: Sequence[str], cwd: Path, limits: Limits, stdin: bytes | None = None) -> Outcome | None:
    """Into a pipe. None if it passes a limit."""
    pieces, size = [], 0
    source = subprocess.DEVNULL if stdin is None else subprocess.PIPE
    started = time.perf_counter()
    with subprocess.Popen(
        command, cwd=cwd, stdin=source, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        assert process.stdout
        timer = threading.Timer(limits.seconds, process.kill)
        timer.start()
        if process.stdin and stdin:
            with process.stdin:
                process.stdin.write(stdin)
        while size <= limits.size and (piece := os.read(process.stdout.fileno(), _READ_BYTES)):
            pieces.append(piece)
            size += len(piece)
        if size > limits.size:
            process.kill()
        code = process.wait()
        seconds = time.perf_counter() - started
        timer.cancel()
    if size > limits.size or seconds >= limits.seconds:
        return None
    return Outcome(seconds, size, (code, digest(pieces)))


def digest(pieces: list[bytes]) -> int:
    """Of the lines of an output, however it is cut into pieces. A NUL ends a line too."""
    total, rest = 0, []
    for piece in [*pieces, b"\n"]:
        head, found, tail = piece.replace(b"\0", b"\0\n").rpartition(b"\n")
        if found:
            lines = b"".join([*rest, head]).split(b"\n")
            total += sum(
                [hash(_UNCOMPARABLE.sub(b"", line) if b'"elapsed' in line else line) for line in lines]
            )
            total += len(lines)  # An empty line's hash is 0.
            rest.clear()
        rest.append(tail)
    return total


def race(argv: Sequence[str], cwd: Path, limits: Limits | None = None) -> Race | None:
    """None if ripgrep passes a limit. `trg` gets ten times as long, and is wrong if it takes that."""
    limits = limits or Limits()
    if not (theirs := run([ripgrep(), *argv], cwd, limits)):
        return None
    ours = run([*TRG, *argv], cwd, Limits(10 * limits.seconds, 2 * limits.size))
    seconds, agrees = (ours.seconds, ours.digest == theirs.digest) if ours else (10 * limits.seconds, False)
    return Race(shlex.join(argv)[:200], seconds, theirs.seconds, agrees)
