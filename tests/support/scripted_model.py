"""A model on loopback that makes the tool calls of a script, in the API of whichever agent asks."""

import json
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from support.harness import Call, blocks, stream, text_of

PROMPT = "Follow the script."


def _events(*events):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()


def _responses_tools(request):
    """A tool in a namespace, as an MCP server's are, is named `NAMESPACE.TOOL`."""
    for tool in (tool for holder in [request, *request["input"]] for tool in holder.get("tools", [])):
        if tool["type"] == "namespace":
            yield from (f"{tool['name']}.{inner['name']}" for inner in tool["tools"])
        else:
            yield tool.get("name", tool["type"])


def _responses_reply(call, step):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}
    if call:
        namespace, _, name = call.name.rpartition(".")
        item = {"call_id": f"call{step}", "name": name, "namespace": namespace or None}
        if isinstance(call.arguments, str):
            item |= {"type": "custom_tool_call", "input": call.arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(call.arguments)}
    return _events(
        {"type": "response.created", "response": {"id": f"response{step}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"response{step}"}},
    )


def _gemini_results(request):
    for content in request["contents"]:
        for part in content["parts"]:
            if "functionResponse" in part:
                yield "".join(map(str, part["functionResponse"]["response"].values()))


def _gemini_reply(call, step):
    part = {"functionCall": {"name": call.name, "args": call.arguments}} if call else {"text": "done"}
    return _events({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]})


def _chat_reply(call, step):
    delta = {"content": "done"}
    if call:
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        delta = {"tool_calls": [{"index": 0, "id": f"call{step}", "type": "function", "function": function}]}
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if call else "stop"}
    return _events({"id": "reply", "choices": [choice]}) + b"data: [DONE]\n\n"


class Api(NamedTuple):
    tools: Callable  # from a request to the names of the tools whose schemas the model is shown
    results: Callable  # from a request to the tool results so far, as the model is shown them
    reply: Callable  # from a call, or None for the end of the turn, and its number to a body


# By the end of the request's path.
APIS = {
    "/messages": Api(
        lambda request: (tool["name"] for tool in request.get("tools", []) if not tool.get("defer_loading")),
        lambda request: (
            text_of(each["content"]) for each in blocks(request) if each["type"] == "tool_result"
        ),
        lambda call, step: stream(call),
    ),
    "/responses": Api(
        _responses_tools,
        lambda request: (text_of(item["output"]) for item in request["input"] if "output" in item),
        _responses_reply,
    ),
    ":streamGenerateContent": Api(
        lambda request: (
            each["name"] for tool in request.get("tools", []) for each in tool.get("functionDeclarations", [])
        ),
        _gemini_results,
        _gemini_reply,
    ),
    "/chat/completions": Api(
        lambda request: (tool["function"]["name"] for tool in request.get("tools", [])),
        lambda request: (text_of(each["content"]) for each in request["messages"] if each["role"] == "tool"),
        _chat_reply,
    ),
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        api = next((api for ending, api in APIS.items() if path.endswith(ending)), None)
        # Any other request counts tokens.
        body = self.server.answer(api, request) if api else b'{"input_tokens": 1, "totalTokens": 1}'
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if api else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class ScriptedModel(ThreadingHTTPServer):
    """A step is a `Call`, or a function from the results so far to one. None ends a subagent's turn."""

    def __init__(self, steps):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.steps = steps
        self.requests = []
        self.first_tools = []
        self.results = []  # the latest tool result in each request after the first

    def answer(self, api, request):
        tools = list(api.tools(request))
        if not tools:
            return api.reply(None, 0)  # An errand of the client's own, such as a title for the session.
        step = len(self.requests)
        self.requests.append(request)
        if step:
            self.results.append(["", *api.results(request)][-1])
        else:
            self.first_tools = tools
        call = self.steps[step] if step < len(self.steps) else None
        return api.reply(call if isinstance(call, Call | None) else call(self.results), step)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
