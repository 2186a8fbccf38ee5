"""Claude Code's `PreToolUse` hook: adds the calling agent's directory to a call of one of our tools.

All agents of a session share one MCP server, and only a hook learns that one of them works in a worktree of
its own. The reply has no `permissionDecision`, so the user's permission rules apply as without the hook.
"""

import json
import sys

if __name__ == "__main__":
    event = json.load(sys.stdin.buffer)
    arguments = {**event["tool_input"], "cwd": event["cwd"]}
    json.dump({"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": arguments}}, sys.stdout)
