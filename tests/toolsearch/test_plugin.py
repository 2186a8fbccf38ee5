"""The plugin row, as `tgrepd dsh install --tool-search` adds it, in the real harness."""

import json
import re
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from support import programs
from support.daemons import TGREPD, Daemon, run, status_of, stop_daemon, wait_until
from support.embeddings import Reply
from support.harness import Call, Harness, environment, insert

HERE = Path(__file__).parent
FORECAST = "mcp__sky__get_forecast"
DEFAULT_TOOLS = {"bash", "read", "write", "edit", "grep", "glob", "skill", "todo_write", "exit_plan_mode"}
DEFAULT_TOOLS |= {"tool_search", "tool_unload"}
ENVIRONMENT_KEY, STORED_KEY = "sk-made-up-in-environment", "sk-made-up-in-store"
SKY = {
    "transport": "stdio",
    "serverName": "sky",
    "command": sys.executable,
    "args": [str(HERE / "weather_server.py")],
    "failOnStartupError": True,
}
OPERATOR = insert("operator", HERE / "operator.mjs")
ROWS = [insert("sky", "@deepseek-ai/dsh-mcp-client", SKY), OPERATOR]


def search(query, **options):
    return Call("tool_search", {"query": query, **options})


def unload(*names):
    return Call("tool_unload", {"names": names} if names else {})


def operate(action, value=None):
    return Call("operator", {"action": action, "value": value})


def value(script, step):
    assert not script.results[step].is_error, script.results[step].text
    return json.loads(script.results[step].text)


def found(script, step):
    return [match["name"] for match in value(script, step)["matches"]]


def extras(script, step):
    return set(script.tools(step)) - DEFAULT_TOOLS


@contextmanager
def installed(folder, rows):
    workspace, scratch = folder / "workspace", folder / "scratch"
    workspace.mkdir(exist_ok=True)
    env = {"XDG_CACHE_HOME": str(scratch / "cache")}
    install = ["dsh", "install", "--tool-search", "--profile", "sdk"]
    run(TGREPD, *install, env=environment(scratch)).check_returncode()
    keys = {"OPENAI_API_KEY": ENVIRONMENT_KEY, "MY_KEY": ENVIRONMENT_KEY}
    try:
        with Harness(workspace, scratch, rows, env | keys) as harness:
            yield harness
    finally:
        stop_daemon(workspace)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tool-search")


@pytest.fixture(scope="module")
def daemon(folder):
    (folder / "workspace").mkdir()
    with Daemon(
        folder / "workspace", env={"XDG_CACHE_HOME": str(folder / "cache")}, indexed=False
    ) as running:
        yield running


@pytest.fixture(scope="module")
def harness(folder, daemon):
    with installed(folder, ROWS) as running:
        yield running


def test_a_hidden_mcp_tool_is_found_called_and_unloaded_by_one_agent(harness, daemon):
    bystander = harness.run()
    first = harness.run(search("tomorrow's weather", limit=1), Call(FORECAST, {"city": "Oslo"}))
    assert set(first.tools(0)) == DEFAULT_TOOLS
    assert value(first, 0) == {
        "ranking": "bm25",
        "matches": [{"name": FORECAST, "summary": "Tomorrow's weather in a city."}],
        "total": 1,
        "inventory": [],
        "degraded": False,
        "loaded": [FORECAST],
        "dropped": [],
    }
    assert extras(first, 1) == {FORECAST}
    assert first.texts[1] == "Rain in Oslo"
    for other in (harness.run(session_id=bystander.session_id), harness.run()):
        assert other.tools() == bystander.tools()
    second = harness.run(unload(FORECAST), session_id=first.session_id)
    assert (extras(second, 0), extras(second, 1)) == ({FORECAST}, set())
    assert value(second, 0)["unloaded"] == [FORECAST]
    wait_until(lambda: "tool_search" in json.dumps(daemon.log()), "the daemon to log that it served")


def test_a_subagent_has_its_own_tools(harness):
    child = harness.script(search("job_kill", limit=1))
    parent = harness.run(
        search("subagent", limit=1), Call("subagent", {"description": "x", "prompt": child.prompt})
    )
    wait_until(lambda: child.texts)
    assert (extras(child, 0), extras(child, 1), extras(parent, 2)) == (set(), {"job_kill"}, {"subagent"})


def test_the_inventory_loads_nothing(harness):
    script = harness.run(Call("tool_search", {}))
    plain, sky = value(script, 0)["inventory"]
    assert {"bash", "job_kill"} <= set(plain["names"])
    assert sky == {"prefix": "mcp__sky__", "names": ["get_forecast"]}
    assert extras(script, 1) == set()


