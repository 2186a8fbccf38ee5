"""One catalogue, and the ways to search it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import re2

from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.errors import InvalidInput, InvalidPattern
from tgrepd_protocol.search import parse_params
from tgrepd_protocol.toolsearch import (
    Catalogue,
    Embeddings,
    Mode,
    Ranking,
    ToolDefinition,
    ToolGroup,
    ToolMatch,
    ToolQuery,
    ToolSearchResult,
)
from tgrepd_toolsearch.cache import VectorCache, default_path
from tgrepd_toolsearch.lexical import LexicalIndex
from tgrepd_toolsearch.providers import Provider, ProviderError, Vectors
from tgrepd_toolsearch.semantic import SemanticIndex
from tgrepd_toolsearch.text import read_tool, well_formed

# The share of a hybrid score that comes from embeddings; chosen on the benchmark's tuning half.
SEMANTIC_WEIGHT = 0.75


class ToolIndex:
    """Searches a fixed catalogue; make a new one when the catalogue changes. Safe to share between threads.

    A tool has a `name`, a `description` and `parameters` (JSON Schema). `cache` is the vector cache's file.
    """

    def __init__(
        self, tools: Iterable[ToolDefinition | Mapping[str, Any]], *, cache: Path | None = None
    ) -> None:
        try:
            definitions = msgspec.convert(list(tools), Catalogue)
        except msgspec.ValidationError as error:
            raise InvalidInput(f"invalid tools: {error}") from None
        for name, count in Counter(tool.name for tool in definitions).items():
            if count > 1:
                raise InvalidInput(f"invalid tools: {count} are named {name!r}")
        # In name order, so that ties do not depend on the order of registration.
        self._tools = sorted(map(read_tool, definitions))
        self._by_name: dict[str, list[int]] = {}
        for position, tool in enumerate(self._tools):
            for name in {tool.name.casefold(), tool.bare_name.casefold()}:
                self._by_name.setdefault(name, []).append(position)
        self._lexical = LexicalIndex(self._tools)
        self._semantic = SemanticIndex(self._tools, VectorCache(cache or default_path()))

    def search(
        self, query: str = "", *, limit: int = 3, mode: Mode = "hybrid", embeddings: Embeddings | None = None
    ) -> ToolSearchResult:
        """The best `limit` tools for `query`, or the inventory if it is empty. Raises `InvalidInput`."""
        settings = msgspec.to_builtins(embeddings)  # making a struct validates nothing
        values = {"query": query, "limit": limit, "mode": mode, "embeddings": settings}
        return self.answer(parse_params(values, ToolQuery), Job())

    def answer(self, request: ToolQuery, job: Job) -> ToolSearchResult:
        """As `search`, for a request that is already validated."""
        query = well_formed(request.query).strip()
        if not query:
            return ToolSearchResult(ranking="inventory", total=len(self._tools), inventory=self._inventory())
        named = self._named(query)
        ranking: Ranking = "exact" if named else "bm25"
        reason = None
        if request.mode == "pattern":
            ranking, order = "pattern", self._matching(query, job)
        else:
            scores = self._lexical.scores(query)
            ranked = int(np.count_nonzero(scores))
            if request.mode == "hybrid" and request.embeddings and self._tools and not named:
                try:
                    similarities = self._semantic.scores(query, Provider(request.embeddings, job))
                    ranking, scores, ranked = "hybrid", _blend(scores, similarities), len(scores)
                except ProviderError as error:
                    reason = f"embeddings from {request.embeddings.provider} failed: {error}"
            order = np.argsort(-scores, kind="stable")[:ranked].tolist()
        found = list(dict.fromkeys(named + order))
        best = [self._tools[position] for position in found[: request.limit]]
        return ToolSearchResult(
            ranking=ranking,
            matches=[ToolMatch(tool.name, tool.summary) for tool in best],
            total=len(found),
            degraded=reason is not None,
            reason=reason,
        )

    def _named(self, query: str) -> list[int]:
        """The tool of exactly this name, then those that differ only in case or by an MCP prefix."""
        return sorted(self._by_name.get(query.casefold(), ()), key=lambda at: self._tools[at].name != query)

    def _matching(self, pattern: str, job: Job) -> list[int]:
        """The tools whose name matches, then those whose description does."""
        options = re2.Options()
        options.case_sensitive = options.log_errors = False
        try:
            search = re2.compile(pattern, options).search
        except re2.error as error:
            raise InvalidPattern(f"invalid pattern: {error.args[0].decode(errors='replace')}") from None
        by_name, by_description = [], []
        for position, tool in enumerate(self._tools):
            job.check()
            if search(tool.name) or search(tool.bare_name):
                by_name.append(position)
            elif search(tool.description):
                by_description.append(position)
        return by_name + by_description

    def _inventory(self) -> list[ToolGroup]:
        groups: dict[str, list[str]] = {}
        for tool in self._tools:
            groups.setdefault(tool.prefix, []).append(tool.bare_name)
        return [ToolGroup(prefix, names) for prefix, names in sorted(groups.items())]


def _blend(lexical: Vectors, semantic: Vectors) -> Vectors:
    """A weighted sum, after stretching each to run from 0 to 1: models differ in their range of cosines."""
    return (1 - SEMANTIC_WEIGHT) * _stretch(lexical) + SEMANTIC_WEIGHT * _stretch(semantic)


def _stretch(scores: Vectors) -> Vectors:
    return np.asarray((scores - scores.min()) / (np.ptp(scores) or 1), np.float32)
