"""Throws damaged and oddly filled requests at a daemon."""

import json
import random
import socket

from tgrepd_protocol.methods import SIGNATURES, message_type

ODD_VALUES = [
    *(None, True, False, 0, 1, -1, 2**31, 2**63, 2**64, 10**30, 0.5, 1e308),
    *("", "needle", "(", "\0", "\udcff", "\ud800", "src", "a.txt", "*.py", "x" * 5000, "-", "utf-16"),
    *([], ["needle"], [""], ["\0"], ["\ud800"], ["\udcff"], ["x" * 5000], [1, 2], [[]]),
    *({}, {"a": 1}, {"HOME": "\0"}, {"HOME": "\ud800"}, {"\udcff": "\udcff"}, {"pattern": "needle"}),
]
STARTING_PARAMS = {
    "search": {"pattern": "needle"},
    "stream": {"pattern": "needle"},
    "files": {},
    "run": {"argv": ["needle"]},
    "tool": {"name": "grep", "arguments": {"pattern": "needle"}},
    "cancel": {"id": 1},
    "auth": {"token": ""},
}
SPLINTERS = [b"\n", b"\r\n", b"\0", b"\xff", b'"', b"\\", b"[", b"]", b"{", b"}", b",", b"1e999", b"\\ud800"]


def _request(rng):
    method, params = rng.choice(list(STARTING_PARAMS.items()))
    # Raw output is not JSON, and inverted searches would print the whole tree.
    unfit = {"raw", "invert_match", "passthru", "pattern", "extra_patterns", "argv"}
    fields = sorted(set(message_type(SIGNATURES[method].params).__struct_fields__) - unfit)
    odd = {rng.choice(fields): rng.choice(ODD_VALUES) for _ in range(rng.randrange(3))}
    request = {"jsonrpc": "2.0", "id": rng.randrange(4), "method": method, "params": params | odd}
    if rng.random() < 0.1:
        request[rng.choice(list(request))] = rng.choice(ODD_VALUES)
    return request


def _line(rng):
    message = [_request(rng) for _ in range(rng.randrange(4))] if rng.random() < 0.1 else _request(rng)
    line = bytearray(json.dumps(message).encode())
    for _ in range(rng.choice([0, 0, 0, 1, 3])):
        at = rng.randrange(len(line) + 1)
        line[at : at + rng.randrange(3)] = rng.choice([*SPLINTERS, b"", rng.randbytes(4)])
    return bytes(line) + b"\n"


def fuzz_framing(connect, seed, rounds):
    """Returns how many replies came. Each must be well-formed, and none an internal error."""
    rng = random.Random(seed)
    replies = 0
    for _ in range(rounds):
        sent = b"".join(_line(rng) for _ in range(10))
        with connect() as connection:
            cut = rng.randrange(len(sent))
            connection.send(sent[:cut])
            if rng.random() < 0.1:
                continue
            connection.send(sent[cut:])
            connection.socket.shutdown(socket.SHUT_WR)
            while received := connection.receive():
                for reply in received if isinstance(received, list) else [received]:
                    assert reply["jsonrpc"] == "2.0"
                    assert len(reply.keys() & {"result", "error", "method"}) == 1, reply
                    assert reply.get("error", {}).get("code") != -32603, (reply, sent)
                    replies += 1
    return replies
