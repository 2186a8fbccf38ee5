"""ripgrep's time and answer, from one run, and the check of another tool's answer against it."""

import os
import re
import subprocess
import time
from array import array
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import ahocorasick

from benchmarks.matrix.processes import ripgrep
from benchmarks.matrix.queries import Query

PAGE = 250
_MATCH = re.compile(rb"[^\0]*\0\d+:")


class Answer(NamedTuple):
    """`lines` are as ripgrep prints them. With a `total`, they are one page and may be cut short."""

    seconds: float
    lines: list[bytes]
    total: int | None = None


def timed_output(command: list[str], root: Path) -> tuple[float, bytes]:
    started = time.perf_counter()
    done = subprocess.run(command, cwd=root, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    seconds = time.perf_counter() - started
    if done.returncode not in (0, 1):
        raise SystemExit(f"{' '.join(command)[:200]} exited with {done.returncode}")
    return seconds, done.stdout


def output_lines(output: bytes, query: Query) -> list[bytes]:
    """Without separators and notices, which name no path."""
    if query.mode in ("files", "listing"):
        return output.split(b"\0")[:-1]
    return [line for line in output.split(b"\n") if b"\0" in line]


def in_path_order(lines: list[bytes]) -> list[bytes]:
    by_path: dict[bytes, list[bytes]] = {}
    for line in lines:
        by_path.setdefault(line.partition(b"\0")[0], []).append(line)
    return [line for path in sorted(by_path, key=lambda path: path.split(b"/")) for line in by_path[path]]


@dataclass
class Reference:
    """A large answer is kept as its hash, its first page, and the hashes of its matches' places."""

    seconds: float
    digest: int
    total: int
    page: list[bytes]
    places: "array[int]"

    @classmethod
    def of(cls, seconds: float, lines: list[bytes], query: Query) -> "Reference":
        places = array("q", [hash(match[0]) for line in lines if (match := _MATCH.match(line))])
        total = len(places) if query.context else len(lines)
        return cls(seconds, hash(tuple(lines)), total, lines[: PAGE * (2 * query.context + 1)], places)

    def agrees_with(self, answer: Answer) -> bool:
        if answer.total is None:
            return hash(tuple(answer.lines)) == self.digest
        matches = sum(1 for line in answer.lines if _MATCH.match(line))
        page = [line.removesuffix(b"\r") for line in self.page[: len(answer.lines)]]
        # A match over several lines may carry a page past its size.
        return (
            answer.total == self.total
            and matches >= min(PAGE, self.total)
            and page == [line.removesuffix(b"\r") for line in answer.lines[: len(page)]]
        )

    def includes(self, places: list[tuple[str, int]], total: int) -> bool:
        """Checks the `grep` tool's paths and line numbers. It ranks lines, and may end a page early."""
        shown = {hash(b"%s\0%d:" % (os.fsencode(path), number)) for path, number in places}
        is_sound = len(shown) == len(places) and shown.issubset(self.places)
        return total == self.total and bool(shown) == bool(total) and is_sound


class Ripgrep:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._known: dict[Query, Reference] = {}

    def reference(self, query: Query) -> Reference:
        if query not in self._known:
            self._known[query] = Reference.of(*self._run(query), query)
        return self._known[query]

    def literals(self, words: list[str]) -> list[Query]:
        """A query for each word. One run gives all their answers, so their times mean nothing."""
        held: dict[str, list[bytes]] = {word: [] for word in words}
        finder = ahocorasick.Automaton()
        for word in words:
            finder.add_word(word, word)
        finder.make_automaton()
        for line in self._run(Query(tuple(words), ("-F",)))[1]:
            content = line.partition(b"\0")[2].partition(b":")[2].decode(errors="replace")
            for word in {word for _, word in finder.iter(content)}:
                held[word].append(line)
        queries = [Query((word,), ("-F",)) for word in words]
        for query in queries:
            self._known[query] = Reference.of(0.0, held[query.patterns[0]], query)
        return queries

    def _run(self, query: Query) -> tuple[float, list[bytes]]:
        seconds, output = timed_output([ripgrep(), "--no-config", *query.arguments()], self._root)
        return seconds, in_path_order(output_lines(output, query))
