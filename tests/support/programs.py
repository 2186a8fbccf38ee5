"""Outside programs that some tests need."""

import os
import shutil

import pytest


def lacking(what):
    """Skip the test, except in CI, which must run everything."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this test needs {what}")


def program(name):
    return shutil.which(name) or lacking(f"{name} on PATH")
