import os
import shutil
import subprocess

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def ripgrep():
    """The path of ripgrep 15. A test that needs it is skipped without it, except in CI."""
    path = shutil.which("rg")
    if path and subprocess.check_output([path, "--version"]).startswith(b"ripgrep 15."):
        return path
    if os.environ.get("CI"):
        pytest.fail("CI needs ripgrep 15 on PATH")
    pytest.skip("ripgrep 15 is not on PATH")
