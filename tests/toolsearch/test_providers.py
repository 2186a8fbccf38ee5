"""Every provider here is given the loopback server's URL. No default address is ever called."""

import itertools
import logging
import socket
import sqlite3
from contextlib import closing

import msgspec
import pytest

from support.embeddings import Reply, answer, behave, vector
from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.errors import Cancelled
from tgrepd_protocol.toolsearch import ToolQuery
from tgrepd_toolsearch import Embeddings, ToolIndex, cache, providers

KEY = "sk-made-up-0123456789"
PRIVATE = {"properties": {"city": {"description": "an argument's text"}}}
TOOLS = [
    {"name": "mcp__sky__getForecast", "description": "The weather tomorrow.", "parameters": PRIVATE},
    {"name": "send_invoice", "description": "Ask for money."},
    {"name": "open_ticket", "description": "Record what we need to fix."},
]
# It shares a word with one tool, and its meaning with another.
QUERY = "do I need an umbrella"
BY_WORDS, BY_MEANING = "open_ticket", "mcp__sky__getForecast"

both = pytest.mark.parametrize("provider", ["ollama", "openai"])


@pytest.fixture
def database(tmp_path):
    return tmp_path / "cache" / "vectors.sqlite"


@pytest.fixture
def index(database):
    return ToolIndex(TOOLS, cache=database)


def numbered(count, description=""):
    return [{"name": f"tool{number}", "description": description} for number in range(count)]


def assert_hybrid(result):
    assert (result.reason, result.degraded, result.ranking) == (None, False, "hybrid")
    assert [match.name for match in result.matches][:2] == [BY_MEANING, BY_WORDS]


def assert_degraded(result, cause):
    assert (result.degraded, result.ranking) == (True, "bm25")
    assert [match.name for match in result.matches] == [BY_WORDS]
    assert cause in result.reason
    assert KEY[-6:] not in result.reason


@pytest.mark.parametrize(
    ("provider", "key", "path", "fields"),
    [
        ("ollama", "", "/api/embed", {"model": "qwen3-embedding:4b", "truncate": True}),
        ("openai", KEY, "/v1/embeddings", {"model": "text-embedding-3-small", "encoding_format": "float"}),
    ],
)
def test_all_that_a_provider_is_sent(index, server, provider, key, path, fields):
    assert_hybrid(index.search(QUERY, embeddings=server.settings(provider, api_key=key)))
    passages = [
        "sky get forecast: The weather tomorrow.",
        "open ticket: Record what we need to fix.",
        "send invoice: Ask for money.",
    ]
    header = f"Bearer {key}" if key else None
    assert server.requests == [(path, header, {**fields, "input": texts}) for texts in ([QUERY], passages)]


@pytest.mark.parametrize(
    ("provider", "url"),
    [("ollama", "http://127.0.0.1:11434/api/embed"), ("openai", "https://api.openai.com/v1/embeddings")],
)
def test_the_default_addresses_without_calling_them(provider, url):
    assert providers.Provider(Embeddings(provider=provider, api_key=KEY), Job()).url == url


def test_openai_itself_needs_a_key():
    with pytest.raises(providers.ProviderError, match="no API key"):
        providers.Provider(Embeddings(provider="openai"), Job())


def test_a_chosen_model_and_a_url_with_a_trailing_slash(index, server):
    settings = server.settings("openai", model="tiny", base_url=f"{server.url}/v1/")
    assert_hybrid(index.search(QUERY, embeddings=settings))
    assert {request.body["model"] for request in server.requests} == {"tiny"}


