"""Queries, sampled from the tree by seed."""

import math
import os
import random
import re
import subprocess
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from benchmarks.matrix.processes import ripgrep

_SAMPLED_FILES = 600
_SAMPLED_BYTES = 1 << 16
# Classes that print most lines run in a directory of at most this size, so that the answer can be checked.
_LARGE_DIRECTORY_BYTES = 40 << 20
_MILLION = 1_000_000
_IDENTIFIER = re.compile(r"\b[^\W\d]\w{7,60}\b")
_WORD = re.compile(r"\b[^\W\d]\w{2,60}\b")
_TYPES = {".c": "c", ".go": "go", ".py": "py", ".js": "js", ".ts": "ts", ".rs": "rust", ".md": "md"}
_TYPES |= dict.fromkeys((".1", ".2", ".3"), "man")
_BROAD = ("read", "struct device", r"goto\s+\w+;")
_NO_LITERAL = (
    r"[A-Z]{6}[0-9]{4}[A-Z]",
    r"\b[0-9a-f]{32}\b",
    r"\w{70,}",
    r"\d{4}\W\d{2}\W\d{2}\s",
    r"[a-z][A-Z]{3}[a-z]\d",
    r"^\s*[a-z]+\s+[A-Z]+\s+\d+$",
)

Mode = Literal["lines", "files", "counts", "listing"]


@dataclass(frozen=True)
class Query:
    patterns: tuple[str, ...]
    switches: tuple[str, ...] = ()
    path: str | None = None
    glob: str | None = None
    file_type: str | None = None
    context: int = 0
    mode: Mode = "lines"

    def arguments(self) -> list[str]:
        """For ripgrep, and for the commands that take its flags."""
        by_mode = {"lines": ["-n"], "files": ["-l"], "counts": ["-c"], "listing": ["--files"]}
        valued = {"-g": self.glob, "-t": self.file_type, "-C": self.context}
        return [
            *by_mode[self.mode],
            *["-H", "--null", *self.switches],
            *[word for flag, value in valued.items() if value for word in (flag, str(value))],
            *[word for pattern in self.patterns for word in ("-e", pattern)],
            *(["--", self.path] if self.path else []),
        ]

    def options(self, page: int) -> dict[str, Any]:
        """For the socket and the library."""
        names = {"-i": "case_insensitive", "-w": "word_boundary", "-U": "multiline", "-v": "invert_match"}
        names["-F"] = "fixed_string"
        options: dict[str, Any] = {
            "pattern": self.patterns and self.patterns[0],
            "extra_patterns": self.patterns[1:],
            "paths": self.path and [self.path],
            "glob": self.glob and [self.glob],
            "file_type": self.file_type,
            "before_context": self.context,
            "after_context": self.context,
            "files_only": self.mode == "files",
            "count": self.mode == "counts",
            "max_results": self.mode == "lines" and page,
            **{names[switch]: True for switch in self.switches},
        }
        return {name: value for name, value in options.items() if value}

    def tool_arguments(self) -> dict[str, Any]:
        """For the `grep` tool."""
        arguments = {"pattern": self.patterns[0], "path": self.path, "include": self.glob}
        arguments |= {"context": self.context, "case_insensitive": "-i" in self.switches}
        return {name: value for name, value in arguments.items() if value}


def list_files(root: Path) -> list[str]:
    listing = subprocess.check_output([ripgrep(), "--no-config", "--files", "--null"], cwd=root)
    return sorted(map(os.fsdecode, listing.split(b"\0")[:-1]))


