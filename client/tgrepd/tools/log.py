"""The durable log of calls."""

import json
import os
import time

from tgrepd_protocol.tools import ToolParams, ToolResult

# The other arguments may hold text that a model has read somewhere.
PLAIN_ARGUMENTS = ("path", "include", "exclude", "output_mode")


class CallLog:
    """One JSON line a call, on disk before the call returns. It holds no result text."""

    def __init__(self, path: str | os.PathLike[str], *, patterns: bool = False) -> None:
        self._path, self._patterns = os.path.abspath(path), patterns
        os.close(self._open())

    def __call__(self, call: ToolParams, result: ToolResult, elapsed_ms: float) -> None:
        given = call.arguments if isinstance(call.arguments, dict) else {}
        record = {
            "time": time.time(),
            "tool": call.name,
            "arguments": {name: given[name] for name in given if self._patterns or name in PLAIN_ARGUMENTS},
            "cwd": call.cwd,
            "outcome": result.outcome,
            "total": (result.meta or {}).get("total"),
            "source": result.source,
            "elapsed_ms": round(elapsed_ms, 3),
        }
        with open(self._open(), "ab") as log:
            log.write(json.dumps(record, default=repr, skipkeys=True).encode() + b"\n")
            log.flush()
            os.fsync(log)

    def _open(self) -> int:
        return os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
