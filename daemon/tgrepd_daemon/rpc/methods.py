"""The method table. `tgrepd_protocol.methods` says what each one takes and returns."""

import sys
import time
from typing import TYPE_CHECKING, Any

import msgspec

from tgrepd_daemon.rpc import answers
from tgrepd_daemon.rpc.call import Call, Method
from tgrepd_daemon.rpc.openrpc import describe
from tgrepd_engine.output import pages
from tgrepd_engine.runtime import costs
from tgrepd_platform.processes import private_bytes
from tgrepd_protocol.messages import AuthParams, CancelParams, Done, NoParams
from tgrepd_protocol.search import FilesResult, Scope

if TYPE_CHECKING:
    from tgrepd_protocol.tools import ToolParams, ToolResult
    from tgrepd_protocol.toolsearch import ToolSearchParams, ToolSearchResult


def _files(call: Call, scope: Scope) -> FilesResult:
    call.job.limit(scope.timeout_ms)
    return pages.files(scope, call.source(), call.job)


def _tool(call: Call, params: "ToolParams") -> "ToolResult":
    if "tgrepd_engine.agent" not in sys.modules:
        call.job.spend(costs.UNBOUNDED)
    from tgrepd_engine.agent import call_tool

    call.pattern = params.arguments.get("pattern") if isinstance(params.arguments, dict) else None
    return call_tool(params, call.source(), call.job)


def _tool_search(call: Call, params: "ToolSearchParams") -> "ToolSearchResult":
    from tgrepd_toolsearch.service import handle

    return handle(params, call.job)


def _status(call: Call, _: NoParams) -> dict[str, Any]:
    server = call.server
    endpoint, settings = server.endpoint, server.settings
    return {
        "running": True,
        **msgspec.to_builtins(endpoint.record),
        "state_directory": endpoint.record_directory,
        "cache_directory": endpoint.cache,
        "log_file": endpoint.log_file,
        "state_problem": endpoint.problem,
        "uptime_seconds": round(time.monotonic() - server.started, 1),
        "idle_seconds": round(time.monotonic() - server.last_used, 1),
        "idle_timeout": server.idle_timeout,
        "connections": sum(map(len, server.sessions.values())),
        "requests_in_flight": len(server.calls) - 1,
        "exclude": settings.exclude,
        "max_filesize": settings.max_filesize_bytes(),
        "no_ignore": settings.no_ignore,
        "max_cpu": settings.max_cpu,
        "max_memory_bytes": server.max_memory,
        "memory_bytes": private_bytes(),
        **server.keeper.status(),
    }


def _reload(call: Call, _: NoParams) -> Done:
    call.server.keeper.reload(call.job)
    return Done()


def _cancel(call: Call, params: CancelParams) -> Done:
    targets = [other for other in call.session.calls if other.wants_reply and other.id == params.id]
    for target in targets:
        target.job.cancel()
    return Done(ok=bool(targets))


def _auth(call: Call, params: AuthParams) -> Done:
    call.session.authenticate(params.token)
    return Done()


def _shutdown(call: Call, _: NoParams) -> Done:
    call.server.stop("shutdown")
    return Done()


METHODS = {
    "search": Method(answers.search, "quick", is_use=True),
    "stream": Method(answers.stream, "quick", is_use=True),
    "files": Method(_files, "thread", is_use=True),
    "run": Method(answers.run, "quick", is_use=True, owner_only=True),
    "tool": Method(_tool, "quick", is_use=True, owner_only=True),
    "tool_search": Method(_tool_search, "thread", is_use=True, owner_only=True),
    "status": Method(_status, "thread"),
    "reload": Method(_reload, "thread"),
    "cancel": Method(_cancel, "loop"),
    "auth": Method(_auth, "loop"),
    "shutdown": Method(_shutdown, "loop"),
    "rpc.discover": Method(lambda _call, _params: describe(), "thread"),
}