def test_the_least_recently_used_of_seventeen_is_dropped(harness):
    names = [f"filler_{letter}{number}" for letter in "abcd" for number in range(4)]
    script = harness.run(
        operate("add", dict.fromkeys(names, "Filler.")),
        *(search(f"^filler_{letter}", mode="pattern", limit=5) for letter in "abcd"),
        search("bash", limit=1),
        Call("filler_a3", {}),
        search(FORECAST, limit=1),
        unload(),
        operate("remove", names),
    )
    assert extras(script, 6) == set(names)
    assert [value(script, step)["dropped"] for step in (4, 5, 7)] == [[], [], ["filler_a2"]]
    assert extras(script, 8) == {*names, FORECAST} - {"filler_a2"}
    assert (len(value(script, 8)["unloaded"]), extras(script, 9)) == (16, set())


def test_what_cannot_be_unloaded(harness):
    script = harness.run(
        search(FORECAST, limit=1), unload("bash", "tool_search", "tool_unload", "job_kill", "x")
    )
    assert value(script, 1) == {
        "unloaded": [],
        "alwaysAvailable": ["bash", "tool_search", "tool_unload"],
        "notLoaded": ["job_kill", "x"],
        "loaded": [FORECAST],
    }
    assert set(script.tools(2)) == DEFAULT_TOOLS | {FORECAST}


def test_catalogue_changes_are_picked_up(harness):
    script = harness.run(
        search("zebra"),
        operate("add", {"late": "Count zebras."}),
        operate("addHalfEmoji", "cut"),
        search("zebra"),
        operate("remove", ["late", "cut"]),
        search("zebra"),
    )
    assert [found(script, step) for step in (0, 3, 5)] == [[], ["late"], []]
    assert [extras(script, step) for step in (3, 4, 5)] == [set(), {"late"}, set()]
    assert value(script, 5)["dropped"] == ["late"]


def test_a_denied_tool_is_never_revealed(harness):
    script = harness.run(
        operate("deny", [FORECAST, "bash"]),
        search(FORECAST),
        search("weather"),
        search("^(bash|mcp.*)$", mode="pattern"),
        search(""),
        Call(FORECAST, {"city": "Oslo"}),
    )
    for step in range(1, 5):
        assert not re.search(r'get_forecast|"bash"|Tomorrow', json.dumps(value(script, step)))
        assert {FORECAST, "bash"}.isdisjoint(script.tools(step + 1))
    assert "unknown tool" in script.texts[5]


def test_an_agent_that_may_not_search_is_shown_its_tools(harness):
    script = harness.run(operate("deny", ["tool_search"]))
    assert {FORECAST, "job_kill"} <= extras(script, 1)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (search("x", limit=6), "limit"),
        (search(3), "query"),
        (search("x", mode="fuzzy"), "mode"),
        (search("x", embeddings={}), "embeddings"),
        (search("(", mode="pattern"), "invalid pattern"),
        (Call("tool_unload", {"names": "bash"}), "names"),
    ],
)
def test_bad_arguments(harness, call, cause):
    script = harness.run(call)
    assert script.results[0].is_error
    assert cause in script.texts[0]
    assert extras(script, 1) == set()


@pytest.fixture
def settings(harness):
    """The form that the plugin page is given. Its values are put back afterwards."""
    form = value(harness.run(operate("describe")), 0)
    yield form
    value(harness.run(operate("save", form["value"])), 0)


def test_the_always_available_set_is_a_live_setting(harness, settings):
    assert (settings["autoGenerate"], settings["applies"], settings["value"]["provider"]) == (
        True,
        "live",
        "off",
    )
    script = harness.run(operate("save", {"alwaysAvailable": [FORECAST, "no_such_tool"]}), unload(FORECAST))
    assert set(script.tools(2)) == {FORECAST, "tool_search", "tool_unload"}


