"""The real DeepSeek Harness runtime, driven by a scripted model on loopback.

with Harness(workspace, scratch, patch=[insert("mine", plugin_file, {})]) as harness:
    [result] = harness.run(Call("grep", {"pattern": "needle"})).results
"""

import json
import os
import re
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import pytest

# With these rows off, the runtime connects to nothing but the scripted model.
OUTBOUND_ROWS = (
    "session-telemetry-otel",
    "session-log-deepseek",
    "plugin-package-inventory-deepseek",
    "deepseek-account",
    "llm-deepseek-account",
    "tool-web",
    "web-search-deepseek",
    "web-deepseek-api",
    "web-fetch-http",
)


def unavailable(what):
    if os.environ.get("CI"):
        pytest.fail(f"CI needs {what}")
    pytest.skip(f"{what} is not installed")


def insert(row_id, module, config=None):
    """A patch entry that loads a plugin file."""
    return {"insert": [{"id": row_id, "name": str(module), "config": config or {}}]}


class Call(NamedTuple):
    name: str
    arguments: dict


class Result(NamedTuple):
    text: str
    is_error: bool
    meta: dict | None
    error: dict | None


@dataclass
class Script:
    """One agent's turn. A step is a `Call`, or a function from the texts of the results so far to one."""

    steps: tuple
    prompt: str = field(default_factory=lambda: f"script-{uuid.uuid4().hex}")
    requests: list = field(default_factory=list)  # what the model was sent, one body a step
    texts: list = field(default_factory=list)  # the tool results as the model saw them
    results: list = field(default_factory=list)  # from the session's events; empty for a subagent
    events: list = field(default_factory=list)
    session_id: str | None = None

    def tools(self, step=0):
        """The tools offered at a step, by name."""
        return {tool["name"]: tool for tool in self.requests[step].get("tools", [])}

    def answer(self, request):
        if self.requests:
            results = [block for block in blocks(request) if block["type"] == "tool_result"]
            self.texts += [text_of(block["content"]) for block in results[-1:]]
        self.requests.append(request)
        if len(self.requests) > len(self.steps):
            return None
        step = self.steps[len(self.requests) - 1]
        return step(self.texts) if callable(step) else step


def blocks(request):
    for message in request["messages"]:
        if message["role"] == "user":
            content = message["content"]
            yield from [{"type": "text", "text": content}] if isinstance(content, str) else content


def text_of(content):
    return content if isinstance(content, str) else "".join(block.get("text", "") for block in content)


def stream(call):
    """The server-sent events of one reply: a tool call, or the end of the turn."""
    if call:
        block = {"type": "tool_use", "id": f"call_{uuid.uuid4().hex}", "name": call.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "done"}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": "message", "type": "message", "role": "assistant", "content": [], "usage": usage}
    events = {
        "message_start": {"message": message},
        "content_block_start": {"index": 0, "content_block": block},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        "message_stop": {},
    }
    return "".join(
        f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n" for name, data in events.items()
    ).encode()


class Model(BaseHTTPRequestHandler):
    """Follows the script that the conversation's latest prompt names."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompts = re.findall(r"script-[0-9a-f]{32}", text_of(blocks(request)))
        body = stream(self.server.scripts[prompts[-1]].answer(request) if prompts else None)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def environment(scratch):
    """Keeps the runtime's files in `scratch`."""
    folders = {"DSH_HOME": scratch / "dsh", "HOME": scratch / "home", "TMPDIR": scratch / "tmp"}
    for folder in folders.values():
        folder.mkdir(parents=True, exist_ok=True)
    return {"DSH_TELEMETRY_DISABLED": "1", **{name: str(folder) for name, folder in folders.items()}}


class Harness:
    """One runtime process. `patch` is a list of patch entries; `scratch / "dsh"` is its DSH_HOME."""

    def __init__(self, workspace, scratch, patch=(), env=None, profile="sdk"):
        try:
            from deepseek_harness import DeepSeekHarness
        except ImportError:
            unavailable("deepseek-harness-sdk")
        scratch = Path(scratch)
        env = environment(scratch) | (env or {})
        patch_file = scratch / "patch.yml"
        patch_file.write_text(json.dumps([*({"id": row, "disabled": True} for row in OUTBOUND_ROWS), *patch]))
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
        self.server.scripts = {}
        self.runtime = DeepSeekHarness(
            cwd=str(workspace),
            profile=profile,
            patches=(str(patch_file),),
            env=env,
            base_url=f"http://127.0.0.1:{self.server.server_port}",
            api_key="scripted-model-key",
            initialize_timeout_seconds=120,
            request_timeout_seconds=120,
            shutdown_timeout_seconds=10,
        )

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.runtime.close()
        self.server.shutdown()
        self.server.server_close()

    def script(self, *steps):
        """A script for whichever agent is given its `prompt`, such as a subagent."""
        script = Script(steps)
        self.server.scripts[script.prompt] = script
        return script

    def run(self, *steps, session_id=None):
        """One turn, in a new session unless one is named."""
        script = self.script(*steps)
        turn = self.runtime.run(script.prompt, session_id=session_id)
        assert turn.finish_reason == "completed", turn.events[-3:]
        script.session_id, script.events = turn.session_id, turn.events
        for data in (event["data"] for event in turn.events if event["type"] == "tool/result"):
            message = data["message"]
            text = text_of(message["content"])
            script.results.append(
                Result(text, bool(message.get("isError")), data.get("meta"), data.get("error"))
            )
        return script
