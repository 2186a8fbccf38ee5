"""JSON-RPC, streaming, cancellation and limits, against one real daemon."""

import base64
import json
import os
import random
import select
import socket
from contextlib import ExitStack, suppress

import jsonschema
import pytest

from support.daemons import Daemon, RpcError, wait_until
from support.fuzzing import fuzz_framing
from support.workloads import (
    ENDLESS,
    HAY_LINE,
    HAY_LINES,
    NEEDLE_OUTPUT,
    NEEDLES,
    add_hay,
    make_workspace,
    rows,
)
from tgrepd_protocol.framing import MAX_CONNECTIONS, MAX_IN_FLIGHT, MAX_REQUEST_BYTES
from tgrepd_protocol.methods import SIGNATURES

FLOOD = {"pattern": "hay", "paths": ["hay.txt"] * 3000}  # some gigabytes of rows


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    root = add_hay(make_workspace(tmp_path_factory.mktemp("w")))
    (root / "latin.txt").write_bytes(b"caf\xe9 latte\n")
    (root / "long.txt").write_text("".join(random.Random(1).choices("abcdefgh", k=300_000)) + "\n")
    with Daemon(root) as started:
        yield started
        assert [entry for entry in started.log() if entry["level"] == "error"] == []


@pytest.fixture
def connection(daemon):
    with daemon.connect() as opened:
        yield opened
    await_in_flight(daemon, 0)


def await_in_flight(daemon, count):
    wait_until(lambda: daemon.call("status")["requests_in_flight"] == count, f"{count} in flight", 20)


def message(method, request_id=None, **params):
    return {"jsonrpc": "2.0", "method": method, "params": params} | ({"id": request_id} if request_id else {})


def test_search_and_files(connection):
    result = connection.call("search", pattern="needle", max_count=None)
    assert (rows(result), result["total"], result["source"]) == (NEEDLES, 2, "index")
    assert result["matches"][0]["spans"] == [[4, 10]]
    assert connection.call("files", glob=["*.py"])["files"] == ["src/b.py"]
    assert connection.call("reload") == {"ok": True}