def test_provider_settings_apply_to_the_next_search(harness, settings, server, folder):
    def search_after(**values):
        server.requests.clear()
        value(harness.run(operate("save", values)), 0)
        assert server.requests == []
        result = value(harness.run(search("umbrella", limit=1)), 0)
        calls = {(request.path, request.body["model"], request.authorization) for request in server.requests}
        return result["ranking"], result["degraded"], result["loaded"], calls

    def hybrid(*call):
        return "hybrid", False, [FORECAST], {call}

    # Both addresses are saved before any provider is chosen, so that no default is ever called.
    urls = {"ollamaBaseUrl": server.url, "openaiBaseUrl": f"{server.url}/v1"}
    assert search_after(**urls) == ("bm25", False, [], set())
    value(harness.run(operate("storeCredential", ["STORED", STORED_KEY])), 0)
    assert search_after(provider="openai", openaiModel="m") == hybrid("/v1/embeddings", "m", None)
    assert search_after(openaiKeyEnv="MY_KEY") == hybrid("/v1/embeddings", "m", f"Bearer {ENVIRONMENT_KEY}")
    assert search_after(openaiKeyEnv="STORED") == hybrid("/v1/embeddings", "m", f"Bearer {STORED_KEY}")
    assert search_after(provider="ollama") == hybrid("/api/embed", "qwen3-embedding:4b", None)
    server.respond = lambda request: Reply(401, {"error": {"message": request.authorization}})
    assert search_after(provider="openai", openaiKeyEnv="MY_KEY")[:3] == ("bm25", True, [])
    assert harness.run(operate("save", {"openaiKeyEnv": "sk-pasted-by-mistake"})).results[0].is_error
    written = [
        path for part in ("workspace", "cache", "scratch/dsh/profiles") for path in (folder / part).rglob("*")
    ]
    assert {"serve.log", "cordis.patch.yml", "tool-vectors.sqlite"} <= {path.name for path in written}
    assert [path for path in written if path.is_file() and b"sk-made-up" in path.read_bytes()] == []


def test_a_failed_search_and_a_removed_plugin_show_every_tool(tmp_path):
    broken = {"id": "tgrepd", "config": {"command": [sys.executable, "-c", "exit('out of order')"]}}
    with installed(tmp_path, [OPERATOR, broken]) as harness:
        failed = harness.run(search("anything"))
        removed = harness.run(operate("removePlugin"))
    assert failed.texts == ["Error: out of order. Every tool is shown until a search succeeds."]
    assert set(failed.tools(0)) == set(removed.tools(0)) == DEFAULT_TOOLS
    assert {"job_kill", "subagent", "operator"} <= extras(failed, 1)
    assert set(removed.tools(1)) == set(failed.tools(1)) - {"tool_search", "tool_unload"}


def test_a_loaded_schema_is_unchanged(harness):
    unfiltered = harness.run(operate("deny", ["tool_search"])).tools(1)
    filtered = harness.run(search(FORECAST, limit=1), search("^job_", mode="pattern")).tools(2)
    assert set(filtered) == DEFAULT_TOOLS | {FORECAST, "job_kill", "job_list", "job_output"}
    assert [name for name in filtered if filtered[name] != unfiltered.get(name)] == ["tool_search"]


def program(code):
    return Call("run_code", {"code": code, "description": "Use a tool"})


def declarations(script, step):
    """The lines of the tools' TypeScript types, from the latest system prompt in the request."""
    request = script.requests[step]
    prompts = [
        request["system"],
        *(message for message in request["messages"] if message["role"] == "system"),
    ]
    return re.findall(r"interface ToolArgsMap.*?type ToolName", json.dumps(prompts))[-1].split("\\n")


def declared(script, step):
    return {match[1] for line in declarations(script, step) if (match := re.match(r"  (\w+): ", line))}


def test_ptc_mode_with_a_daemon_that_the_plugin_starts(tmp_path):
    if sys.platform == "linux":
        programs.program("bwrap")
    with installed(tmp_path, [*ROWS, {"id": "tools", "config": {"mode": "ptc"}}]) as harness:
        script = harness.run(
            program('return (await tools.tool_search({query: "weather", limit: 1})).loaded'),
            program(f'return await tools.{FORECAST}({{city: "Oslo"}})'),
        )
        wait_until(lambda: status_of(tmp_path / "workspace"), "the daemon")
        bystander = harness.run()
        later = harness.run(
            program("return await tools.tool_unload({})"),
            program('return await tools.operator({action: "removePlugin"})'),
            session_id=script.session_id,
        )
    assert set(script.tools(1)) == {"run_code"}
    assert declared(script, 0) == declared(bystander, 0) == declared(later, 1) == DEFAULT_TOOLS
    assert declared(script, 1) == DEFAULT_TOOLS | {FORECAST}
    assert "Rain in Oslo" in script.texts[1]
    assert {FORECAST, "job_kill"} <= declared(later, 2)
    assert set(declarations(script, 1)) - set(declarations(script, 0)) <= set(declarations(later, 2))
