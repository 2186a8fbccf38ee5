"""The method table. `tgrepd_protocol.methods` says what each one takes and returns."""

import time
from typing import Any

from tgrepd_daemon.rpc import answers
from tgrepd_daemon.rpc.call import Call, Method
from tgrepd_daemon.rpc.openrpc import describe
from tgrepd_engine.api.methods import answer
from tgrepd_platform.processes import private_bytes
from tgrepd_protocol.messages import AuthParams, CancelParams, Done, NoParams


def _whole(call: Call, params: Any) -> object:
    """A method whose reply is made whole before it is sent."""
    if isinstance(arguments := getattr(params, "arguments", None), dict):
        call.pattern = arguments.get("pattern")
    return answer(call.name, params, call.source, call.job)


def _status(call: Call, _: NoParams) -> dict[str, Any]:
    server = call.server
    return {
        "running": True,
        **server.facts,
        "uptime_seconds": round(time.monotonic() - server.started, 1),
        "idle_seconds": round(time.monotonic() - server.last_used, 1),
        "connections": server.connections,
        "requests_in_flight": len(server.in_flight) - 1,
        "memory_bytes": private_bytes(),
        **server.workspace.status(),
    }


def _reload(call: Call, _: NoParams) -> Done:
    call.server.workspace.reload(call.job)
    return Done()


def _cancel(call: Call, params: CancelParams) -> Done:
    targets = [job for job, request_id in call.peer.in_flight.items() if request_id == params.id]
    for target in targets:
        target.cancel()
    return Done(ok=bool(targets))


def _auth(call: Call, params: AuthParams) -> Done:
    call.peer.authenticate(params.token)
    return Done()


def _shutdown(call: Call, _: NoParams) -> Done:
    call.server.stop("shutdown")
    return Done()


METHODS = {
    "search": Method(answers.search, "quick", is_use=True),
    "stream": Method(answers.stream, "quick", is_use=True),
    "files": Method(answers.files, "thread", is_use=True),
    "run": Method(answers.run, "quick", is_use=True, owner_only=True),
    # Whether a grep is quick shows only after its search, which would then have to be made again.
    "tool": Method(_whole, "thread", is_use=True, owner_only=True),
    "tool_search": Method(_whole, "thread", is_use=True, owner_only=True),
    "status": Method(_status, "thread"),
    "reload": Method(_reload, "thread"),
    "cancel": Method(_cancel, "loop"),
    "auth": Method(_auth, "loop"),
    "shutdown": Method(_shutdown, "loop"),
    "rpc.discover": Method(lambda _call, _params: describe(), "thread"),
}
