"""A small real embedding model behind an OpenAI-compatible endpoint on loopback."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, Truncation

from tgrepd_toolsearch import Embeddings

MODEL = "Xenova/all-MiniLM-L6-v2"
MODEL_TOKENS = 256


class Model:
    def __init__(self) -> None:
        tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        tokenizer.padding, tokenizer.truncation = None, Truncation(MODEL_TOKENS)
        self.tokenizer = tokenizer.compile()
        self.session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))

    def embed(self, text: str) -> list[float]:
        """The mean of the tokens' vectors, as the model was trained."""
        ids = np.array([self.tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return self.session.run(None, inputs)[0][0].mean(axis=0).tolist()


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        rows = [{"index": at, "embedding": self.server.model.embed(text)} for at, text in enumerate(texts)]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"data": rows}).encode())

    def log_message(self, *arguments: object) -> None:
        pass


@contextmanager
def serve_embeddings() -> Iterator[Embeddings]:
    with HTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.model = Model()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        try:
            yield Embeddings(provider="openai", model=MODEL, base_url=url, timeout_ms=600_000)
        finally:
            server.shutdown()
