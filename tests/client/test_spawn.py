"""How a client starts a daemon."""

import os

import pytest

from tgrepd import Client


def test_a_daemon_is_no_child_of_the_client_that_started_it(daemons, needles):
    with Client(daemons.adopt(needles)) as client:
        pid = client.status()["pid"]
    with pytest.raises(ChildProcessError):
        os.waitpid(pid, os.WNOHANG)
