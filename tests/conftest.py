import os
import subprocess
import tempfile

import pytest
from hypothesis import HealthCheck, settings

from support.daemons import Daemons
from support.workloads import make_workspace
from tgrepd.install.stand_in import real_ripgreps

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure(config):
    """Tests, and what they start, see an empty home directory: no cache, and nobody's settings."""
    home = tempfile.TemporaryDirectory(prefix="tgrepd-home-")
    config.add_cleanup(home.cleanup)
    os.environ["XDG_CACHE_HOME"] = f"{home.name}/.cache"
    for name in list(os.environ):
        if name.startswith(("TGREPD_", "GIT_", "RIPGREP_")) or name in (
            "XDG_CONFIG_HOME",
            "XDG_STATE_HOME",
            "NO_COLOR",
        ):
            del os.environ[name]
    # A test that wants a client to start a daemon says so, through `daemons.adopt`.
    os.environ.update(HOME=home.name, GIT_CONFIG_SYSTEM=os.devnull, TGREPD_AUTOSTART="0")


def pytest_sessionstart(session):
    """Compile the kernels before parallel workers start, or each of them would."""
    if session.config.getoption("numprocesses", None):
        from tgrepd_engine.kernels.loader import compile_kernels

        compile_kernels()


@pytest.fixture
def daemons(monkeypatch):
    started = Daemons(monkeypatch)
    yield started
    started.close()


@pytest.fixture
def needles(tmp_path):
    """A workspace in which `needle` is on two lines."""
    return make_workspace(tmp_path / "w")


@pytest.fixture(scope="session")
def ripgrep():
    """The path of ripgrep 15. A test that needs it is skipped without it, except in CI."""
    path = next(real_ripgreps(), None)
    if path and subprocess.check_output([path, "--version"]).startswith(b"ripgrep 15."):
        return path
    if os.environ.get("CI"):
        pytest.fail("CI needs ripgrep 15 on PATH")
    pytest.skip("ripgrep 15 is not on PATH")
