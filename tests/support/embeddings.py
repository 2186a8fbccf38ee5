"""Ollama's and OpenAI's embedding endpoints on loopback, with OpenAI's documented limits."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tgrepd_toolsearch import Embeddings

# A text's vector says which of these topics it mentions.
TOPICS = (("weather", "umbrella"), ("invoice", "bill"), ("ticket", "bug"))


class Request(NamedTuple):
    path: str
    authorization: str | None
    body: dict


class Reply(NamedTuple):
    status: int
    body: object  # bytes as they are, a generator of bytes in pieces, anything else as JSON
    headers: tuple = ()


def vector(text):
    """Not of unit length: compatible servers do not promise that."""
    return [3.0 * any(word in text.lower() for word in topic) for topic in TOPICS] + [1.0]


def answer(request, vectors):
    if request.path == "/api/embed":
        return Reply(200, {"model": request.body["model"], "embeddings": vectors})
    rows = [{"object": "embedding", "index": at, "embedding": row} for at, row in enumerate(vectors)]
    return Reply(200, {"object": "list", "data": rows[::-1]})  # `index` gives the order


def behave(request):
    if request.path not in ("/api/embed", "/v1/embeddings"):
        return Reply(404, {"error": "no such path"})
    # At worst, each byte is a token.
    sizes = [len(text.encode()) for text in request.body["input"]]
    if not 0 < len(sizes) <= 2048 or not all(0 < size <= 8192 for size in sizes) or sum(sizes) > 300_000:
        return Reply(400, {"error": {"message": "input past a limit"}})
    return answer(request, [vector(text) for text in request.body["input"]])


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path, self.headers["Authorization"], body)
        self.server.requests.append(request)
        if (reply := self.server.respond(request)) is None:
            return
        pieces = reply.body
        if not hasattr(pieces, "__next__"):
            pieces = [pieces if isinstance(pieces, bytes) else json.dumps(pieces).encode()]
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for header in reply.headers:
                self.send_header(*header)
            self.end_headers()
            for piece in pieces:
                self.wfile.write(piece)

    def log_message(self, *arguments):
        pass


class EmbeddingServer(ThreadingHTTPServer):
    """Set `respond` to a function from a `Request` to a `Reply`, or to None to hang up."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.respond = behave
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def settings(self, provider, **changes):
        base_url = self.url + ("/v1" if provider == "openai" else "")
        return Embeddings(provider=provider, **{"base_url": base_url, **changes})

    def inputs(self):
        return [text for request in self.requests for text in request.body["input"]]

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()
