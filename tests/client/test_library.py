"""`Client` and `AsyncClient`, with a daemon and without."""

import asyncio
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import tgrepd
from support.daemons import Daemon, wait_indexed, wait_until
from support.workloads import ENDLESS, HAY_LINES, NEEDLES, add_hay, make_workspace, rows
from tgrepd import AsyncClient, Client


@pytest.fixture(scope="module", params=["index", "scan"])
def served(request, tmp_path_factory):
    """A root, and the source that its answers should name."""
    root = add_hay(make_workspace(tmp_path_factory.mktemp("w")))
    if request.param == "scan":
        yield root, "scan"
    else:
        with Daemon(root):
            yield root, "index"


def test_search_files_tool_and_status(served):
    root, source = served
    with Client(root) as client:
        result = client.search("NEEDLE", case_insensitive=True)
        assert (rows(result), result.total, result.source) == (NEEDLES, 2, source)
        assert result.matches[0].spans == [(4, 10)]
        assert rows(client.search("needle", paths=[Path("b.py")], cwd=root / "src")) == NEEDLES[1:]
        assert client.files(glob=["*.py"]).files == ["src/b.py"]
        assert len(client.tool("grep", {"pattern": "needle"}).value["matches"]) == 2
        assert client.status().running is client.status()["running"] is (source == "index")


async def test_the_async_client_serves_many_calls_at_once(served):
    root, source = served
    async with AsyncClient(root) as client:
        results = await asyncio.gather(*(client.search("needle") for _ in range(50)))
        assert all((rows(result), result.source) == (NEEDLES, source) for result in results)
        assert (await client.files(glob=["*.py"])).files == ["src/b.py"]
        assert (await client.tool("grep", {"pattern": "needle"})).outcome == "ok"
        assert (await client.status()).running is (source == "index")
        with pytest.raises(tgrepd.InvalidPattern):
            await client.search("(")


@pytest.mark.parametrize(
    ("options", "kind", "cause"),
    [
        ({"pattern": "("}, tgrepd.InvalidPattern, "unclosed"),
        ({"pattern": "a", "colour": 1}, tgrepd.InvalidInput, "colour"),
        ({"pattern": "a", "glob": "*.py"}, tgrepd.InvalidInput, "glob"),
        ({"pattern": "a", "hidden": "\udcff"}, tgrepd.InvalidInput, "not a character"),
        ({"pattern": "a", "paths": ["\ud800"]}, tgrepd.InvalidInput, "not a character"),
        ({"pattern": object()}, tgrepd.InvalidInput, "object"),
        ({"pattern": b"needle"}, tgrepd.InvalidInput, "bytes"),
        ({"pattern": "a", "paths": [b"src"]}, tgrepd.InvalidInput, "bytes"),
        ({"pattern": "a" * (17 << 20)}, tgrepd.InvalidInput, "longer than"),
        ({"pattern": "a", "paths": ["gone"]}, tgrepd.NotFound, "gone"),
    ],
)
def test_bad_input_raises_the_same_error_either_way(served, options, kind, cause):
    with Client(served[0]) as client, pytest.raises(kind, match=cause):
        client.search(**options)


def test_pages_join_to_the_whole_answer(served):
    with Client(served[0]) as client:
        pages = list(client.pages("^hay", max_results=9000))
        assert [row for page in pages for row in page.matches] == client.search("^hay").matches
    assert [len(page.matches) for page in pages] == [9000, 9000, HAY_LINES - 18000]


def test_a_deadline_says_incomplete(served):
    result = Client(served[0]).search(**ENDLESS, timeout_ms=1)
    assert (result.timed_out, result.total) == (True, None)


def test_threads_can_share_a_client(served):
    with Client(served[0]) as client, ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda word: rows(client.search(word)), ["one", "two"] * 20))
    assert found == [NEEDLES[:1], NEEDLES[1:]] * 20


def test_a_path_outside_the_root_is_scanned(served, tmp_path):
    (tmp_path / "c.txt").write_text("outer needle\n")
    result = Client(served[0]).search("needle", paths=[tmp_path])
    assert ([row.content for row in result.matches], result.source) == (["outer needle"], "scan")


def test_cancelling_a_task_stops_its_work(served):
    async def give_up():
        async with AsyncClient(served[0]) as client:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(client.search(**ENDLESS), 0.2)
            assert rows(await client.search("needle")) == NEEDLES

    asyncio.run(give_up())  # It joins the thread of a scan, so it would hang if that went on.
    wait_until(lambda: not Client(served[0]).status().get("requests_in_flight"), seconds=20)


def test_the_first_search_scans_and_starts_the_daemon(needles, daemons, monkeypatch):
    monkeypatch.chdir(daemons.adopt(needles) / "src")
    with Client() as client:
        first = client.search("needle")
        wait_indexed(needles)
        second = client.search("needle")
    assert (rows(first), first.source, rows(second), second.source) == (NEEDLES, "scan", NEEDLES, "index")


def test_a_root_must_exist(tmp_path):
    with pytest.raises(tgrepd.NotFound, match="not a directory"):
        Client(tmp_path / "gone")


def search_with(kind, root, **options):
    result = kind(root).search(**{"pattern": "needle"} | options)
    return asyncio.run(result) if kind is AsyncClient else result


@pytest.mark.parametrize("kind", [Client, AsyncClient])
def test_a_daemon_that_dies_in_mid_search_costs_a_scan(needles, daemons, kind):
    daemon = daemons.start(needles)
    with ThreadPoolExecutor(1) as pool:
        os.kill(daemon.pid, signal.SIGSTOP)
        pending = pool.submit(search_with, kind, needles)
        with pytest.raises(TimeoutError):
            pending.result(0.3)
        daemon.kill()
        assert (rows(pending.result()), pending.result().source) == (NEEDLES, "scan")


@pytest.mark.parametrize("kind", [Client, AsyncClient])
def test_a_silent_daemon_is_waited_for_but_not_a_frozen_one(needles, daemons, monkeypatch, kind):
    monkeypatch.setattr("tgrepd.library.link.QUIET_SECONDS", 1)
    monkeypatch.setattr("tgrepd.library.async_client.QUIET_SECONDS", 0.1)
    daemon = daemons.start(add_hay(needles))
    with monkeypatch.context() as without_fallback:
        without_fallback.delattr("tgrepd.library.fallback.answer")
        assert search_with(kind, needles, **ENDLESS, timeout_ms=1200).timed_out
    monkeypatch.setattr("tgrepd.library.link.FROZEN_SECONDS", 1)
    os.kill(daemon.pid, signal.SIGSTOP)
    result = search_with(kind, needles)
    assert (rows(result), result.source) == (NEEDLES, "scan")
