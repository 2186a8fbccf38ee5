import pytest

from support.homes import AGENT_VARIABLES
from support.programs import program


@pytest.fixture
def user_home(tmp_path, monkeypatch):
    """An empty home directory with an odd name, and a PATH that holds only its `.local/bin`."""
    home = tmp_path / 'h o\'me "é"'
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", str(home / ".local/bin"))
    for name in AGENT_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    return home


@pytest.fixture(scope="module")
def bwrap():
    """Looked up before `user_home` empties PATH."""
    return program("bwrap")
