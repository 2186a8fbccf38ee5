"""Cosine similarity between a query and the tools."""

import hashlib
from collections.abc import Sequence

import msgspec
import numpy as np

from tgrepd_toolsearch.cache import VectorCache
from tgrepd_toolsearch.providers import Provider, ProviderError, Vectors
from tgrepd_toolsearch.text import ToolText


class SemanticIndex:
    def __init__(self, tools: Sequence[ToolText], cache: VectorCache) -> None:
        self._tools = tools
        self._cache = cache
        self._latest: tuple[bytes, Vectors] | None = None

    def scores(self, query: str, provider: Provider) -> Vectors:
        """One similarity per tool. The query's vector is never stored."""
        (wanted,) = provider.embed([query])
        # Vectors compare only within one space. The length gives away most models swapped under one name.
        endpoint = provider.url.copy_with(userinfo=b"", query=None)
        space = msgspec.json.encode([str(endpoint), provider.model, len(wanted)])
        latest = self._latest
        if latest is None or latest[0] != space:
            latest = self._latest = space, self._embed_tools(provider, space, len(wanted))
        return np.asarray(latest[1] @ wanted)

    def _embed_tools(self, provider: Provider, space: bytes, dimensions: int) -> Vectors:
        """Each batch is stored as it arrives, so a search that runs out of time helps the next."""
        passages = [tool.passage for tool in self._tools]
        hashes = [hashlib.sha256(space + passage.encode()).digest() for passage in passages]
        known = self._cache.read(hashes, dimensions * np.float32().itemsize)
        missing = [pair for pair in zip(hashes, passages, strict=True) if pair[0] not in known]
        for start in range(0, len(missing), provider.api.batch_size):
            batch = dict(missing[start : start + provider.api.batch_size])
            vectors = provider.embed(list(batch.values()))
            if vectors.shape[1] != dimensions:
                raise ProviderError("its vectors differ in length")
            fresh = {digest: vector.tobytes() for digest, vector in zip(batch, vectors, strict=True)}
            self._cache.write(fresh)
            known |= fresh
        return np.frombuffer(b"".join(known[digest] for digest in hashes), np.float32).reshape(-1, dimensions)