@pytest.mark.parametrize(
    ("line", "code", "cause"),
    [
        (b"{not json", -32700, "not JSON"),
        (b'"\xff"', -32700, "not JSON"),
        (b"[]", -32600, "object"),
        (b"7", -32600, "object"),
        (b'{"id":1,"method":"status"}', -32600, "jsonrpc"),
        (b'{"jsonrpc":"2.0","method":1}', -32600, "method"),
        (b'{"jsonrpc":"2.0","id":true,"method":"status"}', -32600, "id"),
        (b'{"jsonrpc":"2.0","id":1,"method":"status","params":3}', -32600, "params"),
        (b'{"jsonrpc":"2.0","id":1,"method":"grep"}', -32601, "grep"),
        (b'{"jsonrpc":"2.0","id":1,"method":"search","params":["a"]}', -32602, "by name"),
        (b"[" * 5000, -32600, "nested"),
        (json.dumps([{}] * (MAX_IN_FLIGHT + 1)).encode(), -32600, "batch"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_message_gets_its_standard_error(connection, line, code, cause):
    connection.send(line + b"\n")
    error = connection.receive()["error"]
    assert error["code"] == code
    assert cause in error["message"]
    assert rows(connection.call("search", pattern="needle")) == NEEDLES


@pytest.mark.parametrize(
    ("params", "code", "cause"),
    [
        ({}, -32602, "pattern"),
        ({"pattern": "("}, -32602, "unclosed"),
        ({"pattern": 3}, -32602, "pattern"),
        ({"pattern": "a", "colour": True}, -32602, "colour"),
        ({"pattern": "a", "glob": ["["]}, -32602, "glob"),
        ({"pattern": "a", "types": ["klingon"]}, -32602, "klingon"),
        ({"pattern": "a", "paths": ["a\0"]}, -32602, "NUL"),
        ({"pattern": "a", "paths": ["missing"]}, -32002, "missing"),
        ({"pattern": "a", "paths": [".."]}, -32001, "outside"),
    ],
)
def test_a_bad_search_names_its_cause(connection, params, code, cause):
    with pytest.raises(RpcError, match=cause) as caught:
        connection.call("search", **params)
    assert caught.value.code == code


@pytest.mark.parametrize("request_id", [0, -1, 1.5, 2**70, "", "a\n\udcff", None])
def test_an_id_comes_back_as_it_went(connection, request_id):
    connection.send({"jsonrpc": "2.0", "id": request_id, "method": "cancel", "params": {"id": 9}})
    assert connection.receive() == {"jsonrpc": "2.0", "id": request_id, "result": {"ok": False}}


def test_notifications_get_no_reply_even_when_they_fail(connection):
    for silent in (message("search", pattern="("), message("nothing"), [message("run", argv=["needle"])]):
        connection.send(silent)
    connection.socket.shutdown(socket.SHUT_WR)
    assert connection.reader.read().strip() == b""


def test_a_batch_gets_one_array(connection):
    hay = message("search", "hay", pattern="hay", paths=["hay.txt"])
    connection.send([message("search", "s", pattern="needle"), message("status"), 1, hay])
    replies = {reply["id"]: reply for reply in connection.receive()}
    assert replies.keys() == {"s", None, "hay"}
    assert rows(replies["s"]["result"]) == NEEDLES
    assert replies[None]["error"]["code"] == -32600
    assert len(replies["hay"]["result"]["matches"]) == HAY_LINES


def test_a_batch_too_large_to_hold_is_refused(daemon, connection):
    (daemon.root / "wide.txt").write_text(("w" * 1000 + "\n") * 1000)
    connection.send([message("search", 1, pattern="^w", paths=["wide.txt"] * 50)])
    assert "send this one alone" in connection.receive()[0]["error"]["message"]


def test_batches_share_one_limit_until_they_are_read(daemon, connection):
    (daemon.root / "wide.txt").write_text(("w" * 1000 + "\n") * 1000)
    batch = [message("search", 1, pattern="^w", paths=["wide.txt"] * 20)]
    with daemon.connect() as stalled:
        stalled.send(batch)
        select.select([stalled.socket], [], [])
        connection.send(batch)
        assert connection.receive()[0]["error"]["data"]["kind"] == "Busy"
        assert stalled.receive()[0]["result"]["total"] == 20_000
    connection.send(batch)
    assert connection.receive()[0]["result"]["total"] == 20_000


@pytest.mark.linux
@pytest.mark.parametrize("options", [{}, {"timeout_ms": 60_000}])
def test_a_long_list_of_files_comes_whole(daemon, options):
    (folder := daemon.root / "listed").mkdir(exist_ok=True)
    for name in [b"%03d" % number for number in range(300)] + [b"z\xff"]:
        (folder / os.fsdecode(name)).touch()
    result = daemon.call("files", paths=["listed"] * 40, **options)
    assert result["files"] == [*(f"listed/{number:03}" for number in range(300)), "listed/z\ufffd"] * 40
    assert list(result["files_b64"]) == [str(301 * turn + 300) for turn in range(40)]


def test_a_request_may_come_byte_by_byte_and_end_without_a_line_end(connection):
    for byte in b"\r\n" + json.dumps(message("search", 1, pattern="needle", no_index=True)).encode():
        connection.send(bytes([byte]))
    connection.socket.shutdown(socket.SHUT_WR)
    assert rows(connection.receive()["result"]) == NEEDLES
    assert connection.receive() is None


def test_a_client_that_has_finished_writing_still_gets_a_long_answer(connection):
    connection.request("search", pattern="hay", paths=["hay.txt"])
    connection.socket.shutdown(socket.SHUT_WR)
    result = connection.receive()["result"]
    assert rows(result) == [("hay.txt", number + 1, HAY_LINE) for number in range(HAY_LINES)]
    assert result["num_matches"] == result["total"] == HAY_LINES


def test_long_answers_on_one_connection_do_not_interleave(connection):
    big = [connection.request("search", pattern="^hay", paths=["hay.txt"]) for _ in range(2)]
    small = [connection.request("search", pattern="needle") for _ in range(50)]
    replies = (connection.receive() for _ in big + small)
    sizes = {reply["id"]: len(reply["result"]["matches"]) for reply in replies}
    assert sizes == dict.fromkeys(big, HAY_LINES) | dict.fromkeys(small, 2)


def test_stream_sends_rows_ahead_of_the_result(connection):
    request_id = connection.request("stream", pattern="^hay", paths=["hay.txt"])
    ahead = []
    while "result" not in (reply := connection.receive()):
        assert (reply["method"], reply["params"]["id"]) == ("rows", request_id)
        ahead += reply["params"]["matches"]
    assert ahead
    assert [row["line"] for row in ahead + reply["result"]["matches"]] == list(range(1, HAY_LINES + 1))


def test_run_sends_text_base64_or_raw_bytes(connection):
    connection.request("run", argv=["needle"])
    assert connection.receive()["params"] == {"id": 1, "fd": 1, "text": NEEDLE_OUTPUT.decode()}
    assert connection.receive()["result"] == {"exit_code": 0}
    connection.request("run", argv=["latte"])
    assert base64.b64decode(connection.receive()["params"]["b64"]) == b"latin.txt:caf\xe9 latte\n"
    connection.receive()
    connection.request("run", argv=["latte"], raw=True)
    assert connection.reader.read(connection.receive()["params"]["length"]) == b"latin.txt:caf\xe9 latte\n"
    assert connection.receive()["result"] == {"exit_code": 0}


def test_a_deadline_gives_an_incomplete_answer_and_never_an_empty_one(connection):
    result = connection.call("search", **ENDLESS, timeout_ms=1)
    assert (result["timed_out"], result["truncated"], result["total"]) == (True, True, None)


def test_short_searches_pass_many_long_ones_which_cancel_stops(connection):
    long_ones = [connection.request("search", **ENDLESS) for _ in range(8)]
    assert rows(connection.call("search", pattern="needle")) == NEEDLES
    for request_id in long_ones:
        connection.send(message("cancel", id=request_id))
    codes = {reply["id"]: reply["error"]["code"] for reply in (connection.receive() for _ in long_ones)}
    assert codes == dict.fromkeys(long_ones, -32800)


@pytest.mark.parametrize(
    "params",
    [ENDLESS, {"pattern": ".{0,90}(a|b).{0,90}", "paths": ["long.txt"] * 3000, "count_matches": True}],
)
def test_a_disconnect_stops_the_work_and_others_are_served_meanwhile(daemon, params):
    with daemon.connect() as leaving:
        leaving.request("search", **params)
        await_in_flight(daemon, 1)
        assert rows(daemon.call("search", pattern="needle")) == NEEDLES
    await_in_flight(daemon, 0)


def test_a_slow_reader_holds_the_search_back_and_can_cancel_it(daemon, connection):
    before = daemon.call("status")["memory_bytes"]
    request_id = connection.request("search", **FLOOD)
    connection.reader.peek(1)
    for _ in range(50):
        assert rows(daemon.call("search", pattern="needle")) == NEEDLES
    assert 0 < daemon.call("status")["memory_bytes"] < before + (200 << 20)
    connection.send(message("cancel", id=request_id))
    result = connection.receive()["result"]
    assert 0 < len(result["matches"]) == result["num_matches"] < 3 * HAY_LINES
    assert (result["total"], result["truncated"]) == (None, True)
    assert "cancelled" in result["errors"][0]["message"]


def test_a_client_that_never_reads_is_no_longer_read_from(daemon, connection):
    line = json.dumps(message("search", 1, pattern="hay", max_results=100, max_count=100)).encode() + b"\n"
    connection.socket.settimeout(1)
    with pytest.raises(TimeoutError):
        for _ in range(400):
            connection.send(line * 100)
    assert rows(daemon.call("search", pattern="needle")) == NEEDLES


def test_requests_past_the_limit_are_refused(connection):
    connection.request("search", **ENDLESS)
    connection.send([message("status", number + 1) for number in range(MAX_IN_FLIGHT)])
    refused = [(reply["id"], reply["error"]["code"]) for reply in connection.receive() if "error" in reply]
    assert refused == [(MAX_IN_FLIGHT, -32005)]


def test_connections_past_the_limit_are_refused(daemon):
    with ExitStack() as stack:
        for _ in range(MAX_CONNECTIONS):
            stack.enter_context(daemon.connect())
        refusal = stack.enter_context(daemon.connect()).receive()["error"]
    assert (refusal["code"], str(MAX_CONNECTIONS) in refusal["message"]) == (-32005, True)

    def is_served():
        with suppress(RpcError):
            return daemon.call("status")

    wait_until(is_served)


def test_a_request_past_the_size_limit_is_refused_before_it_ends(connection):
    connection.send(b"x" * (MAX_REQUEST_BYTES + 1))
    assert str(MAX_REQUEST_BYTES) in connection.receive()["error"]["message"]
    assert connection.receive() is None


def test_discovery_describes_every_method_and_the_real_replies_fit(connection):
    document = connection.call("rpc.discover")
    methods = {method["name"]: method for method in document["methods"]}
    assert methods.keys() == SIGNATURES.keys()
    assert {"pattern", "glob", "cursor"} <= {param["name"] for param in methods["search"]["params"]}
    assert [param["name"] for param in methods["run"]["params"] if param["required"]] == ["argv"]
    for name, params in [("search", {"pattern": "latte"}), ("files", {}), ("status", {})]:
        schema = methods[name]["result"]["schema"] | {"components": document["components"]}
        jsonschema.validate(connection.call(name, **params), schema)


def test_fuzzed_framing_gets_only_well_formed_replies(daemon):
    assert fuzz_framing(daemon.connect, seed=1, rounds=60) > 300
    assert rows(daemon.call("search", pattern="needle")) == NEEDLES