class Sampler:
    """Draws from a sample of the tree's files. No word is handed out twice, until a small tree runs out."""

    def __init__(self, root: Path, seed: int) -> None:
        self._root, self._rng = root, random.Random(seed)
        self.sizes = {path: (root / path).stat().st_size for path in list_files(root)}
        self._texts: dict[str, str] = {}
        for path in self._rng.sample(list(self.sizes), min(_SAMPLED_FILES, len(self.sizes))):
            with open(root / path, "rb") as file:
                text = file.read(_SAMPLED_BYTES).decode(errors="replace")
            if "\0" not in text and _IDENTIFIER.search(text):
                self._texts[path] = text
        if not self._texts:
            raise SystemExit(f"{root} has no text to sample queries from")
        self._lines = [line for text in self._texts.values() for line in text.splitlines()]
        self._scale = sum(self.sizes.values()) / sum(map(len, self._texts.values()))
        self._lines_with = Counter(
            word for line in self._lines for word in dict.fromkeys(_WORD.findall(line))
        )
        self._used: set[str] = set()

    def classes(self, samples: int) -> dict[str, list[Query]]:
        """The headline classes get more than `samples` queries, and the heaviest get fewer."""
        few, many = max(samples // 3, 1), 25 * samples // 3
        makers: dict[str, tuple[int, Callable[[], Query]]] = {
            "identifiers": (100 * samples // 3, lambda: Query((self.identifier(),))),
            "agent mix": (20 * samples, self._agent_query),
            "alternations": (many, lambda: Query((self._alternation(),))),
            "a.*b": (many, lambda: Query((self._pair(".*", same_line=True),))),
            "-i": (many, lambda: Query((self.identifier().lower(),), ("-i",))),
            "rare": (samples, lambda: Query((self.rare_word(),))),
            "common": (samples, lambda: Query((self.common_word(),))),
            "absent": (samples, lambda: Query((f"{self.identifier()}_{self._rng.getrandbits(24):x}",))),
            "one or two characters": (samples, lambda: Query((self._short_text(),), ("-F",))),
            "-w": (samples, lambda: Query((self.identifier(),), ("-w",))),
            "-U": (samples, lambda: Query((self._pair(r".*\n.*", same_line=False),), ("-U",))),
            "-v": (
                few,
                lambda: Query((self.common_word(),), ("-v",), self.largest_directory(_LARGE_DIRECTORY_BYTES)),
            ),
            "-l": (samples, lambda: Query((self.identifier(),), mode="files")),
            "-c": (samples, lambda: Query((self.identifier(),), mode="counts")),
            "long context": (samples, lambda: Query((self.identifier(),), context=15)),
            "glob": (samples, lambda: self._narrowed("glob")),
            "type": (samples, lambda: self._narrowed("type")),
            "subdirectory": (samples, lambda: self._narrowed("directory")),
            "one file": (samples, lambda: self._narrowed("file")),
            "2,000 fixed strings": (few, lambda: Query(tuple(self.rare_words(2000)), ("-F",))),
        }
        drawn = {name: [make() for _ in range(count)] for name, (count, make) in makers.items()}
        million = min(self._lines_with, key=lambda word: abs(self._lines_with[word] * self._scale - _MILLION))
        listing = Query((), mode="listing")
        return drawn | {
            "no literal": [Query((pattern,)) for pattern in _NO_LITERAL],
            "broad": [Query((pattern,)) for pattern in _BROAD],
            "a million matches": [Query((million,))],
            "most lines": [Query(("[a-z]",), path=self.largest_directory(_LARGE_DIRECTORY_BYTES))],
            "most lines, -c": [Query((r"\w",), mode="counts")],
            "file listing": [listing, self._narrowed("glob", query=listing)],
        }

    def rare_word(self) -> str:
        """Of a few identifiers, the one on the fewest sampled lines."""
        text = self._texts[self._file()]
        words = _IDENTIFIER.findall(text)
        drawn = [word for word in self._rng.choices(words, k=8) if word not in self._used] or words
        return self._take(min(drawn, key=lambda word: (self._lines_with[word], -len(word))))

    def rare_words(self, count: int) -> list[str]:
        return list(dict.fromkeys(self.rare_word() for _ in range(count)))

    def words_on(self, lines: int, count: int) -> list[str]:
        """Words that about so many of the tree's lines hold. The sample suggests, and ripgrep counts."""

        def distance(holding: float) -> float:
            return abs(math.log(max(holding, 1) / lines))

        def lines_holding(word: str) -> int:
            command = [ripgrep(), "--no-config", "-cIF", word, "."]
            return sum(map(int, subprocess.run(command, cwd=self._root, capture_output=True).stdout.split()))

        likeliest = sorted(self._lines_with, key=lambda word: distance(self._lines_with[word] * self._scale))
        return sorted(likeliest[: 10 + count], key=lambda word: distance(lines_holding(word)))[:count]

    def second_commonest_glob(self) -> str:
        """Such as `*.h`, in a tree of C."""
        suffixes = Counter(Path(path).suffix for path in self.sizes)
        return f"*{suffixes.most_common(2)[-1][0]}"

    def _take(self, word: str) -> str:
        self._used.add(word)
        return word

    def _file(self) -> str:
        return self._rng.choice(list(self._texts))

    def identifier(self, path: str | None = None) -> str:
        """Any of the distinct words, of eight characters or more, in any file."""
        words = list(dict.fromkeys(_IDENTIFIER.findall(self._texts[path or self._file()])))
        return self._take(self._rng.choice([word for word in words if word not in self._used] or words))

    def common_word(self) -> str:
        ranked = [word for word, _ in self._lines_with.most_common(200)]
        return self._take(
            self._rng.choice([word for word in ranked[20:] if word not in self._used] or ranked)
        )

    def _short_text(self) -> str:
        """Of those that match at most a million lines."""
        for _ in range(100):
            word = self._rng.choice(_IDENTIFIER.findall(self._texts[self._file()]))
            text = word[self._rng.randrange(len(word) - 1) :][: self._rng.randint(1, 2)]
            if text not in self._used and sum(text in line for line in self._lines) * self._scale < _MILLION:
                break
        return self._take(text)

    def _alternation(self, path: str | None = None) -> str:
        arms = self._rng.choices([2, 3, 4, 6, 15], [45, 25, 15, 12, 3])[0]
        return "|".join(self.identifier(path) for _ in range(arms))

    def _pair(self, between: str, *, same_line: bool, path: str | None = None) -> str:
        """An identifier, and a word that follows it on its line or on the next."""
        path = path or self._file()
        text, first = self._texts[path], self.identifier(path)
        lines = [*text[text.index(first) + len(first) :].split("\n", 2), ""]
        following = _WORD.findall(lines[0 if same_line else 1])
        return first + between + (self._rng.choice(following) if following else self.identifier(path))

    def _narrowed(self, by: str, path: str | None = None, query: Query | None = None) -> Query:
        """A query whose scope holds the file at `path`."""
        path = path or self._file()
        query = query or Query((self.identifier(path),))
        suffix, folders = Path(path).suffix, Path(path).parts[:-1]
        if by == "type" and suffix in _TYPES:
            return replace(query, file_type=_TYPES[suffix])
        if by in ("type", "glob"):
            # A bare `*` would have ripgrep search `.git`.
            return replace(query, glob=f"*{suffix}" if suffix else Path(path).name)
        if by == "directory" and folders:
            return replace(query, path="/".join(folders[: self._rng.randint(1, len(folders))]))
        return replace(query, path=path) if by == "file" else query

    def _agent_query(self) -> Query:
        """In the proportions counted in a coding agent's public searches."""
        path, roll = self._file(), self._rng.random
        shape = roll()
        if shape < 0.52:
            pattern = self.identifier(path)
        elif shape < 0.79:
            pattern = self._alternation(path)
        else:
            pattern = self._pair(".*", same_line=True, path=path)
            pattern += f"|{self.identifier(path)}" if shape < 0.85 else ""
        query = Query((pattern,), ("-i",) * (roll() < 0.03), context=8 * (roll() < 0.36))
        if roll() < 0.09:
            query = self._narrowed("glob", path, query)
        return self._narrowed(self._rng.choices(["directory", "file", "root"], [53, 30, 17])[0], path, query)

    def largest_directory(self, most_bytes: int) -> str | None:
        totals: Counter[str] = Counter()
        for path, size in self.sizes.items():
            while path:
                path = path.rpartition("/")[0]
                totals[path] += size
        fitting = (path for path, size in totals.most_common() if size <= most_bytes)
        return next(fitting, "") or None
