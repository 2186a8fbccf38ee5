"""One call, through the parts that surround it: registry, guards, budget, log."""

import asyncio
import os
import time
from collections.abc import Callable, Iterable
from copy import deepcopy
from typing import Any, Generic, Self, TypeVar

from tgrepd import AsyncClient, Client
from tgrepd.tools.registry import Registry, Tool
from tgrepd_protocol.errors import Cancelled, TgrepdError
from tgrepd_protocol.search import parse_params
from tgrepd_protocol.tool_arguments import as_given, as_meant
from tgrepd_protocol.tools import Budget, Denied, ToolParams, ToolResult, failure

# Returns why a call is refused, or None. No answer of one guard overrules another's.
Guard = Callable[[ToolParams], str | None]
# Gets each call, its result, and the milliseconds that it took.
Log = Callable[[ToolParams, ToolResult, float], object]
Path = str | os.PathLike[str]
AnyClient = TypeVar("AnyClient", Client, AsyncClient)


class _Surroundings(Generic[AnyClient]):
    _client_type: type[AnyClient]

    def __init__(
        self,
        root: Path | None = None,
        *,
        registry: Registry | None = None,
        guards: Iterable[Guard] = (),
        deny: Iterable[str] = (),
        confined: bool = True,
        budget: Budget | None = None,
        log: Log | None = None,
        autostart: bool | None = None,
    ) -> None:
        if isinstance(deny, str):
            raise TypeError("deny takes a list of globs, not one string")
        self.registry = registry or Registry()
        self.guards = list(guards)
        self.deny = tuple(deny)
        self.confined = confined
        self.budget = budget or Budget()
        self.log = log
        self._client: AnyClient = self._client_type(root, autostart=autostart)

    def _describe(self, name: str, arguments: object, cwd: Path | None, notes: Iterable[str]) -> ToolParams:
        return ToolParams(
            name=name,
            arguments=arguments,
            cwd=None if cwd is None else os.fspath(cwd),
            confined=self.confined,
            deny=self.deny,
            budget=self.budget,
            notes=tuple(notes),
        )

    def _admit(self, call: ToolParams) -> tuple[Tool, Any]:
        """Guards see only valid arguments, and a copy, so that they can refuse a call but not rewrite it."""
        tool = self.registry[call.name]
        # Under its own name, an argument cannot slip past a guard or the log by an alias.
        call.arguments = (as_given if tool.run else as_meant)(call.arguments, tool.arguments)
        arguments = parse_params(call.arguments, tool.arguments)
        for guard in self.guards:
            if (reason := guard(deepcopy(call))) is not None:
                raise Denied(reason)
        return tool, arguments

    def _record(self, call: ToolParams, result: ToolResult, started: float) -> ToolResult:
        """A result that cannot be logged is withheld."""
        try:
            if self.log:
                self.log(call, result, (time.monotonic() - started) * 1000)
        except Exception as error:
            return failure(TgrepdError(f"the call could not be logged: {error}"), call.budget)
        return result


def _failure(error: Exception, call: ToolParams) -> ToolResult:
    return failure(error if isinstance(error, TgrepdError) else TgrepdError(repr(error)), call.budget)


def _keywords(call: ToolParams) -> dict[str, Any]:
    return {name: getattr(call, name) for name in ("cwd", "confined", "deny", "budget", "notes")}


class Toolbox(_Surroundings[Client]):
    """The tools of one workspace."""

    _client_type = Client

    def call(
        self, name: str, arguments: object, cwd: Path | None = None, notes: Iterable[str] = ()
    ) -> ToolResult:
        """Every failure is an outcome. `cwd` is relative to the root, and defaults to it.

        `notes` are the caller's own, to go in the answer within its budget.
        """
        started, call = time.monotonic(), self._describe(name, arguments, cwd, notes)
        try:
            tool, parsed = self._admit(call)
            result = (
                tool.run(parsed, call) if tool.run else self._client.tool(name, arguments, **_keywords(call))
            )
        except Exception as error:
            result = _failure(error, call)
        return self._record(call, result, started)

    def close(self) -> None:
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class AsyncToolbox(_Surroundings[AsyncClient]):
    """`Toolbox` for asyncio. Cancelling a call's task stops its search, and is logged as `cancelled`."""

    _client_type = AsyncClient

    async def call(
        self, name: str, arguments: object, cwd: Path | None = None, notes: Iterable[str] = ()
    ) -> ToolResult:
        started, call = time.monotonic(), self._describe(name, arguments, cwd, notes)
        try:
            tool, parsed = self._admit(call)
            if tool.run:
                result = await asyncio.to_thread(tool.run, parsed, call)
            else:
                result = await self._client.tool(name, arguments, **_keywords(call))
        except asyncio.CancelledError:
            self._record(call, failure(Cancelled("the call was cancelled"), call.budget), started)
            raise
        except Exception as error:
            result = _failure(error, call)
        return self._record(call, result, started)

    async def close(self) -> None:
        await self._client.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()
