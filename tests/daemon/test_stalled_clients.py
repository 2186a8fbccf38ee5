"""Clients that stop reading hold a bounded amount of memory, and keep nobody from an answer."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from support.daemons import Daemon, wait_until
from support.workloads import ENDLESS, HAY_LINES, NEEDLES, add_hay, make_workspace, rows

MAX_MEMORY_MIB = 640
CLIENTS = 100
FLOODS = {
    "search": {"pattern": "hay", "paths": ["hay.txt"] * 100},
    "run": {"argv": ["hay", *["hay.txt"] * 100]},
    "files": {"paths": ["long"] * 400},
}


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    root = add_hay(make_workspace(tmp_path_factory.mktemp("w")))
    (root / "long").mkdir()
    for number in range(500):
        (root / "long" / f"{number:0200}").touch()
    with Daemon(root, "--max-memory", MAX_MEMORY_MIB) as started:
        yield started


@pytest.mark.linux
@pytest.mark.parametrize("method", FLOODS)
def test_a_crowd_that_never_reads_costs_a_tenth_of_the_cap(daemon, method):
    def cut_off():
        return sum(entry["level"] == "warning" for entry in daemon.log())

    def one_is_cut_off():
        memory.append(daemon.call("status")["memory_bytes"])
        threads.append(len(os.listdir(f"/proc/{daemon.pid}/task")))
        return cut_off() > earlier

    memory, threads, earlier = [daemon.call("status")["memory_bytes"]], [], cut_off()
    with ExitStack() as stack:
        for _ in range(CLIENTS):
            stack.enter_context(daemon.connect()).request(method, **FLOODS[method])
        wait_until(one_is_cut_off, "a client to be cut off")
        assert rows(daemon.call("search", pattern="needle")) == NEEDLES
    assert max(memory) - memory[0] < (MAX_MEMORY_MIB << 20) / 10
    assert max(threads) < CLIENTS / 2
    wait_until(lambda: daemon.call("status")["requests_in_flight"] == 0)


def test_a_large_answer_passes_stalled_ones_and_those_cut_off_can_tell(daemon):
    with ExitStack() as stack:
        stalled = [stack.enter_context(daemon.connect()) for _ in range(12)]
        for connection in stalled:
            connection.request("search", **FLOODS["search"])
            connection.reader.peek(1)
        assert len(daemon.call("search", pattern="^hay")["matches"]) == HAY_LINES
        assert not stalled[0].reader.readline().endswith(b"\n")


def test_a_long_search_is_not_kept_waiting_for_ever_by_endless_ones(daemon):
    with daemon.connect() as endless:
        for _ in range(10):
            endless.request("search", **ENDLESS)
        result = daemon.call("search", **ENDLESS | {"paths": ["hay.txt"] * 5})
    assert result["total"] == 5 * HAY_LINES


def test_more_large_answers_at_once_than_fit_all_arrive_whole(daemon):
    def ask(_):
        with daemon.connect() as connection:
            connection.request("search", pattern="^hay")
            return connection.reader.readline().count(b'"type":"match"')

    with ThreadPoolExecutor(24) as pool:
        assert set(pool.map(ask, range(24))) == {HAY_LINES}
