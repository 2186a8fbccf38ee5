"""A plugin that skips each test whose mark names something that is missing here."""

import os
import sys

import pytest

# What each mark needs, and whether we have it.
MARKS = {
    "linux": ("Linux", sys.platform == "linux"),
    "root": ("to run as root", os.geteuid() == 0),
    "ordinary_user": ("to run as a user whom permissions bind", os.geteuid() != 0),
}


def pytest_configure(config):
    for mark, (need, _) in MARKS.items():
        config.addinivalue_line("markers", f"{mark}: needs {need}")


def pytest_collection_modifyitems(items):
    for item in items:
        for mark, (need, is_met) in MARKS.items():
            if not is_met and item.get_closest_marker(mark):
                item.add_marker(pytest.mark.skip(f"this test needs {need}"))
