"""The two embedding APIs.

A failure's message reaches the model and the harness's session log. So it quotes neither the provider's
answer (OpenAI's repeats part of a wrong key) nor the HTTP library's error (which can hold a header).
"""

import re
import time
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import httpx2
import msgspec
import numpy as np
from numpy.typing import NDArray

from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.toolsearch import Embeddings

Vectors = NDArray[np.float32]

# A token is at least a byte. OpenAI takes 8,192 tokens an input, and 2,048 inputs and 300,000 tokens a call.
INPUT_BYTES = 2000
# A full batch of 4,096 numbers each, indented, is about 16 MB.
MAX_ANSWER_BYTES = 64 << 20

_tls_context = cache(httpx2.create_ssl_context)  # loading certificates outlasts a local call
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_STATUS_CAUSES = {
    400: "it refused the request; is this an embedding model?",
    401: "the API key is missing or wrong",
    403: "access to the model is denied",
    404: "no such model, or a wrong base URL",
    429: "a rate limit or quota is used up",
    # Ollama's answers for a model that only generates text.
    500: "it failed; is this an embedding model?",
    501: "it cannot do that; is this an embedding model?",
}


class ProviderError(Exception):
    """No vectors can be had. The search goes on without them."""


class _OllamaAnswer(msgspec.Struct):
    embeddings: list[list[float]]


class _OpenAIRow(msgspec.Struct):
    embedding: list[float]
    index: int = 0  # Gemini leaves out a zero


class _OpenAIAnswer(msgspec.Struct):
    data: list[_OpenAIRow]


def _read_ollama(body: bytes) -> list[list[float]]:
    return msgspec.json.decode(body, type=_OllamaAnswer).embeddings


def _read_openai(body: bytes) -> list[list[float]]:
    rows = msgspec.json.decode(body, type=_OpenAIAnswer).data
    by_index = {row.index: row.embedding for row in rows}
    return [by_index[index] for index in range(len(rows))]


class Api(NamedTuple):
    base_url: str
    path: str
    model: str
    options: dict[str, object]
    batch_size: int
    needs_key: bool  # at the default base URL
    read: Callable[[bytes], list[list[float]]]


APIS = {
    # Ollama states no batch limit. Small batches let a slow machine finish, and cache, some in each search.
    "ollama": Api(
        base_url="http://127.0.0.1:11434",
        path="/api/embed",
        model="qwen3-embedding:4b",
        options={"truncate": True},
        batch_size=16,
        needs_key=False,
        read=_read_ollama,
    ),
    "openai": Api(
        base_url="https://api.openai.com/v1",
        path="/embeddings",
        model="text-embedding-3-small",
        options={"encoding_format": "float"},
        batch_size=128,
        needs_key=True,
        read=_read_openai,
    ),
}


class Provider:
    """One search's access to an API: the key and the deadline live no longer. Making one calls nothing."""

    def __init__(self, settings: Embeddings, job: Job) -> None:
        self.api = APIS[settings.provider]
        self.model = settings.model or self.api.model
        self.url = _endpoint(settings.base_url or self.api.base_url, self.api.path)
        key = settings.api_key.strip()
        if self.api.needs_key and not settings.base_url and not key:
            raise ProviderError("no API key is set")
        if not re.fullmatch(r"[!-~]*", key):
            raise ProviderError("the API key holds a character that a header cannot carry")
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._job = job
        self._deadline = time.monotonic() + settings.timeout_ms / 1000

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One call, for at most `api.batch_size` texts: a row of unit length for each."""
        body = self._post([text.encode()[:INPUT_BYTES].decode(errors="ignore") for text in texts])
        try:
            rows = np.array(self.api.read(body), ndmin=2)
        except (ValueError, KeyError, RecursionError):
            raise ProviderError("its answer is not a list of embeddings") from None
        with np.errstate(over="ignore"):
            lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        if len(rows) != len(texts) or not np.all(np.isfinite(lengths) & (lengths > 0)):
            raise ProviderError("its answer does not hold one usable vector for each input")
        return np.asarray(rows / lengths, np.float32)

    def _post(self, inputs: list[str]) -> bytes:
        try:
            with httpx2.stream(
                "POST",
                self.url,
                json={"model": self.model, "input": inputs, **self.api.options},
                headers=self._headers,
                verify=_tls_context(),
                timeout=self._seconds_left(),
                trust_env=self.url.host not in _LOOPBACK,  # a proxy must not see a local provider's traffic
            ) as response:
                if (status := response.status_code) != 200:
                    raise ProviderError(f"HTTP {status}: {_STATUS_CAUSES.get(status, 'it gave no vectors')}")
                body = bytearray()
                for chunk in response.iter_bytes():
                    self._seconds_left()
                    body += chunk
                    if len(body) > MAX_ANSWER_BYTES:
                        raise ProviderError(f"its answer is over {MAX_ANSWER_BYTES >> 20} MiB")
                return bytes(body)
        except httpx2.TimeoutException:
            raise ProviderError("it did not answer in time") from None
        # The last three come from an unusable host name, proxy or certificate file.
        except (httpx2.HTTPError, ValueError, ImportError, OSError) as error:
            raise ProviderError(f"the call to {self.url.host} failed ({type(error).__name__})") from None

    def _seconds_left(self) -> float:
        self._job.check()
        if (left := self._deadline - time.monotonic()) <= 0:
            raise ProviderError("it did not answer in time")
        return left


def _endpoint(base_url: str, path: str) -> httpx2.URL:
    try:
        base = httpx2.URL(base_url.strip())
        if base.scheme in ("http", "https") and base.host and (base.port or 0) < 1 << 16:
            return base.copy_with(path=base.path.rstrip("/") + path)
    except (httpx2.InvalidURL, ValueError):
        pass
    raise ProviderError("the base URL is not an http or https URL")
