"""BM25 over the tools' words."""

from collections.abc import Sequence

import bm25s
import numpy as np
import Stemmer
from bm25s.stopwords import STOPWORDS_EN
from numpy.typing import NDArray

from tgrepd_toolsearch.text import ToolText, words

_STOPWORDS = frozenset(STOPWORDS_EN)


class LexicalIndex:
    def __init__(self, tools: Sequence[ToolText]) -> None:
        self._size = len(tools)
        documents = [
            terms(f"{tool.server} {tool.bare_name} {tool.description} {tool.parameters}") for tool in tools
        ]
        self._bm25 = None
        if any(documents):
            self._bm25 = bm25s.BM25()
            self._bm25.index(documents, show_progress=False)

    def scores(self, query: str) -> NDArray[np.float32]:
        """One score per tool; zero where it shares no term with the query."""
        total = np.zeros(self._size, np.float32)
        if self._bm25 and (wanted := terms(query)):
            total += self._bm25.get_scores(wanted)
        return total


def terms(text: str) -> list[str]:
    # A stemmer must not be shared between threads, and is cheap to make.
    stemmer = Stemmer.Stemmer("english", 0)
    return list(stemmer.stemWords([word for word in words(text) if word not in _STOPWORDS]))
