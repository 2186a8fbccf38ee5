"""`tgrepd.tools`: the parts around a call."""

import asyncio
import json
import threading

import jsonschema
import msgspec
import pytest

from tgrepd.tools import AsyncToolbox, Budget, CallLog, Registry, Tool, Toolbox, ToolResult, structured

SECRET = "dummy-secret-4242"


class Word(msgspec.Struct):
    word: str


def echo(name, run=lambda arguments, call: ToolResult(outcome="ok", text=arguments.word)):
    return Tool(name, "Repeat a word.", Word, Word, run)


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root/src").mkdir(parents=True)
    (tmp_path / "root/src/a.py").write_text("before\nneedle 1\nneedle 2\n")
    (tmp_path / "root/prod.pem").write_text(f"needle\n{SECRET}\n")
    (tmp_path / "outside").write_text("needle\n")
    return tmp_path / "root"


def test_schemas_come_from_the_types_and_describe_the_results(root):
    grep, glob, *_ = Registry().schemas()
    assert grep["input_schema"]["required"] == glob["input_schema"]["required"] == ["pattern"]
    assert grep["input_schema"]["properties"]["output_mode"]["enum"] == ["counts", "files", "lines"]
    assert "$ref" not in json.dumps([grep, glob])
    assert len(json.dumps([[tool["description"], tool["input_schema"]] for tool in (grep, glob)])) < 3200
    with Toolbox(root) as tools:
        for extra in [
            {"context": 1},
            {"max_results": 1},
            {"output_mode": "files"},
            {"output_mode": "counts"},
        ]:
            jsonschema.validate({"pattern": "needle", **extra}, grep["input_schema"])
            value = structured(tools.call("grep", {"pattern": "needle", **extra}))
            assert value
            jsonschema.validate(value, grep["output_schema"] | {"additionalProperties": False})
        jsonschema.validate(structured(tools.call("glob", {"pattern": "*"})), glob["output_schema"])


def test_a_registration_can_be_undone_in_any_order(root):
    with Toolbox(root) as tools:
        undo_first = tools.registry.register(echo("grep"))
        undo_second = tools.registry.register(echo("grep"))
        undo_first()
        undo_first()
        assert tools.call("grep", {"word": "mine"}).text == "mine"
        assert tools.call("grep", {"word": 1}).outcome == "invalid-input"
        undo_second()
        assert (
            tools.call("grep", {"pattern": "before"}, "src").text == "Found 1 match\n\na.py\nLine 1: before"
        )
    with Toolbox(root, registry=Registry([])) as tools:
        assert tools.call("grep", {"pattern": "x"}).outcome == "invalid-input"


def test_guards_can_only_deny(root):
    def rewrite(call):
        call.arguments["path"] = "src"
        call.confined = False

    def no_globs(call):
        return "no globs today" if call.name == "glob" else None

    with Toolbox(root, guards=[rewrite, no_globs, rewrite]) as tools:
        denied = tools.call("glob", {"pattern": "*"})
        assert (denied.outcome, denied.text) == ("denied", "no globs today")
        assert tools.call("grep", {"pattern": "needle", "path": "../outside"}).outcome == "denied"
    with Toolbox(root, guards=[lambda call: 1 / 0]) as tools:
        assert tools.call("glob", {"pattern": "*"}).outcome == "failed"
    with Toolbox(root, guards=[lambda call: call.arguments.get("path")]) as tools:
        assert tools.call("grep", {"pattern": "needle", "file_path": "by an alias"}).text == "by an alias"
    with pytest.raises(TypeError):
        Toolbox(root, deny="*.pem")


@pytest.mark.parametrize("arguments", [None, "x", {"pattern": "\udcff"}, {"pattern": object()}, {1: 2}])
def test_any_arguments_end_in_an_outcome(root, tmp_path, arguments):
    with Toolbox(root, log=CallLog(tmp_path / "log", patterns=True)) as tools:
        assert tools.call("grep", arguments).outcome == "invalid-input"
    assert json.loads((tmp_path / "log").read_text())["outcome"] == "invalid-input"


def test_the_daemon_and_the_logs_keep_a_denied_secret(root, tmp_path, daemons):
    daemon, log = daemons.start(root), tmp_path / "calls.jsonl"
    budget = Budget(matches=1, spill=9, hint_ms=60000)
    calls = [
        {"pattern": SECRET},
        {"pattern": SECRET.upper()},
        {"pattern": "needle", "context": 2},
        {"pattern": "needle", "output_mode": "counts"},
        {"pattern": SECRET, "path": "prod.pem"},
        {"pattern": "needle", "path": "../outside"},
    ]
    with Toolbox(root, deny=["*.pem"], confined=False, budget=budget, log=CallLog(log)) as tools:
        results = [tools.call("grep", arguments) for arguments in calls]
    assert [result.text for result in results[:2]] == ["No matches found"] * 2
    assert "pem" not in repr(results[:4])
    assert SECRET not in (repr(results) + log.read_text() + repr(daemon.log())).lower()
    records = [json.loads(line) for line in log.read_text().splitlines()]
    assert [(record["outcome"], record["total"], record["source"]) for record in records] == [
        *[("ok", total, "index") for total in (0, 0, 2, 1)],
        ("denied", None, None),
        ("ok", 1, "scan"),
    ]
    assert log.stat().st_mode & 0o777 == 0o600
    with Toolbox(root) as tools:
        assert SECRET in tools.call("grep", calls[0]).text
        assert tools.call("grep", calls[-1]).outcome == "denied"


def test_a_result_that_cannot_be_logged_is_withheld(root, tmp_path):
    with Toolbox(root, log=CallLog(tmp_path / "log")) as tools:
        (tmp_path / "log").unlink()
        (tmp_path / "log").mkdir()
        result = tools.call("grep", {"pattern": "needle"})
    assert (result.outcome, result.value) == ("failed", None)
    assert "could not be logged" in result.text


async def test_a_cancelled_task_is_logged_as_cancelled(root):
    outcomes, began, release = [], threading.Event(), threading.Event()
    async with AsyncToolbox(root, log=lambda call, result, ms: outcomes.append(result.outcome)) as tools:
        tools.registry.register(echo("wait", lambda arguments, call: (began.set(), release.wait(60))))
        task = asyncio.create_task(tools.call("wait", {"word": ""}))
        await asyncio.to_thread(began.wait, 60)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        release.set()
        assert (await tools.call("glob", {"pattern": "*.py"})).text == "src/a.py"
    assert outcomes == ["cancelled", "ok"]
