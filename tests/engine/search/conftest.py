import pytest

from tgrepd_engine.runtime import costs


@pytest.fixture
def scans_use_the_searcher(monkeypatch):
    monkeypatch.setattr(costs, "LOADING_KERNELS", costs.UNLIMITED << 20)