def test_a_local_provider_is_not_reached_through_a_proxy(index, server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    assert_hybrid(index.search(QUERY, embeddings=server.settings("ollama")))


@pytest.mark.parametrize(
    ("query", "mode", "ranking"),
    [
        ("send_invoice", "hybrid", "exact"),
        ("getForecast", "hybrid", "exact"),
        ("", "hybrid", "inventory"),
        (QUERY, "bm25", "bm25"),
        (QUERY, "pattern", "pattern"),
    ],
)
def test_searches_that_call_nothing(index, server, database, query, mode, ranking):
    result = index.search(query, mode=mode, embeddings=server.settings("openai"))
    assert (result.ranking, result.degraded, server.requests, database.exists()) == (
        ranking,
        False,
        [],
        False,
    )


@pytest.mark.parametrize(("provider", "sizes"), [("ollama", [1, *[16] * 8, 2]), ("openai", [1, 128, 2])])
def test_long_descriptions_stay_within_the_limits(server, database, provider, sizes):
    index = ToolIndex(numbered(130, "語" * 9000), cache=database)
    assert index.search("語" * 2000, embeddings=server.settings(provider)).ranking == "hybrid"
    assert [len(request.body["input"]) for request in server.requests] == sizes


def each(make):
    return lambda request: answer(request, [make(text) for text in request.body["input"]])


FAULTS = {
    "hang-up": (lambda request: None, "failed (RemoteProtocolError)"),
    "not JSON": (lambda request: Reply(200, b"<html>"), "not a list of embeddings"),
    "not UTF-8": (lambda request: Reply(200, b'{"\xff": 1'), "not a list of embeddings"),
    "deep": (lambda request: Reply(200, b'{"a":' + b"[" * 100_000), "not a list of embeddings"),
    "error with 200": (lambda request: Reply(200, {"error": KEY}), "not a list of embeddings"),
    "bad gzip": (lambda request: Reply(200, b"plain", [("Content-Encoding", "gzip")]), "DecodingError"),
    "cut short": (lambda request: Reply(200, b"{", [("Content-Length", "99")]), "RemoteProtocolError"),
    "redirect": (lambda request: Reply(307, b"", [("Location", "/elsewhere")]), "HTTP 307"),
    "none": (lambda request: answer(request, []), "one usable vector"),
    "too few": (lambda request: answer(request, [[1.0]]), "one usable vector"),
    "empty": (each(lambda text: []), "one usable vector"),
    "zero": (each(lambda text: [0, 0]), "one usable vector"),
    "overflow": (each(lambda text: [1e300, 1]), "one usable vector"),
    "NaN": (each(lambda text: [float("nan")]), "not a list of embeddings"),
    "base64": (each(lambda text: "AAAA"), "not a list of embeddings"),
    "ragged": (each(lambda text: [1] * len(text)), "not a list of embeddings"),
    "other length": (each(lambda text: [1] * (2 + (text == QUERY))), "differ in length"),
}


@both
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_degrades_one_search_only(index, server, provider, fault):
    settings = server.settings(provider, api_key=KEY)
    server.respond, cause = FAULTS[fault]
    assert_degraded(index.search(QUERY, embeddings=settings), cause)
    server.respond = behave
    assert_hybrid(index.search(QUERY, embeddings=settings))


@both
@pytest.mark.parametrize(
    ("status", "cause"),
    [
        *[(status, "embedding model") for status in (400, 500, 501)],
        *[(401, "API key"), (403, "denied"), (404, "model"), (429, "rate"), (503, "no vectors")],
    ],
)
def test_an_error_status_is_explained_without_its_body(index, server, provider, status, cause):
    message = f"Incorrect API key provided: {KEY}"
    server.respond = lambda request: Reply(
        status, {"error": {"message": message} if provider == "openai" else message}
    )
    result = index.search(QUERY, embeddings=server.settings(provider, api_key=KEY))
    assert_degraded(result, f"embeddings from {provider} failed: HTTP {status}")
    assert cause in result.reason
    assert len(server.requests) == 1  # no retry, and no pull of a missing model


def test_an_index_of_zero_may_be_left_out(index, server):
    def as_gemini(request):
        reply = behave(request)
        del next(row for row in reply.body["data"] if row["index"] == 0)["index"]
        return reply

    server.respond = as_gemini
    assert_hybrid(index.search(QUERY, embeddings=server.settings("openai")))


def test_openai_rows_with_a_repeated_index(index, server):
    server.respond = lambda request: Reply(
        200, {"data": [{"index": 0, "embedding": [1]}] * len(request.body["input"])}
    )
    assert_degraded(index.search(QUERY, embeddings=server.settings("openai")), "not a list of embeddings")


@both
def test_nothing_listens(index, server, provider):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        settings = server.settings(
            provider, base_url=f"http://127.0.0.1:{ours.getsockname()[1]}", timeout_ms=2000
        )
        assert_degraded(index.search(QUERY, embeddings=settings), "failed")


@both
@pytest.mark.parametrize("drips", [False, True])
def test_a_slow_provider(index, server, provider, drips):
    def spaces():
        while not server.closing.wait(0.01):
            yield b" " * drips

    server.respond = lambda request: Reply(200, spaces())
    assert_degraded(index.search(QUERY, embeddings=server.settings(provider, timeout_ms=200)), "in time")


def test_an_endless_answer(index, server):
    server.respond = lambda request: Reply(200, itertools.repeat(b" " * (1 << 20)))
    assert_degraded(index.search(QUERY, embeddings=server.settings("ollama")), "over 64 MiB")


@pytest.mark.parametrize(
    "url", ["{address}", "ftp://{address}", "http://", "http://{address}x", "http://{address}000"]
)
def test_a_bad_base_url(server, url):
    settings = server.settings("ollama", base_url=url.format(address=server.url.removeprefix("http://")))
    with pytest.raises(providers.ProviderError, match="not an http or https URL"):
        providers.Provider(settings, Job())


@pytest.mark.parametrize("key", [f"a\n{KEY}", f"é{KEY}"])
def test_a_key_that_fits_no_header(index, server, key):
    assert_degraded(index.search(QUERY, embeddings=server.settings("openai", api_key=key)), "API key holds")


def test_cancelling_stops_the_calls(index, server):
    job = Job()
    server.respond = lambda request: job.cancel() or behave(request)
    with pytest.raises(Cancelled):
        index.answer(ToolQuery(query=QUERY, embeddings=server.settings("ollama")), job)
    assert server.inputs() == [QUERY]


def test_only_a_changed_tool_is_embedded_again(index, server, database):
    index.search(QUERY, embeddings=server.settings("openai"))
    server.requests.clear()
    changed = ToolIndex([TOOLS[0], {"name": "send_invoice", "description": "New."}, TOOLS[2]], cache=database)
    assert_hybrid(changed.search(QUERY, embeddings=server.settings("openai", api_key=KEY)))
    assert server.inputs() == [QUERY, "send invoice: New."]


def test_vectors_of_different_models_never_mix(index, server):
    def embedded(provider, model):
        server.requests.clear()
        assert_hybrid(index.search(QUERY, embeddings=server.settings(provider, model=model)))
        return len(server.inputs()) - 1

    choices = [("openai", "a"), ("openai", "b"), ("ollama", "b"), ("openai", "a")]
    assert [embedded(*choice) for choice in choices] == [3, 3, 3, 0]
    server.respond = each(lambda text: [0, *vector(text)])
    assert embedded("openai", "a") == 3


def test_batches_before_a_failure_are_kept(server, database):
    index = ToolIndex(numbered(20), cache=database)
    server.respond = lambda request: Reply(500, {}) if len(server.requests) == 3 else behave(request)
    assert [index.search("x", embeddings=server.settings("ollama")).degraded for _ in "12"] == [True, False]
    assert [len(request.body["input"]) for request in server.requests] == [1, 16, 4, 1, 4]


def rows_of(database):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute("SELECT * FROM vectors").fetchall()


def test_no_key_or_text_is_stored_or_logged(index, server, database, caplog):
    caplog.set_level(logging.DEBUG)
    settings = server.settings("openai", api_key=KEY)
    result = index.search(QUERY, embeddings=settings)
    assert [(len(digest), len(numbers)) for digest, numbers in rows_of(database)] == [(32, 16)] * 3
    stored = b"".join(path.read_bytes() for path in database.parent.iterdir())
    assert [text for text in (KEY, "umbrella", "weather", "invoice") if text.encode() in stored] == []
    assert KEY not in f"{caplog.text} {ToolQuery(embeddings=settings)} {msgspec.json.encode(result)}"


def test_the_cache_is_bounded(server, database, monkeypatch):
    monkeypatch.setattr(cache, "MAX_ROWS", 10)
    assert (
        not ToolIndex(numbered(40), cache=database).search("x", embeddings=server.settings("ollama")).degraded
    )
    assert len(rows_of(database)) == 10


@pytest.mark.parametrize("name", ["rubbish", "rubbish/beneath-a-file"])
def test_an_unusable_cache_only_costs_calls(server, tmp_path, name):
    (tmp_path / "rubbish").write_text("not a database" * 100)
    assert_hybrid(ToolIndex(TOOLS, cache=tmp_path / name).search(QUERY, embeddings=server.settings("ollama")))


def test_a_damaged_row_is_embedded_again(index, server, database):
    index.search(QUERY, embeddings=server.settings("ollama"))
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE vectors SET vector = x'00' WHERE rowid = 1")
    assert_hybrid(ToolIndex(TOOLS, cache=database).search(QUERY, embeddings=server.settings("ollama")))
