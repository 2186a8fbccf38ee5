"""`grep`, `glob` and `outline` for any Python agent harness.

with Toolbox(".") as tools:
    tools.registry.schemas()  # for the model
    tools.call("grep", {"pattern": "needle"}).text
"""

from tgrepd.tools.log import CallLog
from tgrepd.tools.registry import GLOB, GREP, OUTLINE, Registry, Tool
from tgrepd.tools.toolbox import AsyncToolbox, Guard, Log, Toolbox
from tgrepd_protocol.tools import Budget, ToolParams, ToolResult, structured

__all__ = [
    "GLOB",
    "GREP",
    "OUTLINE",
    "AsyncToolbox",
    "Budget",
    "CallLog",
    "Guard",
    "Log",
    "Registry",
    "Tool",
    "ToolParams",
    "ToolResult",
    "Toolbox",
    "structured",
]
