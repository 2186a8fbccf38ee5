import pytest

from support.embeddings import EmbeddingServer


@pytest.fixture
def server():
    with EmbeddingServer() as running:
        yield running
