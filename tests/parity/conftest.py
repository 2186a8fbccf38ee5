import shutil
from contextlib import suppress

import pytest

from support.daemons import Daemon
from support.ways import Ways


@pytest.fixture(scope="session")
def shared_daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("ways")) as daemon:
        yield daemon


@pytest.fixture
def tree(shared_daemon, request):
    """Makes a `Ways` from a dict of names and contents."""
    ripgrep = None
    with suppress(pytest.skip.Exception):
        ripgrep = request.getfixturevalue("ripgrep")
    made = []

    def tree(files, **options):
        made.append(Ways(shared_daemon, ripgrep, files, **options))
        return made[-1]

    yield tree
    for ways in made:
        shutil.rmtree(ways.base)
