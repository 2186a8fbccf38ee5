"""BM25 over the tools' words."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import bm25s
import numpy as np
import Stemmer
from bm25s.stopwords import STOPWORDS_EN
from numpy.typing import NDArray

from tgrepd_toolsearch.text import WORD, ToolText, words

# Chosen on the benchmark's tuning half.
NAME_WEIGHT = 3  # how many times a word of the name counts
TERM_SATURATION = 1.2  # BM25's k1
LENGTH_PENALTY = 0.5  # BM25's b
# A query's word counts as itself, or this share of its best synonym if that is more.
SYNONYM_WEIGHT = 0.5

_STOPWORDS = frozenset({*STOPWORDS_EN, "s", "t"})  # what is left of "user's" and "don't"
# Short forms that agents write and descriptions spell out. No stemmer joins them.
_ABBREVIATIONS = {
    "db": "database",
    "dir": "directory",
    "k8s": "kubernetes",
    "pr": "pull request",
    "prs": "pull request",
    "repo": "repository",
    "repos": "repository",
}


class LexicalIndex:
    def __init__(self, tools: Sequence[ToolText]) -> None:
        self._size = len(tools)
        documents = [
            _terms(f"{tool.server} {tool.bare_name}") * NAME_WEIGHT
            + _terms(f"{tool.description} {tool.parameters}")
            for tool in tools
        ]
        self._bm25 = None
        if any(documents):
            self._bm25 = bm25s.BM25(k1=TERM_SATURATION, b=LENGTH_PENALTY)
            self._bm25.index(documents, show_progress=False)

    def scores(self, query: str) -> NDArray[np.float32]:
        """One score per tool; zero where it shares no term or synonym with the query."""
        total = np.zeros(self._size, np.float32)
        for term in _terms(query):
            alike = [self._score(other) for other in _synonyms().get(term, ())]
            total += np.maximum(self._score(term), SYNONYM_WEIGHT * np.max(alike, 0) if alike else 0)
        return total

    def _score(self, term: str) -> NDArray[np.float32]:
        if self._bm25 and term in self._bm25.vocab_dict:
            return np.asarray(self._bm25.get_scores([term]))
        return np.zeros(self._size, np.float32)


@cache
def _synonyms() -> dict[str, set[str]]:
    alike: dict[str, set[str]] = {}
    for line in Path(__file__).with_name("synonyms.txt").read_text().splitlines()[1:]:
        group = _terms(line)
        for term in group:
            alike.setdefault(term, set()).update(other for other in group if other != term)
    return alike


def _terms(text: str) -> list[str]:
    # A stemmer must not be shared between threads, and is cheap to make.
    stemmer = Stemmer.Stemmer("english", 0)
    return list(stemmer.stemWords([word for word in _spellings(text) if word not in _STOPWORDS]))


def _spellings(text: str) -> Iterator[str]:
    """A camel-case word counts whole as well as in parts, so that "github" finds "GitHub"."""
    for word in WORD.findall(text):
        whole = word.casefold()
        yield from _ABBREVIATIONS.get(whole, whole).split()
        if word != whole and whole not in _ABBREVIATIONS and len(parts := words(word)) > 1:
            yield from (spelt for part in parts for spelt in _ABBREVIATIONS.get(part, part).split())
